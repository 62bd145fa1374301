"""The bands of a forecast: conformal bounds that are symmetric and widen with the step.

A table's intervals learn where errors are large. A series has too few independent errors for that,
and its outputs are already measured in the size of its recent changes.
"""

from collections.abc import Mapping

import numpy as np

from psodbn_cli.data.targets import Transform
from psodbn_cli.methods.intervals import LARGEST
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.conformal import Conformal, fit_conformal
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.forecast_members import SimpleForecast, StepPowers
from psodbn_cli.model.intervals import ErrorModel, PredictionIntervals

MOST_POWER = 2.0  # a random walk's errors grow with the power 0.5 of the step, a trend's with 1


def fit_bands(
    data: TrainingData, out_of_fold: Mapping[str, np.ndarray], domain: Domain
) -> dict[str, PredictionIntervals]:
    """Return each model's bands by name. A model that was not validated has none."""
    errors = {name: np.abs(outputs - data.y) for name, outputs in out_of_fold.items()}
    if any(np.isnan(values).all(axis=0).any() for values in errors.values()):
        return {}
    return {name: _bands(data, values, domain) for name, values in errors.items()}


def _bands(data: TrainingData, errors: np.ndarray, domain: Domain) -> PredictionIntervals:
    column = data.x.shape[1] - 1 if data.has_steps else None
    steps = np.ones(len(errors)) if column is None else data.x[:, column]
    powers, models, highest = [], [], 1.0
    for values, known in zip(errors.T, ~np.isnan(errors.T), strict=True):
        powers.append(power := _growth(steps[known], values[known]))
        scores = values[known] / steps[known] ** power
        sizes = fit_conformal(scores, data.splitter.groups[known])
        side = Conformal(sizes.scores, (1 + sizes.levels) / 2)
        limits, first_term = (-LARGEST, LARGEST), np.eye(4)[0]
        models.append(ErrorModel(Transform(), limits, 1.0, first_term, side, side))
        highest = min(highest, sizes.highest_level)
    scales = StepPowers(column, powers), SimpleForecast(data.outputs, [])
    return PredictionIntervals(*scales, domain, tuple(models), highest)


def _growth(steps: np.ndarray, errors: np.ndarray) -> float:
    """Return the power of the step with which the mean error grows, and 0.5 for a single step."""
    values, index, counts = np.unique(steps, return_inverse=True, return_counts=True)
    means = np.bincount(index, errors) / counts
    if len(values) < 2 or not means.all():
        return 0.5
    slope = np.polyfit(np.log(values), np.log(means), 1, w=np.sqrt(counts))[0]
    return float(np.clip(slope, 0, MOST_POWER))
