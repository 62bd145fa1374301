"""Raw columns to numeric features: outliers held in, categories and blanks made indicators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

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

    def wild(self, x: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Where a number in these columns is so far out that it counts as blank."""
        bounds = np.full((2, x.shape[1]), [[-np.inf], [np.inf]])
        bounds[:, self.numeric] = self.limits[[0, 3]]
        return _beyond(x[:, columns], *bounds[:, columns])

    def numbers(self, x: np.ndarray) -> np.ndarray:
        floor, low, high, ceiling = self.limits
        numbers = x[:, self.numeric].astype(float, copy=False)
        wild = _beyond(numbers, floor, ceiling)
        np.minimum(np.maximum(numbers, low, out=numbers), high, out=numbers)
        np.copyto(numbers, np.nan, where=wild)
        return numbers

    def indicators(self, x: np.ndarray) -> np.ndarray:
        shown, blanks = x[:, self.indicated] == self.levels, self.levels == BLANK
        if len(columns := self.indicated[blanks]):
            shown[:, blanks] = np.isnan(x[:, columns]) | self.wild(x, columns)
        return shown


def _beyond(numbers: np.ndarray, floor: ArrayLike, ceiling: ArrayLike) -> np.ndarray:
    return (numbers < floor) | (numbers > ceiling)


def fit_features(
    x: np.ndarray, categorical: Sequence[bool], y: np.ndarray | None = None
) -> Features:
    """Numeric targets `y` decide only whether a column's long tail is kept."""
    numeric, limits, distinct, indicated, levels = [], [], [], [], []
    for column, is_category in enumerate(categorical):
        cells = np.ascontiguousarray(x[:, column])
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if not is_category:
            limits.append(own := fit_limits(cells, values, y))
            tame = ~_beyond(values, own.floor, own.ceiling)
            values, counts = values[tame], counts[tame]
        codes = [BLANK] if 0 < counts.sum() < len(x) else []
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


class Wild(NamedTuple):
    """A column's wild values. As text, it is the sentence that tells of them."""

    name: str
    cells: int
    first: float

    def __str__(self) -> str:
        return (
            f"{self.name!r} has {self.cells:,} value(s) far from all the others, such as "
            f"{self.first:.6g}. They count as blank."
        )


def wild_columns(features: Features, x: np.ndarray, names: Sequence[str]) -> list[Wild]:
    """The first few columns that have wild values."""
    wild = features.wild(x)
    return [
        Wild(names[column], int(wild[:, column].sum()), x[wild[:, column].argmax(), column])
        for column in (np.flatnonzero(wild.any(0))[:10] if wild.any() else ())
    ]


def sample(rows: np.ndarray, most: int = SAMPLE) -> np.ndarray:
    """At most so many of the rows. A fixed stride could fall in step with the table's layout."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
