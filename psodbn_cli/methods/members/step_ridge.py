"""A ridge regression whose weights change with the step: the last hour matters less in a week."""

import numpy as np

from psodbn_cli.methods.members.fitting import Examples, Fitting
from psodbn_cli.methods.members.ridge import fit_least_squares
from psodbn_cli.methods.members.sizes import ridge_rows
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.model.forecast_members import StepLinear, StepLinearHead, by_step
from psodbn_cli.nets.net import Arrays

KNOTS = 3  # evenly spaced in the logarithm of the step


def fit_step_ridge(data: MemberData, seed: int, effort: float) -> Arrays:
    """Fit the member on a forecast's samples, whose last input is the step."""
    fitting, most = Fitting(data), ridge_rows(data.shape, effort / KNOTS)
    step_unit = np.array([len(data.features.numeric) - 1])
    rows = np.repeat(data.x[:1], KNOTS, axis=0)
    rows[:, -1] = np.geomspace(1, data.x[:, -1].max(), KNOTS)
    knots = fitting.inputs(rows)[:, step_unit[0]].astype(float)

    def examples(rows: np.ndarray) -> Examples:
        units, targets = fitting.examples(rows, most)
        return by_step(units, step_unit, knots), targets

    trains, checks = ([*map(examples, side)] for side in zip(*data.folds, strict=True))
    *models, final = (
        StepLinear(knots, step_unit, model.weights, model.offset)
        for model in fit_least_squares(trains, checks, examples(fitting.rows))
    )
    for model, (_, validation) in zip(models, data.folds, strict=True):
        fitting.validate([model], validation)
    return fitting.result(StepLinearHead, lambda: [final])
