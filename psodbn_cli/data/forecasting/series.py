"""What a Dataset with a horizon holds: its series, and the design that their size and step give."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.forecasting.calendar import calendar_of
from psodbn_cli.data.forecasting.history import History, arrange, sorted_rows, steps_before_end
from psodbn_cli.data.forecasting.keys import SeriesKeys
from psodbn_cli.data.forecasting.order import refuse_stacked
from psodbn_cli.data.forecasting.samples import (
    ForecastDesign,
    first_known,
    has_target,
    target_values,
)
from psodbn_cli.data.forecasting.timeline import Clock, find_clock
from psodbn_cli.data.forecasting.windows import Windows
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.names import listed, locate, select
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.period import RowArrays, period_mask
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import counted

RECENT, ROWS_PER_LAG = 12, 25  # the most lags by default, and the rows that each needs
SAMPLES = 30_000, 150_000  # by default as many as there are rows, within these limits


@dataclass(frozen=True, eq=False)
class Series:
    """The Dataset has a row for each of `rows`: those of the history that can be forecast."""

    design: ForecastDesign
    schema: Schema  # the table's
    time: Column | None
    keys: SeriesKeys
    clock: Clock
    history: History
    labels: np.ndarray  # of the series
    source_rows: np.ndarray  # for each row of the history, its data row from 1; 0 for a gap
    first_origins: np.ndarray  # for each row of the history, the earliest origin of its series

    @cached_property
    def ticks(self) -> np.ndarray:
        """For each row of the history, the rank of its time."""
        return np.unique(self.history.times, return_inverse=True)[1]

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of the history that have an origin before them, in time order."""
        rows = np.arange(len(self.ticks))
        rows = rows[rows - self.design.steps[0] >= self.first_origins]
        return rows[np.argsort(self.ticks[rows], kind="stable")]

    @property
    def longest_origins(self) -> np.ndarray:
        """For each of `rows`, the earliest origin from which it is forecast."""
        return np.maximum(self.rows - self.design.windows.horizon, self.first_origins[self.rows])

    def settings(self, config: DatasetConfig) -> DatasetConfig:
        """Return the config with what was decided, so that it gives the same series again."""
        return config.filled(
            lags=self.design.windows.lags,
            clock=self.clock.regular,
            seasons=self.design.seasons,
            calendar=bool(self.design.calendar),
            smoothing=self.design.smoothing,
            samples=int(np.clip(len(self.rows), *SAMPLES)),
        )


def as_series(
    rows: RowArrays,
    schema: Schema,
    time: Column | None,
    keys: SeriesKeys,
    config: DatasetConfig,
    notes: list[str],
) -> tuple[RowArrays, Series]:
    """Arrange rows, oldest first, as series. Those before `dataset.start` are only history."""
    _require_forecastable(rows, schema, time, keys)
    codes, labels = pd.factorize(rows["series"], sort=True)
    times, clock = rows["time"] if time else steps_before_end(codes), Clock()
    if time:
        order = sorted_rows(times, codes)
        clock = find_clock(times[order], codes[order], time.kind == "date")
        if config.clock is not None and config.clock != clock.regular:
            clock = replace(clock, regular=config.clock, open_steps=())
    history = arrange(schema, rows["x"], times, codes, time, clock)
    inside = period_mask(history.times, time, config) if time else np.ones(len(history.x), bool)
    design = _design(schema, history, inside, clock, config)
    firsts = np.maximum(first_known(schema, history) + design.history, history.first(inside))
    sources = np.where(history.source < 0, 0, rows["source"][history.source])
    series = Series(
        design, schema, time, keys, clock, history, labels, sources, history.of_rows(firsts)
    )
    horizon = design.windows.horizon
    if (count := np.maximum(history.bounds[1:] - firsts - horizon, 0).sum()) < MIN_ROWS:
        raise InputError(
            f"Of {len(history.x):,} rows, only {count} can be forecast {horizon:,} ahead from "
            f"{design.history + 1:,} rows of history; at least {MIN_ROWS} are needed. Lower "
            "dataset.horizon, dataset.lags, dataset.moving_averages or dataset.seasons."
        )
    _add_notes(notes, series, config)
    kept = {"x": history.x, "y": target_values(schema, history), "source": sources}
    if time:
        kept["time"] = history.times
    if "test" in rows:
        kept["test"] = rows["test"][history.source]
    return {key: values[series.rows] for key, values in kept.items()}, series


