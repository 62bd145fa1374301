"""The samples of a forecast: one for each origin and step, with all that is known at the origin.

The step is an input, so that one model learns every step and every series.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from psodbn_cli.data.blocks import side_by_side
from psodbn_cli.data.forecasting.calendar import calendar_inputs
from psodbn_cli.data.forecasting.history import History
from psodbn_cli.data.forecasting.smoothing import same_phase, smoothed
from psodbn_cli.data.forecasting.windows import Derived, Windows, numeric
from psodbn_cli.data.schema import Column, Schema

STEP_INPUT = "steps ahead"
PERSISTENCE, SEASONAL_NAIVE, SMOOTHING = "persistence", "seasonal_naive", "smoothing"
CYCLES = 4  # whose values at the same phase are averaged
SCALE_ROWS, SCALE_CYCLES = 100, 8  # the memory of a series' scale: the longer of the two
LEAST_SCALE = 0.25  # of its mean over all the past, or a standstill would shrink it to nothing


@dataclass(frozen=True)
class ForecastDesign:
    """Which inputs a forecast has. The defaults give those of `windows` alone, for one step."""

    windows: Windows
    all_steps: bool = False  # every step up to the horizon is learnt, and not only the last
    seasons: tuple[int, ...] = ()  # ascending
    smoothing: bool = False  # what is learnt is the error of exponential smoothing
    scaled: bool = False  # by the size of the series' recent changes
    calendar: tuple[str, ...] = ()
    known: tuple[str, ...] = ()  # the columns that are known in advance

    @property
    def steps(self) -> np.ndarray:
        return np.arange(1 if self.all_steps else self.windows.horizon, self.windows.horizon + 1)

    @property
    def season(self) -> int:
        """The longest season, or 1."""
        return max(self.seasons, default=1)

    @property
    def history(self) -> int:
        """How many rows precede an origin from which every input is whole."""
        return max(self.windows.history, self.season - 1)

    @property
    def seasonal_names(self) -> dict[int, str]:
        """The name of each season's naive forecast."""
        return {m: SEASONAL_NAIVE + f"_{m}" * (m != self.season) for m in self.seasons}


