"""Exponential smoothing (Hyndman et al. 2008) from every origin, each using its own past alone.

Nothing is estimated once for all origins. The seasonally adjusted series is filtered with each
setting of a grid, and a forecast is their mean, weighted by how well each had predicted up to its
origin. So it can be an input on any row, and serves a series that the model has never seen.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

LEVEL_RATES = (0.02, 0.08, 0.2, 0.4, 0.7, 0.999)
TRENDS = ((0.0, 0.999), (0.03, 0.999), (0.1, 0.97), (0.3, 0.85))  # rate and damping
SEASON_RATES = (0.03, 0.2, 0.5)
EVIDENCE = 20  # errors count as at most so many independent ones, which spreads the weights
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall in step with no season
BLOCK_CELLS = 30_000  # of the series that are filtered together, which then stay in the cache


class _Requests:
    """The series, origins and steps of some forecasts, in a matrix of (series, `length`) rows."""

    def __init__(
        self, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, length: int
    ) -> None:
        self._starts, self._origins, self._steps = series * length, origins, steps
        self._cells, reach = self._starts + origins, np.arange(steps.max(initial=0) + 1)
        # How many times the trend counts at each step.
        self._trends = {phi: (np.cumsum(phi**reach) - 1)[steps] for _, phi in TRENDS}

    def seasonal_parts(self, seasonal: np.ndarray, season: int) -> np.ndarray:
        phases = np.maximum(same_phase(self._origins, self._steps, season), 0)
        return seasonal.take(self._starts + phases)

    def forecasts(
        self, states: list[np.ndarray], phi: float, seasonal_parts: np.ndarray, log: bool
    ) -> np.ndarray:
        """Return the forecasts, given the `states` that `damped_trend` returns."""
        level, y = (state.take(self._cells, mode="wrap") for state in states)  # the quickest mode
        y *= self._trends[phi]
        y += level
        y += seasonal_parts
        return np.exp(np.minimum(y, 200, out=y), out=y) if log else y


def smoothed(
    values: np.ndarray,
    seasons: Sequence[int],
    horizon: int,
    origins: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """Return the forecast of `values` for each origin and step.

    `values` holds one series after another, and has no blanks. `starts` gives the first row of
    each origin's series.
    """
    series, firsts = pd.factorize(starts)
    lengths = pd.Series(origins - starts + 1).groupby(series).max().to_numpy()
    # Series of about the same length form a matrix, in which the shorter repeat their last value.
    bands = (4 * np.log2(lengths)).astype(int)
    filled = pd.Series(lengths).groupby(bands).cumsum().to_numpy() // BLOCK_CELLS
    blocks = pd.Series(series).groupby([bands[series], filled[series]])
    forecasts = np.empty(len(origins))
    for samples in blocks.indices.values():
        held, places = np.unique(series[samples], return_inverse=True)
        rows = np.minimum(np.arange(lengths[held].max()), lengths[held, None] - 1)
        forecasts[samples] = _weighted_forecasts(
            values[firsts[held, None] + rows],
            seasons,
            horizon,
            places,
            origins[samples] - starts[samples],
            steps[samples],
        )
    return forecasts


def same_phase(origins: np.ndarray, steps: np.ndarray, season: int) -> np.ndarray:
    """Return the latest row up to each origin that is whole seasons before the row to forecast."""
    return origins - -steps % season


def damped_trend(y: np.ndarray, alpha: float, beta: float, phi: float) -> list[np.ndarray]:
    """Return the level and the trend of ETS(A, Ad, N) after each row of (series, rows).

    They start at the first value and at 0. Both are linear filters of the series.
    """
    from scipy.signal import lfilter

    feedback, moved = [1, alpha - 1 - phi * (1 - beta), phi * (1 - alpha)], y - y[:, :1]
    level = lfilter([alpha, phi * (beta - alpha)], feedback, moved)
    return [level + y[:, :1], lfilter([beta, -beta], feedback, moved)]


def _weighted_forecasts(
    values: np.ndarray,
    seasons: Sequence[int],
    horizon: int,
    series: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Return the forecast of (series, rows) `values` for each series, origin and step."""
    (count, length), warm_up = values.shape, max(seasons, default=1)
    # Each past row is judged at one step ahead, and at one of the steps up to the horizon.
    judged = np.arange(warm_up, length)
    far = np.minimum(1 + (judged * GOLDEN % 1 * horizon).astype(int), judged - warm_up + 1)
    ahead = np.array([np.ones_like(far), far])[:, None]
    known = np.maximum(origins - warm_up + 1, 0)  # how many of those rows each origin has seen
    past = _Requests(np.arange(count)[:, None], judged - ahead, ahead, length)
    coming = _Requests(series, origins, steps, length)
    positive = np.minimum.accumulate(values, 1)[series, origins] > 0
    floor = 1e-9 * np.abs(values).cumsum(1)[series, origins] + 1e-200
    total, weights, reference = np.zeros(len(origins)), np.zeros(len(origins)), None
    errors, evidence = np.zeros((2, count, 1 + len(judged))), np.minimum(known / 2, EVIDENCE)
    seen = series * errors.shape[2] + known
    for log, season, seasonal, adjusted in _adjustments(values, seasons, bool(positive.any())):
        past_parts, coming_parts = (r.seasonal_parts(seasonal, season) for r in (past, coming))
        allowed = ((origins >= season - 1) & (positive | (not log))).astype(float)
        for alpha, (beta, phi) in product(LEVEL_RATES, TRENDS):
            states = damped_trend(adjusted, alpha, alpha * beta, phi)
            misses = past.forecasts(states, phi, past_parts, log)
            misses -= values[:, warm_up:]
            np.abs(misses, out=misses).cumsum(2, out=errors[..., 1:])
            error = errors.reshape(2, -1).take(seen, 1, mode="wrap")
            error += floor
            reference = error if reference is None else reference
            weight = np.minimum(np.multiply(*reference / error), 1e10) ** evidence * allowed
            total += weight * coming.forecasts(states, phi, coming_parts, log)
            weights += weight
    # A series that never changed has a band of no width, which a rounding error would leave.
    changed = np.logical_or.accumulate(values != values[:, :1], 1)[series, origins]
    return np.where(changed, total / weights, values[series, 0])


