"""Raw columns to numeric features: outliers held in, categories and blanks made indicators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.data.outliers import fit_limits

BLANK = -2  # in `Features.levels`: the indicator of a missing value
COMMON_LEVELS = 200  # beyond a column's commonest categories, one seen only once gets no indicator
SAMPLE = 32_768  # rows that are enough for any statistic of a column


@dataclass(frozen=True)
class Features:
    """The numeric columns, then a 0/1 indicator per category and per column with blanks.

    All folds share it, so that their nets have one shape.
    """

    numeric: np.ndarray  # source column of each numeric feature
    limits: np.ndarray  # (4, numeric): the fields of `outliers.Limits`
    distinct: np.ndarray  # number of different values of each
    indicated: np.ndarray  # source column of each indicator
    levels: np.ndarray  # the category code it stands for, or BLANK

    def __len__(self) -> int:
        return len(self.numeric) + len(self.indicated)

    def wild(self, x: np.ndarray) -> np.ndarray:
        """(rows, numeric): where a number is so far out that it counts as blank."""
        return self._beyond(x[:, self.numeric])

    def numbers(self, x: np.ndarray) -> np.ndarray:
        numbers = x[:, self.numeric].astype(float, copy=False)
        wild = self._beyond(numbers)
        np.minimum(np.maximum(numbers, self.limits[1], out=numbers), self.limits[2], out=numbers)
        np.copyto(numbers, np.nan, where=wild)
        return numbers

    def indicators(self, x: np.ndarray) -> np.ndarray:
        codes, blanks = x[:, self.indicated], self.levels == BLANK
        bounds = np.full((2, x.shape[1]), [[-np.inf], [np.inf]])
        bounds[:, self.numeric] = self.limits[[0, 3]]
        floor, ceiling = bounds[:, self.indicated[blanks]]
        shown = codes == self.levels
        shown[:, blanks] = ~((codes[:, blanks] >= floor) & (codes[:, blanks] <= ceiling))
        return shown

    def _beyond(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers < self.limits[0]) | (numbers > self.limits[3])


def fit_features(
    x: np.ndarray, categorical: Sequence[bool], y: np.ndarray | None = None
) -> Features:
    """Numeric targets `y` decide only whether a column's long tail is kept."""
    numeric, limits, distinct, indicated, levels = [], [], [], [], []
    for column, is_category in enumerate(categorical):
        known = x[:, column][~np.isnan(x[:, column])]
        if not is_category:
            limits.append(own := fit_limits(x[:, column], y))
            known = known[(known >= own.floor) & (known <= own.ceiling)]
        codes = [BLANK] if 0 < len(known) < len(x) else []
        values, counts = np.unique(known, return_counts=True)
        if is_category:
            kept = max(COMMON_LEVELS, int((counts > 1).sum()))
            codes += sorted(values[np.argsort(-counts, kind="stable")[:kept]])
        else:
            numeric.append(column)
            distinct.append(len(values))
        indicated += [column] * len(codes)
        levels += codes
    columns, counts, sources, codes_ = (
        np.array(numbers, int) for numbers in (numeric, distinct, indicated, levels)
    )
    return Features(columns, np.array(limits, float).reshape(-1, 4).T, counts, sources, codes_)


def wild_remarks(features: Features, x: np.ndarray, names: Sequence[str]) -> list[str]:
    """A sentence for each of the first few columns that have wild values."""
    wild = features.wild(x)
    return [
        f"{names[column]!r} has {wild[:, own].sum():,} value(s) far from all the others, such as "
        f"{x[wild[:, own].argmax(), column]:.6g}. They count as blank."
        for own in np.flatnonzero(wild.any(0))[:10]
        for column in [features.numeric[own]]
    ]


def sample(rows: np.ndarray, most: int = SAMPLE) -> np.ndarray:
    """At most so many of the rows. A fixed stride could fall in step with the table's layout."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
