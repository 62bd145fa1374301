"""Simple forecasts as members of the ensemble, and how far a learnt one may depart from them."""

from collections.abc import Collection, Sequence

import numpy as np

from psodbn_cli.data.forecasting.samples import SMOOTHING
from psodbn_cli.errors import InputError
from psodbn_cli.methods.selection import Component, Mixture, mixed_out_of_fold, validation_error
from psodbn_cli.methods.training_data import TrainingData

NAIVE = "naive"
# Both were chosen on 144 series of the M3 and Tourism competitions.
EVEN_HORIZONS, GAIN_POWER = 16, 4
NEGLIGIBLE = 0.005  # of the weight


def suited_kinds(kinds: Sequence[str], data: TrainingData) -> list[str]:
    """Return these kinds of member without the simple forecasts that the data lacks."""
    absent = {SMOOTHING, NAIVE} - set(map(_kind, data.simple_forecasts))
    if not (suited := [kind for kind in kinds if kind not in absent]):
        raise InputError(
            f"finals.members: {', '.join(kinds)} is for a forecast with dataset.smoothing. "
            "Add another member, such as nets."
        )
    return suited


def _kind(forecast: str) -> str:
    return SMOOTHING if forecast == SMOOTHING else NAIVE


def simple_forecasts(
    data: TrainingData, kinds: Collection[str], validated: np.ndarray
) -> list[Component]:
    """Return the simple forecasts of these kinds. None is fitted, so all rows are out of fold."""
    from psodbn_cli.model.forecast_members import SimpleForecast  # it imports torch

    components = []
    for name, columns in data.simple_forecasts.items():
        if (kind := _kind(name)) in kinds:
            member, outputs = SimpleForecast(data.outputs, list(columns)), data.blank_outputs()
            outputs[validated] = member(data.x[validated])
            components.append(Component(kind, member, outputs))
    return components


def hedged(data: TrainingData, mixture: Mixture, components: Collection[Component]) -> Mixture:
    """Return the mixture, drawn towards exponential smoothing as far as its evidence is thin.

    On a few horizons of validation rows, what wins among many candidates has mostly been lucky.
    The odds of the mixture against smoothing grow with those horizons, and with its gain.
    """
    if not (smoothing := next((part for part in components if part.kind == SMOOTHING), None)):
        return mixture
    outputs = mixed_out_of_fold(mixture)
    rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
    error, horizons = validation_error(data, rows, "mae"), np.unique(data.splitter.groups[rows])
    odds = len(horizons) / EVEN_HORIZONS * error(smoothing.out_of_fold[rows]) ** GAIN_POWER
    share = odds and odds / (odds + error(outputs[rows]) ** GAIN_POWER)
    if share > 1 - NEGLIGIBLE:
        return mixture
    weights = {part: share * weight for part, weight in mixture.items()}
    return weights | {smoothing: weights.get(smoothing, 0) + 1 - share}