def _adjustments(
    values: np.ndarray, seasons: Sequence[int], logs: bool
) -> Iterator[tuple[bool, int, np.ndarray, np.ndarray]]:
    """Yield (whether in logarithms, season, seasonal part, adjusted series) for each setting."""
    whole = [season for season in seasons if season <= values.shape[1]]
    seasonal_settings = [(1, 0.0), *product(whole, SEASON_RATES)]
    for log, (season, rate) in product((False, True)[: 1 + logs], seasonal_settings):
        y = np.log(np.where(values > 0, values, 1)) if log else values
        seasonal = _seasonal(y, season, rate) if rate else np.zeros(y.shape)
        yield log, season, seasonal, y - np.hstack([seasonal[:, :season], seasonal[:, :-season]])


def _seasonal(y: np.ndarray, season: int, rate: float) -> np.ndarray:
    """Return, for each row, how far its phase has lately stood above the mean of a season.

    The rows of the first season are measured against that season's mean.
    """
    from scipy.signal import lfilter

    (count, length), moved = y.shape, y - y[:, :1]
    sums = np.pad(moved.cumsum(1), ((0, 0), (1, 0)))
    means = np.pad(sums[:, season:] - sums[:, :-season], ((0, 0), (season - 1, 0)), "edge") / season
    cycles = np.pad(moved - means, ((0, 0), (0, -length % season))).reshape(count, -1, season)
    weights = np.cumsum((1 - rate) ** np.arange(cycles.shape[1]))
    recent = lfilter([1], [1, rate - 1], cycles, axis=1) / weights[:, None]
    return recent.reshape(count, -1)[:, :length]
