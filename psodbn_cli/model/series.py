"""A model that forecasts a series from its past."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.schema import Column
from psodbn_cli.data.series import require_distinct_times, require_oldest_first
from psodbn_cli.data.windows import DerivedRows, Windows, last_values
from psodbn_cli.errors import InputError
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.row_warnings import WARNING, warning_texts
from psodbn_cli.model.table import Model, bound_columns, target_columns
from psodbn_cli.nets.net import Arrays

ORIGIN = "forecast_from"
BLOCK_CELLS = 4_000_000  # of derived inputs, made at a time: a long series has no room for all


@dataclass(frozen=True, repr=False)
class Forecaster(Model):
    kind: ClassVar[str] = "series"
    streams: ClassVar[bool] = False

    windows: Windows
    time: Column | None
    spans: tuple[float, ...]  # each target's training range, for the scaled MSE

    def _predict(self, frame: pd.DataFrame, level: float | None, warnings: bool) -> pd.DataFrame:
        """Return each row's forecast, made `horizon` rows earlier; then `next`, from the last row.

        Beside `predicted_<target>` stand `persistence_<target>` and `forecast_from`, the time or
        row number at which it was made. Rows with too little history before them are blank.
        A warning concerns the inputs at that time.
        """
        order, times = self._in_order(frame)
        x, history = self.schema.matrix(frame)[order], self.windows.history
        last = last_values(self.schema, x)
        first = int(np.isnan(last).any(axis=1).sum()) + history
        # Blank rows at the end are the future: they get forecasts, but none is made from them.
        seen = ~np.isnan(self.schema.values(frame, self._targets)[order]).all(axis=1)
        stop = int(np.flatnonzero(seen).max(initial=-1)) + 1
        if stop <= first:
            raise InputError(
                f"a forecast needs at least {history + 1:,} consecutive rows with the target's "
                f"past values, and the table has {max(0, stop - first + history):,}."
            )
        derived = DerivedRows(self.windows, self.schema, x[first - history : stop])
        step = max(1, BLOCK_CELLS // derived[:1].size)
        parts, bounds, texts = [], [], []
        for start in range(0, len(derived), step):
            block = derived[start : start + step]
            parts.append(self.ensemble(block, available_cores()))
            if level:
                bounds.append(self.intervals[MAIN].bounds(block, parts[-1], level))
            if warnings:
                findings = self._findings(x[first + start :][: len(block)], block)
                texts.append(warning_texts(findings, len(block)))
        outputs = np.concatenate(parts)
        last = last[first:stop]
        base = last * self.windows.difference
        forecasts = pd.DataFrame(
            target_columns(self.schema, "predicted", outputs + base)
            | (bound_columns(self.schema, np.concatenate(bounds, 1) + base) if level else {})
            | target_columns(self.schema, "persistence", last)
            | {ORIGIN: times[first:stop]}
        )
        made = np.full(len(frame) + 1, -1)
        made[order], made[-1] = np.arange(len(order)) - first - self.windows.horizon, len(last) - 1
        predicted = forecasts.reindex(made).set_axis([*frame.index, "next"])
        if warnings:
            predicted[WARNING] = pd.Series(np.concatenate(texts)).reindex(made, fill_value="").array
        return predicted

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().store()
        time = self.time and {"name": self.time.name, "kind": self.time.kind}
        series = {"windows": asdict(self.windows), "time": time, "spans": self.spans}
        return description | series, arrays

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        return super()._restored_fields(description, arrays) | {
            "windows": Windows(**description["windows"]),
            "time": description["time"] and Column(**description["time"]),
            "spans": tuple(description["spans"]),
        }

    @property
    def _targets(self) -> list[Column]:
        return [Column(name, "numeric") for name in self.schema.targets]

    def _in_order(self, frame: pd.DataFrame) -> tuple[np.ndarray, Any]:
        """Return the positions of the rows that have a time, oldest first, and their times."""
        if self.time is None:
            require_oldest_first(CellParser(frame, self.schema.conventions))
            return np.arange(len(frame)), pd.array(np.arange(len(frame)) + 1, "Int64")
        times = self.schema.values(frame, [self.time])[:, 0]
        order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
        require_distinct_times(times[order], self.time)
        return order, as_datetimes(times[order]) if self.time.kind == "date" else times[order]