def unread_future(design: ForecastDesign, schema: Schema, history: History) -> list[str]:
    """Return the inputs that have values after a series' last target, and are not `known`."""
    known = has_target(schema, history)
    later = np.arange(len(known)) > history.of_rows(history.last(known))
    given = ~np.isnan(history.x[later]).all(axis=0)
    names = (column.name for column, has in zip(schema.inputs, given, strict=True) if has)
    return [name for name in names if name not in design.known]


def _require_forecastable(
    rows: RowArrays, schema: Schema, time: Column | None, keys: SeriesKeys
) -> None:
    if schema.classes:
        raise InputError(
            f"dataset.horizon forecasts numbers, but {listed(schema.targets)} holds classes."
        )
    if not (time or keys.series):
        refuse_stacked(rows["x"], rows["y"][:, 0], schema)
    if "test" in rows and not rows["test"][rows["test"].argmax() :].all():
        later = time and rows["time"][rows["test"]].min() > rows["time"][~rows["test"]].max()
        if not later:
            raise InputError(
                "To test a forecast, every test row must be later than the other rows."
            )


def _design(
    schema: Schema, history: History, inside: np.ndarray, clock: Clock, config: DatasetConfig
) -> ForecastDesign:
    """Choose the inputs of the forecast, where the config leaves them open."""
    assert config.horizon
    numeric = [column.name for column in schema.inputs if column.kind == "numeric"]
    lagged = select(config.lagged, numeric, "dataset.lagged")
    # The length of the series in which the middle row lies: short ones hold little of the data.
    lengths = np.add.reduceat(inside.astype(int), history.bounds[:-1])
    length = int(np.median(np.repeat(lengths, lengths)))
    lags = config.lags
    if lags is None:
        lags = tuple(range(1, min(RECENT, max(1, length // ROWS_PER_LAG)) + 1))
    windows = Windows(
        config.horizon,
        lags,
        config.moving_averages,
        config.percent_change,
        config.difference,
        tuple(dict.fromkeys([*schema.targets, *lagged])),
    )
    seasons = clock.seasons(length) if config.seasons is None else config.seasons
    smoothing = config.difference if config.smoothing is None else config.smoothing
    if config.calendar and clock.unit == "number":
        raise InputError("dataset.calendar needs a time column of dates. Set dataset.time.")
    calendar = config.calendar
    if calendar is None:  # the dates to come must be foreseeable
        calendar = clock.regular or (clock.trading_days and config.difference)
    span = float(np.ptp(history.times[inside])) / clock.per_day
    return ForecastDesign(
        windows,
        all_steps=config.steps == "all",
        seasons=tuple(sorted(set(seasons))),
        smoothing=smoothing,
        scaled=smoothing or (len(lengths) > 1 and config.difference),
        calendar=calendar_of(clock, span) if calendar else (),
        known=_known(schema, config),
    )


def _known(schema: Schema, config: DatasetConfig) -> tuple[str, ...]:
    if targets := locate(schema.targets, config.known):
        raise InputError(f"dataset.known names the target {listed(targets)}. Take it out.")
    inputs = [column.name for column in schema.inputs if column.name not in schema.targets]
    return tuple(select(config.known, inputs, "dataset.known", "input"))


def _add_notes(notes: list[str], series: Series, config: DatasetConfig) -> None:
    history, clock, keys = series.history, series.clock, series.keys
    if series.time and keys.time_of_day:
        notes.append(
            f"{keys.time_of_day!r} is the time of day, and is joined to {series.time.name!r}."
        )
    notes += history.merge_notes
    if history.gaps:
        notes.append(
            f"{counted(history.gaps, 'step')} of {clock} without a row count as missing values. "
            "To take each row as the next step, set dataset.clock: false."
        )
    if series.time and not clock.regular and config.clock is None:
        why = "skip parts of the week" if clock.open_steps else "have no regular step"
        notes.append(f"The times {why}, so each row is a step. dataset.clock: true changes that.")
    if config.seasons is None and not series.design.seasons and not clock.trading_days:
        notes.append(
            "No season is assumed. If the series repeats every N rows, set dataset.seasons: N."
        )
    if unread := unread_future(series.design, series.schema, history):
        notes.append(
            f"The last rows have {listed(unread)} but no target. A forecast reads such values "
            "only if the column is in dataset.known."
        )
    if (short := series.first_origins[history.bounds[:-1]] + 1 >= history.bounds[1:]).any():
        note = (
            f"Too short to learn from, with under {series.design.history + 2:,} rows in use: the "
            f"series {listed(series.labels[short])}. They can still be forecast."
        )
        notes.append(Omission(note))
