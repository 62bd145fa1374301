"""A model that forecasts series from their past."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.forecasting.keys import SeriesKeys
from psodbn_cli.data.forecasting.reading import Reading, read_series
from psodbn_cli.data.forecasting.samples import (
    PERSISTENCE,
    ForecastDesign,
    Samples,
    first_known,
    target_values,
)
from psodbn_cli.data.forecasting.timeline import Clock
from psodbn_cli.data.names import listed
from psodbn_cli.data.period import time_text
from psodbn_cli.data.schema import Column
from psodbn_cli.errors import ForecastWarning, InputError, warn
from psodbn_cli.formatting import counted
from psodbn_cli.model.conformal import DEFAULT_LEVEL
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.frames import as_frame
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.model.row_warnings import WARNING, Reason, warning_texts
from psodbn_cli.model.table import Model, bound_columns, target_columns
from psodbn_cli.nets.net import Arrays

ORIGIN, DUE, STEP = "forecast_from", "forecast_for", "step"
SHORT, UNKNOWN = "less history than the model reads", "not given in advance"
BLOCK_CELLS = 4_000_000  # of derived inputs, made at a time: a long series has no room for all


class Outlook(NamedTuple):
    """A forecast, with what its figure and its messages need."""

    forecast: pd.DataFrame  # as `Forecaster.forecast` returns it
    past: pd.DataFrame  # each series' latest rows: the same labels, with steps up to 0
    notes: list[str]
    targets: tuple[str, ...]
    series: str | None  # the names of those columns
    time: str | None
    level: float | None  # of the band

    @property
    def texts(self) -> list[str]:
        """The user's words that a figure may show."""
        names = self.forecast[self.series].unique() if self.series else ()
        return [*self.forecast.columns, *map(str, names)]


