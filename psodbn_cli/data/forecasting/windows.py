"""The inputs that one row of a series and the rows before it give, whatever the step ahead."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psodbn_cli.data.schema import Column


class Derived(NamedTuple):
    """An input that is computed from a series, such as a lag."""

    column: Column
    source: str  # the table's input or target behind it, if there is one
    values: np.ndarray
    level: bool = False  # it follows the series' trend


def numeric(source: str, label: str, values: np.ndarray) -> Derived:
    return Derived(Column(f"{source} {label}", "numeric"), source, values)


@dataclass(frozen=True)
class Windows:
    """With `difference`, the past is given relative to the present, which no trend affects."""

    horizon: int
    lags: tuple[int, ...]
    moving_averages: tuple[int, ...]
    percent_change: bool
    difference: bool
    columns: tuple[str, ...]  # those with lags and averages: the targets and dataset.lagged

    @property
    def history(self) -> int:
        """How many rows must precede the one that a forecast is made from."""
        spans = (span - 1 for span in self.moving_averages)
        return max(int(self.percent_change or self.difference), *self.lags, *spans, 0)

    def derive(
        self,
        column: Column,
        values: np.ndarray,
        origins: np.ndarray,
        starts: np.ndarray,
        scale: np.ndarray | float = 1.0,
    ) -> Iterator[Derived]:
        """Yield a column's inputs at each origin. Rows before its series' start count as that."""
        name, now = column.name, values[origins]

        def earlier(lag: int) -> np.ndarray:
            return values[np.maximum(origins - lag, starts)]

        yield Derived(column, name, now, level=self.difference and column.kind != "category")
        if name not in self.columns:
            if self.difference and column.kind != "category":
                yield numeric(name, "change", now - earlier(1))
            return
        present = now if self.difference else 0
        for lag in self.lags:
            yield numeric(name, f"lag {lag}", (earlier(lag) - present) / scale)
        for span in self.moving_averages:
            means, whole = now.copy(), origins - span + 1 >= starts
            if len(firsts := origins[whole] - span + 1):
                windows = sliding_window_view(values[firsts.min() : firsts.max() + span], span)
                means[whole] = windows.mean(1)[firsts - firsts.min()]
            yield numeric(name, f"mean of {span}", (means - present) / scale)
        if self.percent_change:
            before = earlier(1)
            change = 100 * (now - before) / np.where(before, np.abs(before), np.nan)
            yield numeric(name, "% change", change)
