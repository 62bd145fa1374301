"""Raw columns to numeric features: wild values held in, categories and blanks made indicators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BLANK = -2  # in `Features.levels`: the indicator of a missing value
MOST_LEVELS = 200  # rarer categories of a column share the all-zero code
TAIL = 0.01  # share of the rows on each side that may be wild
WILD = 2.0  # a value this many central spans outside the central span is wild
REACH = 20.0  # how many central spans beyond the data a trend is followed
SAMPLE = 32_768  # rows that are enough for any statistic of a column


@dataclass(frozen=True)
class Features:
    """The numeric columns, clipped, then a 0/1 indicator per category and per column with blanks.

    Only inputs decide this, so all folds share it and their nets have one shape.
    """

    numeric: np.ndarray  # source column of each numeric feature
    low: np.ndarray
    high: np.ndarray
    distinct: np.ndarray  # number of different values of each
    indicated: np.ndarray  # source column of each indicator
    levels: np.ndarray  # the category code it stands for, or BLANK

    def __len__(self) -> int:
        return len(self.numeric) + len(self.indicated)

    def numbers(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x[:, self.numeric], self.low, self.high)

    def indicators(self, x: np.ndarray) -> np.ndarray:
        codes = x[:, self.indicated]
        return np.where(self.levels == BLANK, np.isnan(codes), codes == self.levels)


def fit_features(x: np.ndarray, categorical: Sequence[bool]) -> Features:
    numeric, limits, distinct, indicated, levels = [], [], [], [], []
    for column, is_category in enumerate(categorical):
        known = np.sort(x[:, column])
        known = known[~np.isnan(known)]
        codes = [BLANK] if 0 < len(known) < len(x) else []
        values, counts = np.unique(known, return_counts=True)
        if is_category:
            codes += sorted(values[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
        else:
            numeric.append(column)
            limits.append(_limits(known, values))
            distinct.append(len(values))
        indicated += [column] * len(codes)
        levels += codes
    low, high = np.reshape(limits, (-1, 2)).T
    columns, counts, sources, codes_ = (
        np.array(numbers, int) for numbers in (numeric, distinct, indicated, levels)
    )
    return Features(columns, low, high, counts, sources, codes_)


def sample(rows: np.ndarray, most: int = SAMPLE) -> np.ndarray:
    """At most so many of the rows. A fixed stride could fall in step with the table's layout."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]


def _limits(ordered: np.ndarray, distinct: np.ndarray) -> tuple[float, float]:
    """The last tame value on a side that has wild ones; far outside the data on any other."""
    if len(distinct) < 2:
        return (distinct[0], distinct[0]) if len(distinct) else (0.0, 0.0)
    for values in (ordered, distinct):  # a column that is nearly all one value has no central span
        tail = min(int(np.ceil(TAIL * len(values))) + 1, (len(values) - 2) // 2)
        start, end = values[tail], values[-1 - tail]
        if end > start:
            break
    span = end - start
    tame = distinct[(distinct >= start - WILD * span) & (distinct <= end + WILD * span)]
    low = tame[0] - (REACH * span if tame[0] == distinct[0] else 0)
    high = tame[-1] + (REACH * span if tame[-1] == distinct[-1] else 0)
    return low, high