@dataclass(frozen=True, repr=False)
class Forecaster(Model):
    """Forecasts series. Its ensemble takes `Samples`, which are made from their past."""

    kind: ClassVar[str] = "series"
    streams: ClassVar[bool] = False

    design: ForecastDesign
    time: Column | None
    keys: SeriesKeys
    clock: Clock | None  # format 1 had none: its steps are rows
    spans: tuple[float, ...]  # each target's training range, for the scaled MSE
    dated: bool = False  # `predict` gives `forecast_for` too

    def forecast(self, frame: Any, *, interval: float | None = DEFAULT_LEVEL) -> pd.DataFrame:
        """Return a row for each series and each step after its last known target.

        The columns are the series and the time under their own names, `step`,
        `predicted_<target>` and, unless `interval` is None, `lower_<target>` and `upper_<target>`.
        Later rows of the frame, with a blank target, give the inputs that are known in advance.
        """
        outlook = self.outlook(frame, interval)
        for note in outlook.notes:
            warn(note, ForecastWarning)
        return outlook.forecast

    def outlook(self, frame: Any, interval: float | None = DEFAULT_LEVEL) -> Outlook:
        """Return the forecast with the recent past, and with notes instead of warnings."""
        ahead = self.design.steps
        if ahead[0] > 1:
            raise InputError(
                f"This model learnt only step {ahead[0]:,}, which `predict` gives. For every "
                "step, train it anew with dataset.steps: all, the default."
            )
        caveat = None if interval is None else self.check_interval(interval)
        frame = as_frame(frame, self.schema)
        reading = self.read(frame)
        history, latest, notes = reading.history, reading.latest, [*reading.notes]
        origins, steps = np.repeat(latest, len(ahead)), np.tile(ahead, len(latest))
        samples = Samples(self.design, self.schema, history, origins, steps)
        self._require_known(frame, samples)
        values = self._forecasts(samples, interval, warnings=True)
        if len(texts := values.pop(WARNING).loc[lambda texts: texts != ""]):
            notes.append(
                f"{len(texts):,} of {counted(len(origins), 'forecast')} rest on inputs unlike "
                f"the training data, most often: {texts.mode()[0]}."
            )
        values = values.drop(columns=[f"{PERSISTENCE}_{name}" for name in self.schema.targets])
        back = np.arange(-max(3 * len(ahead), 2 * self.design.season, 40), 1)
        rows = latest[:, None] + back
        shown = rows >= history.starts[latest, None]
        past = self._labels(frame, reading, rows[shown], np.tile(back, (len(rows), 1))[shown])
        actual = target_columns(
            self.schema, "actual", target_values(self.schema, history)[rows[shown]]
        )
        table = pd.concat([self._labels(frame, reading, origins + steps, steps), values], axis=1)
        names = self.schema.targets, self.keys.series, self.time.name if self.time else None
        notes += filter(None, [caveat])
        return Outlook(table, past.assign(**actual), notes, *names, interval)

    def _predict(self, frame: pd.DataFrame, level: float | None, warnings: bool) -> pd.DataFrame:
        """Return each row's forecast, made `horizon` rows earlier; then `next`, from the last row.

        Beside `predicted_<target>` stand `persistence_<target>` and `forecast_from`, the time or
        row number at which it was made. Rows with too little history before them are blank.
        A warning concerns the inputs at that time. Each of several series has its `next`.
        """
        reading, horizon = self.read(frame), self.design.windows.horizon
        history, latest = reading.history, reading.latest
        # Blank rows at the end are the future: they get forecasts, but none is made from them.
        rows = np.arange(len(history.x))
        first = history.of_rows(first_known(self.schema, history)) + self.design.windows.history
        last = history.of_rows(history.last(np.isin(rows, latest)))
        usable = ((rows >= first) & (rows < last)) | (rows == last)
        origins = np.flatnonzero(usable)
        samples = Samples(
            self.design, self.schema, history, origins, np.full(len(origins), horizon)
        )
        forecasts = self._forecasts(samples, level, warnings)
        texts = forecasts.pop(WARNING) if warnings else None
        lacking = self._lacking(samples) & (origins + horizon > last[origins])[:, None]
        forecasts.loc[lacking.any(axis=1), ~forecasts.columns.str.startswith(PERSISTENCE)] = np.nan
        forecasts[ORIGIN] = self._times(reading, origins)
        if self.dated and self.time and self.clock:
            forecasts[DUE] = self._times(reading, origins + horizon)
        if texts is not None:
            findings = {
                Reason(UNKNOWN, n): m for n, m in zip(self.design.known, lacking.T, strict=True)
            }
            forecasts[WARNING] = texts.mask(
                lacking.any(axis=1), warning_texts(findings, len(texts))
            )
        wanted = np.where(history.places < 0, -1, history.places - horizon)
        predicted = forecasts.set_axis(origins).reindex(np.append(wanted, latest))
        if warnings:
            predicted[WARNING] = predicted[WARNING].fillna("")
        if self.keys.series:
            cells = self.keys.series_cells(frame)
            added = cells.iloc[history.source[latest]]
            predicted.insert(0, self.keys.series, pd.concat([cells, added]).array)
        return predicted.set_axis([*frame.index, *["next"] * len(latest)])

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().store()
        plain = "design", "time", "keys", "clock", "spans"
        return description | {name: to_plain(getattr(self, name)) for name in plain}, arrays

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        time, clock = description["time"], description.get("clock")
        design = description.get("design") or {"windows": description["windows"]}  # of format 1
        return super()._restored_fields(description, arrays) | {
            "design": from_plain(ForecastDesign, design),
            "time": time and from_plain(Column, time),
            "keys": from_plain(SeriesKeys, description.get("keys", {})),
            "clock": clock and from_plain(Clock, clock),
            "spans": tuple(description["spans"]),
        }

    def read(self, frame: pd.DataFrame) -> Reading:
        """Return the table as the series that this model reads."""
        return read_series(frame, self.schema, self.design, self.time, self.keys, self.clock)

    def _forecasts(self, samples: Samples, level: float | None, warnings: bool) -> pd.DataFrame:
        """Return the forecasts, their bounds, the last known values and the warnings."""
        step = max(1, BLOCK_CELLS // samples.matrix(slice(1)).size)
        parts = []
        for start in range(0, len(samples.origins), step):
            x = samples.matrix(part := slice(start, start + step))
            outputs = self.ensemble(x, prediction_threads())
            columns = target_columns(self.schema, "predicted", samples.values(outputs, part))
            if level:
                bounds = self.intervals[MAIN].bounds(x, outputs, level)
                columns |= bound_columns(self.schema, samples.band(outputs, bounds, part))
            columns |= target_columns(self.schema, PERSISTENCE, samples.naive[PERSISTENCE][part])
            if warnings:
                findings = self._findings(samples.history.x[samples.origins[part]], x)
                short = {Reason(SHORT): samples.short[part]}
                columns[WARNING] = warning_texts(short | findings, len(x))
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def _lacking(self, samples: Samples) -> np.ndarray:
        """Return (samples, known inputs): whether the row to forecast is without that value."""
        columns = [self._input_names.index(name) for name in self.design.known]
        return np.isnan(samples.history.x[np.ix_(samples.origins + samples.steps, columns)])

    def _require_known(self, frame: pd.DataFrame, samples: Samples) -> None:
        if not (lacking := self._lacking(samples)).any():
            return
        first, history = lacking.any(axis=1).argmax(), samples.history
        origin, step = samples.origins[first], samples.steps[first]
        place = time_text(history.times[origin + step], self.time) if self.time else f"step {step}"
        if self.keys.series:
            place += f" in the series {self.keys.labels(frame)[history.source[origin]]!r}"
        raise InputError(
            f"the model reads {listed(np.array(self.design.known)[lacking.any(axis=0)])} in "
            f"advance, and there is no value for {place}. After the last known target, give "
            f"{counted(self.design.windows.horizon, 'row')} with these values and a blank target."
        )

    def _labels(
        self, frame: pd.DataFrame, reading: Reading, rows: np.ndarray, steps: np.ndarray
    ) -> pd.DataFrame:
        """Return the series, the time and the step of these rows of the history."""
        history, columns = reading.history, {}
        if self.keys.series:
            columns[self.keys.series] = self.keys.series_cells(frame).array[
                history.source[history.starts[rows]]
            ]
        if self.time:
            columns[self.time.name] = self._times(reading, rows)
        return pd.DataFrame(columns | {STEP + "_ahead" * (STEP in columns): steps})

    def _times(self, reading: Reading, rows: np.ndarray) -> Any:
        """Return the times of these rows or, without a time column, their numbers in the table."""
        if self.time is None:
            return pd.array(reading.history.source[rows] + 1, "Int64")
        times = reading.history.times[rows]
        if reading.zone:
            return pd.DatetimeIndex(as_datetimes(times), tz="UTC").tz_convert(reading.zone)
        return as_datetimes(times) if self.time.kind == "date" else times
