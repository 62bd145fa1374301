"""Telling a wild value, such as a typo or -9999, from the long tail of a skewed column."""

from typing import NamedTuple

import numpy as np

FAR = float(np.finfo(np.float32).max)
FEW_VALUES = 10  # with fewer different values, such as doses of 1, 10 and 100, none is wild
TAIL = 0.01  # share of the different values on each side that may be wild
GAP = 5.0  # a wild value is at least so many times as far out as the one before it
STRAY = 2.0  # central spans outside the central span at which a long tail begins
REACH = 20.0  # how many times its range beyond the data a column's trend is followed


class Limits(NamedTuple):
    """Values outside [floor, ceiling] count as blank. Others are held in [low, high]."""

    floor: float = -FAR
    low: float = -FAR
    high: float = FAR
    ceiling: float = FAR


def tame_values(values: np.ndarray) -> np.ndarray:
    """Of a column's different values in rising order, those that no gap sets apart."""
    if len(values) < FEW_VALUES:
        return values
    return values[len(values) - _before_gap(-values[::-1]) : _before_gap(values)]


def fit_limits(column: np.ndarray, values: np.ndarray, y: np.ndarray | None) -> Limits:
    """`values` are the column's different ones, rising.

    A long tail is cut off, unless the targets `y`, (rows, targets), follow it.
    """
    if len(values) < 2:
        return Limits(low=values[0], high=values[0]) if len(values) else Limits(low=0, high=0)
    tame = tame_values(values)
    reach = REACH * (tame[-1] - tame[0])
    below, above = values[values < tame[0]], values[values > tame[-1]]
    floor = tame[0] - np.min((tame[0] - below) / 2, initial=reach)
    ceiling = tame[-1] + np.min((above - tame[-1]) / 2, initial=reach)
    whole = Limits(floor, floor, ceiling, ceiling)
    if len(tame) < FEW_VALUES:
        return whole
    start, end = tame[_tail(tame)], tame[-1 - _tail(tame)]
    body = tame[np.abs(tame - (start + end) / 2) <= (0.5 + STRAY) * (end - start)]
    if len(body) == len(tame):
        return whole
    low, high = (
        body[0] if body[0] > tame[0] else floor,
        body[-1] if body[-1] < tame[-1] else ceiling,
    )
    rows = (column >= floor) & (column <= ceiling)
    known = column[rows]
    if y is not None and _fit(known, y[rows]) > _fit(np.clip(known, low, high), y[rows]):
        return whole
    return Limits(floor, low, high, ceiling)


def tame_targets(y: np.ndarray) -> np.ndarray:
    """Each wild target, which would set the scale of every error, moved to the nearest tame one."""
    ends = np.array([tame_values(np.unique(column))[[0, -1]] for column in y.T])
    return np.clip(y, *ends.T)


def _tail(values: np.ndarray) -> int:
    return int(np.ceil(TAIL * len(values))) + 1


def _before_gap(values: np.ndarray) -> int:
    """How many values come before the first gap at the top. A skewed column needs a wider one."""
    tail = _tail(values)
    distances = values - values[tail]
    top, skew = distances[-1 - tail :], distances[-1 - tail] / distances[len(values) // 2]
    gaps = np.flatnonzero(top[1:] > max(GAP, skew) * top[:-1])
    return len(values) - tail + int(gaps[0]) if len(gaps) else len(values)


def _fit(x: np.ndarray, y: np.ndarray) -> float:
    """The squared correlation of `x` with each target, summed."""
    x, y = (x - x.mean()) / x.std(), y - y.mean(0)
    return float(np.sum((x @ y) ** 2 / np.maximum(np.sum(y**2, 0), 1e-300)))
