"""Keeping a forecast sensible when its series leaves the range that it was trained on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from psodbn_cli.data.compression import MARGIN, fit_limits
from psodbn_cli.data.features import Features, sample
from psodbn_cli.data.probe import ROWS, clearly_lower, probe_inputs, probe_predictions
from psodbn_cli.data.targets import fit_target_scale

PERIODS = 5
DRIFT = 0.15  # of the variance; between the periods of a random walk lies about 0.7 of it


def limited_to(features: Features, x: np.ndarray, y: np.ndarray, levels: Sequence[int]) -> Features:
    """Return the same features with limits that only these training rows, oldest first, decide.

    A level is compressed from the ends of its training range. A level that drifts tells a net the
    date, and the net would learn by heart what happened then. So drifting levels are held
    constant, unless they clearly help to predict the later of these rows from the earlier ones.
    """
    columns = x[:, features.numeric].T
    limits = np.reshape([fit_limits(column, y) for column in columns], (-1, 3)).T
    drifting = []
    for feature in np.flatnonzero(np.isin(features.numeric, levels)):
        low, high, _ = limits[:, feature]
        if len(known := columns[feature][(columns[feature] >= low) & (columns[feature] <= high)]):
            limits[:, feature] = known.min(), known.max(), MARGIN * np.ptp(known)
            drifting += [feature] * drifts(known)
    constant = limits.copy()
    constant[1, drifting], constant[2, drifting] = limits[0, drifting], 0
    used, unused = replace(features, limits=limits), replace(features, limits=constant)
    if drifting and clearly_lower(_later_errors(used, x, y), _later_errors(unused, x, y)):
        return used
    return unused


def drifts(values: np.ndarray) -> bool:
    """Return whether the mean moves between periods, as in a trend or a random walk."""
    means = [period.mean() for period in np.array_split(values, min(PERIODS, len(values)))]
    return bool(np.var(means) > DRIFT * values.var())


def _later_errors(features: Features, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each row's error in the last three periods, each predicted from all before it."""
    rows = sample(np.arange(len(x)), ROWS)
    inputs = probe_inputs(x[rows], features)
    targets = np.nan_to_num(fit_target_scale(y).encode(y[rows])).astype(float)
    cuts = np.unique(np.ceil(np.linspace(0, len(rows), PERIODS + 1)[2:]).astype(int))
    predicted = [
        probe_predictions(inputs[:start], targets[:start], inputs[start:stop])
        for start, stop in pairwise(cuts)
    ]
    return np.abs(np.concatenate(predicted) - targets[cuts[0] :]).mean(1)
