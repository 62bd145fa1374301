"""Keeping a forecast sensible when its series leaves the range that it was trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from psodbn_cli.data.features import Features, fit_features
from psodbn_cli.data.outliers import Limits

PERIODS = 5
DRIFT = 0.15  # of the variance; between the periods of a random walk lies about 0.7 of it


def limited_to(features: Features, x: np.ndarray, levels: Sequence[int]) -> Features:
    """The same features, with limits that only these training rows decide.

    A level is held within its training range. One that drifts is held constant: it would only
    tell a net the date, and the net would learn what happened then by heart.
    """
    numbers = x[:, features.numeric]
    own = fit_features(numbers, [False] * len(features.numeric))
    limits, tamed = own.limits.copy(), own.numbers(numbers)
    for feature in np.flatnonzero(np.isin(features.numeric, levels)):
        if len(known := tamed[:, feature][~np.isnan(tamed[:, feature])]):
            high = known.min() if drifts(known) else known.max()
            limits[:, feature] = Limits(low=known.min(), high=high)
    return replace(features, limits=limits)


def drifts(values: np.ndarray) -> bool:
    """Whether the mean moves from one period to the next, as in a trend or a random walk."""
    means = [period.mean() for period in np.array_split(values, min(PERIODS, len(values)))]
    return bool(np.var(means) > DRIFT * values.var())