class Samples:
    """Samples at rows of a history. Each array has a row for each, and a column for each target.

    No value after a sample's origin is read, but for the calendar and the known inputs.
    """

    def __init__(
        self,
        design: ForecastDesign,
        schema: Schema,
        history: History,
        origins: np.ndarray,
        steps: np.ndarray,
    ) -> None:
        self.design, self.schema, self.history = design, schema, history
        self.origins, self.steps = origins, steps
        self._filled = {
            column.name: raw if column.kind == "category" else history.carried_forward(raw)
            for column, raw in zip(schema.inputs, history.x.T, strict=True)
        }
        self._starts = history.of_rows(first_known(schema, history))

    @cached_property
    def actual(self) -> np.ndarray:
        return target_values(self.schema, self.history)[self.origins + self.steps]

    @cached_property
    def naive(self) -> dict[str, np.ndarray]:
        """The forecasts that repeat the last value, or that of a season earlier."""
        last = np.stack([self._filled[name][self.origins] for name in self.schema.targets], 1)
        forecasts = {PERSISTENCE: last}
        for season, name in self.design.seasonal_names.items():
            rows = same_phase(self.origins, self.steps, season)
            whole = rows >= self._starts[self.origins]
            forecasts[name] = np.where(whole[:, None], self._targets[np.maximum(rows, 0)], last)
        return forecasts

    @cached_property
    def smoothing(self) -> np.ndarray:
        design, asked = self.design, (self.origins, self.steps, self._starts[self.origins])
        forecasts = [
            smoothed(values, design.seasons, design.windows.horizon, *asked)
            for values in self._targets.T
        ]
        return np.maximum(np.stack(forecasts, 1), self.floor)

    @cached_property
    def base(self) -> np.ndarray:
        """The forecast that an output of 0 stands for."""
        if self.design.smoothing:
            return self.smoothing
        return self.naive[PERSISTENCE] * self.design.windows.difference

    @cached_property
    def scale(self) -> np.ndarray:
        """What an output of 1 adds to the base. It is 0 for a series that has never changed."""
        if not self.design.scaled:
            return np.ones(self.base.shape)
        season = self.design.season
        lags = np.where(np.arange(len(self._starts)) - self._starts < season, 1, season)
        recent = self._mean_change(lags, max(SCALE_ROWS, SCALE_CYCLES * season))
        return np.nan_to_num(np.maximum(recent, LEAST_SCALE * self._mean_change(lags)))

    @cached_property
    def naive_error(self) -> np.ndarray:
        """The mean absolute change over a season up to the origin, by which MASE divides."""
        return self._mean_change(self.design.season)

    @cached_property
    def floor(self) -> np.ndarray:
        """The lowest forecast: 0 for a series that has never been negative."""
        firsts = np.stack([*map(self.history.first, self._targets.T < 0)], 1)
        never = self.origins[:, None] < self.history.of_rows(firsts)[self.origins]
        return np.where(never & self.design.smoothing, 0, -np.inf)

    def outputs(self, values: np.ndarray, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return values of the targets as a model is to give them."""
        scale = self.scale[part]
        return (values - self.base[part]) / np.where(scale > 0, scale, np.inf)

    def values(self, outputs: np.ndarray, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return a model's outputs in the targets' units."""
        return np.maximum(self.base[part] + self.scale[part] * outputs, self.floor[part])

    @cached_property
    def short(self) -> np.ndarray:
        """Whether each origin has less history before it than the design reads."""
        return self.origins - self._starts[self.origins] < self.design.history

    def band(self, outputs: np.ndarray, bounds: np.ndarray, part: slice) -> np.ndarray:
        """Return the bounds of a model's outputs in the targets' units.

        A short history has not shown its season, so its changes understate the error. Its band is
        measured in twice the SD of its values or, if they are all alike, in that value.
        """
        band, short = self.values(bounds, part), self.short[part, None]
        if not (self.design.scaled and short.any()):
            return band
        origins, scale = self.origins[part], self.scale[part]
        past = pd.DataFrame(self._targets).groupby(self.history.starts).expanding()
        spread = np.maximum(scale, 2 * past.std(ddof=0).to_numpy()[origins])
        unit = np.where(scale > 0, spread, np.abs(self._targets[origins]))
        wide = self.values(outputs, part) + unit * (bounds - outputs)
        return np.where(short, np.maximum(wide, self.floor[part]), band)

    @cached_property
    def inputs(self) -> list[Derived]:
        """Each input's column and source, with the first sample's value."""
        return list(self.derived(slice(1)))

    @property
    def simple_forecasts(self) -> dict[str, tuple[int, ...]]:
        """The inputs that hold each simple forecast, as outputs. Smoothing, the base, has none."""
        names = [item.column.name for item in self.inputs]
        labels = [PERSISTENCE] * self.design.smoothing + [*self.design.seasonal_names.values()]
        return dict.fromkeys([SMOOTHING] * self.design.smoothing, ()) | {
            label: tuple(names.index(f"{target} {label}") for target in self.schema.targets)
            for label in labels
        }

    def matrix(self, part: slice = slice(None)) -> np.ndarray:
        return side_by_side([item.values for item in self.derived(part)])

    def derived(self, part: slice = slice(None)) -> Iterator[Derived]:
        """Yield each input of these samples."""
        design, origins, steps = self.design, self.origins[part], self.steps[part]
        starts = self._starts[origins]
        scales = dict(zip(self.schema.targets, self.scale[part].T, strict=True))
        for column in self.schema.inputs:
            values, scale = self._filled[column.name], scales.get(column.name, 1.0)
            scale = np.where(scale > 0, scale, np.inf)
            yield from design.windows.derive(column, values, origins, starts, scale)
            if column.name in design.known:
                yield from self._known_inputs(column, origins, steps)
        for label, values in self._forecast_inputs(part):
            for target, outputs in zip(
                self.schema.targets, self.outputs(values, part).T, strict=True
            ):
                yield numeric(target, label, outputs)
        days = self.history.times[origins + steps] / self.history.per_day
        for column, values in calendar_inputs(design.calendar, days) if design.calendar else ():
            yield Derived(column, "", values)
        if len(design.steps) > 1:
            yield Derived(Column(STEP_INPUT, "numeric"), "", steps.astype(float))

    def _forecast_inputs(self, part: slice) -> Iterator[tuple[str, np.ndarray]]:
        """Yield forecasts that serve as inputs: naive ones, and means over stretches and phases."""
        design, origins, steps = self.design, self.origins[part], self.steps[part]
        starts, last = self._starts[origins], self.naive[PERSISTENCE][part]
        if design.smoothing:
            yield PERSISTENCE, last
            for span in self._spans():
                first = np.maximum(origins - span + 1, starts)
                sums = self._sums[origins] - self._sums[first] + self._targets[first]
                yield f"mean of last {span}", sums / (origins + 1 - first)[:, None]
        for season, name in design.seasonal_names.items():
            yield name, self.naive[name][part]
            phase = same_phase(origins, steps, season)
            usual = self._over_cycles(phase, season, CYCLES, starts, last)
            yield f"phase mean {season}", usual
            for cycles in (1, CYCLES):
                change = self._over_cycles(phase, season, cycles, starts + steps, last)
                change -= self._over_cycles(phase - steps, season, cycles, starts, last)
                yield f"phase change {season}×{cycles}", last + change

    def _over_cycles(
        self, rows: np.ndarray, season: int, cycles: int, starts: np.ndarray, default: np.ndarray
    ) -> np.ndarray:
        """Return the targets' mean over these rows and those whole seasons before them."""
        back = rows - season * np.arange(cycles)[:, None]
        whole = (back >= starts)[..., None]
        total, count = np.where(whole, self._targets[np.maximum(back, 0)], 0).sum(0), whole.sum(0)
        return np.where(count > 0, total / np.maximum(count, 1), default)

    def _known_inputs(
        self, column: Column, origins: np.ndarray, steps: np.ndarray
    ) -> Iterator[Derived]:
        """Yield a known input at the row to forecast, shortly before it, and seasons earlier."""
        name, values, starts = column.name, self._filled[column.name], self._starts[origins]

        def at(label: str, rows: np.ndarray) -> Derived:
            derived = Column(f"{name} {label}", column.kind, column.levels)
            return Derived(derived, name, values[np.maximum(rows, starts)])

        rows = origins + steps
        yield at("ahead", rows)
        for season in self.design.seasons:
            yield at(f"at phase {season}", same_phase(origins, steps, season))
        if column.kind != "category":  # such as temperature, on which demand follows slowly
            yield at("ahead lag 1", rows - 1)
            for span in sorted({4, min(self.design.seasons, default=4)}):
                recent = (values[np.maximum(rows - lag, starts)] for lag in range(span))
                yield numeric(name, f"ahead mean of {span}", np.divide(sum(recent), span))

    def _spans(self) -> list[int]:
        seasons = self.design.seasons or (max(4, self.design.windows.horizon),)
        return sorted({cycles * season for season in seasons for cycles in (1, CYCLES)})

    @cached_property
    def _targets(self) -> np.ndarray:
        """The targets with each blank filled from a season earlier, or else from the row before."""
        values = target_values(self.schema, self.history)
        if np.isnan(values).any():
            phases = (np.arange(len(values)) - self.history.starts) % self.design.season
            values = pd.DataFrame(values).groupby([self.history.series, phases]).ffill().to_numpy()
        return np.stack([*map(self.history.carried_forward, values.T)], 1)

    @cached_property
    def _sums(self) -> np.ndarray:
        """Each series' running sums of the targets."""
        return pd.DataFrame(self._targets).groupby(self.history.starts).cumsum().to_numpy()

    def _mean_change(self, lags: np.ndarray | int, span: int | None = None) -> np.ndarray:
        """Return the mean absolute change over `lags` rows up to each origin, or a recent mean."""
        values = target_values(self.schema, self.history)
        earlier = np.arange(len(values)) - lags
        changes = np.abs(values - self._targets[np.maximum(earlier, 0)])
        changes[earlier < self._starts] = np.nan
        by_series = pd.DataFrame(changes).groupby(self.history.starts)
        means = (by_series.ewm(span=span) if span else by_series.expanding()).mean()
        return means.to_numpy()[self.origins]


def target_values(schema: Schema, history: History) -> np.ndarray:
    names = [column.name for column in schema.inputs]
    return history.x[:, [names.index(name) for name in schema.targets]]


def has_target(schema: Schema, history: History) -> np.ndarray:
    """Return the mask of the rows that have a value of any target."""
    return ~np.isnan(target_values(schema, history)).all(axis=1)


def first_known(schema: Schema, history: History) -> np.ndarray:
    """Return each series' first row by which every target has had a value."""
    known = ~np.isnan(target_values(schema, history))
    return np.max([history.first(mask) for mask in known.T], axis=0)
