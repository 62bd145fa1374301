"""Floors or zones: a categorical target beside the position."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import parse_labels, recode
from psodbn_cli.data.names import column_named, listed
from psodbn_cli.errors import InputError

MOST_ZONES = 500


@dataclass(frozen=True)
class Zones:
    name: str  # of the column
    levels: tuple[str, ...]

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> Self:
        """Return the zones that a training column holds."""
        levels = parse_labels(cells)[1]
        if not 2 <= len(levels) <= MOST_ZONES:
            raise InputError(
                f"dataset.zone takes a column with 2 to {MOST_ZONES} different values, and "
                f"{name!r} has {len(levels):,}: {listed(levels, 3)}."
            )
        return cls(name, tuple(levels))

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        """Return each row's index among the levels: NaN if it has no zone, -1 for another one."""
        if (cells := column_named(table, self.name)) is None:
            return np.full(len(table), np.nan)
        return recode(*parse_labels(cells), self.levels)

    def labels(self, codes: np.ndarray) -> np.ndarray:
        """Return the level for each code, and None for one that stands for none."""
        return np.array([*self.levels, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]

    def columns(self, probabilities: np.ndarray) -> dict[str, np.ndarray]:
        """Return each row's likeliest zone and its probability, as `predict` writes them."""
        highest = probabilities.max(axis=1)
        codes = np.where(np.isnan(highest), np.nan, probabilities.argmax(axis=1))
        return {f"predicted_{self.name}": self.labels(codes), f"{self.name}_probability": highest}

    def hits(self, codes: np.ndarray, predicted: pd.DataFrame) -> np.ndarray:
        """Return whether `predict` was right, for each row whose code is known."""
        right = predicted[f"predicted_{self.name}"].to_numpy() == self.labels(codes)
        return right[~np.isnan(codes)]
