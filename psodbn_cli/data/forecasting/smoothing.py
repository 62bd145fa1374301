"""Exponential smoothing (Hyndman et al. 2008) from every origin, each using its own past alone.

Nothing is estimated once for all origins. statsmodels filters the seasonally adjusted series with
each setting of a grid, and a forecast is their mean, weighted by how well each had predicted up to
its origin. So it can be an input on any row, and serves a series that the model has never seen.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

LEVEL_RATES = (0.02, 0.08, 0.2, 0.4, 0.7, 0.999)
TRENDS = ((0.0, 0.999), (0.03, 0.999), (0.1, 0.97), (0.3, 0.85))  # rate and damping
SEASON_RATES = (0.03, 0.2, 0.5)
EVIDENCE = 20  # errors count as at most so many independent ones, which spreads the weights
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall in step with no season


@dataclass(frozen=True, eq=False)
class _Filtered:
    """The states after each row, under one setting."""

    level: np.ndarray
    trend: np.ndarray
    damping: np.ndarray  # how many times the trend counts at each step
    seasonal: np.ndarray
    season: int
    log: bool

    def forecasts(self, origins: np.ndarray, steps: np.ndarray, phases: np.ndarray) -> np.ndarray:
        y = self.level[origins] + self.damping[steps] * self.trend[origins] + self.seasonal[phases]
        return np.exp(np.minimum(y, 200)) if self.log else y


def smoothed(
    values: np.ndarray, seasons: Sequence[int], horizon: int, origins: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return the forecast of `values`, which has no blanks, for each pair of origin and step."""
    values, warm_up = values[: origins.max() + 1], max(seasons, default=1)
    if len(values) == 1:
        return values[origins]
    # Each past row is judged at one step ahead, and at one of the steps up to the horizon.
    judged = np.arange(warm_up, len(values))
    far = np.minimum(1 + (judged * GOLDEN % 1 * horizon).astype(int), judged - warm_up + 1)
    ahead = np.array([np.ones_like(far), far])
    known = np.maximum(origins - warm_up + 1, 0)  # how many of those rows each origin has seen
    pairs = {
        season: [
            (o, h, np.maximum(same_phase(o, h, season), 0))
            for o, h in ((judged - ahead, ahead), (origins, steps))
        ]
        for season in (1, *seasons)
    }
    positive = np.minimum.accumulate(values)[origins] > 0
    floor = 1e-9 * np.cumsum(np.abs(values))[origins] + 1e-200
    total, weights, reference = np.zeros(len(origins)), np.zeros(len(origins)), None
    errors = np.zeros((2, 1 + len(judged)))
    for filtered in _filters(values, seasons, horizon, bool(positive.any())):
        past, coming = pairs[filtered.season]
        np.abs(filtered.forecasts(*past) - values[warm_up:]).cumsum(1, out=errors[:, 1:])
        error = errors[:, known] + floor
        reference = error if reference is None else reference
        weight = (reference / error).prod(0).clip(max=1e10) ** np.minimum(known / 2, EVIDENCE)
        weight *= (origins >= filtered.season - 1) & (positive | (not filtered.log))
        total += weight * filtered.forecasts(*coming)
        weights += weight
    # A series that never changed has a band of no width, which a rounding error would leave.
    changed = np.logical_or.accumulate(values != values[0])[origins]
    return np.where(changed, total / weights, values[0])


def same_phase(origins: np.ndarray, steps: np.ndarray, season: int) -> np.ndarray:
    """Return the latest row up to each origin that is whole seasons before the row to forecast."""
    return origins - -steps % season


def _filters(
    values: np.ndarray, seasons: Sequence[int], horizon: int, logs: bool
) -> Iterator[_Filtered]:
    """Yield the series under each setting: with each season or none, and also as logarithms."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    seasonal_settings = [(1, 0.0), *product([m for m in seasons if m <= len(values)], SEASON_RATES)]
    damping = {phi: np.cumsum(phi ** np.arange(horizon + 1)) - 1 for _, phi in TRENDS}
    for log, (season, rate) in product((False, True)[: 1 + logs], seasonal_settings):
        y = np.log(np.where(values > 0, values, 1)) if log else values
        seasonal = _seasonal(y, season, rate) if rate else np.zeros(len(y))
        adjusted = y - np.append(seasonal[:season], seasonal[:-season])
        start = {"initial_level": adjusted[0], "initial_trend": 0.0}
        model = ETSModel(
            adjusted, trend="add", damped_trend=True, initialization_method="known", **start
        )
        for alpha, (beta, phi) in product(LEVEL_RATES, TRENDS):
            level, trend = model.smooth([alpha, alpha * beta, phi], return_raw=True)[1].T
            yield _Filtered(level, trend, damping[phi], seasonal, season, log)


def _seasonal(y: np.ndarray, season: int, rate: float) -> np.ndarray:
    """Return, for each row, how far its phase has lately stood above the mean of a season.

    The rows of the first season are measured against that season's mean.
    """
    from scipy.signal import lfilter

    deviations = y - pd.Series(y).rolling(season).mean().bfill().to_numpy()
    cycles = np.pad(deviations, (0, -len(y) % season)).reshape(-1, season)
    sums = lfilter([1], [1, rate - 1], cycles, axis=0)
    weights = np.cumsum((1 - rate) ** np.arange(len(cycles)))
    return (sums / weights[:, None]).ravel()[: len(y)]
