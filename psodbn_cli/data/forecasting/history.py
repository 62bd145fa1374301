"""A table's rows as series with a row for each step, for training and for forecasting alike."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from psodbn_cli.data.forecasting.timeline import JITTER, Clock
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.period import time_text
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import counted

REPEATS = 0.02  # the share of the times that may repeat by accident, as at a clock change


@dataclass(frozen=True, eq=False)
class History:
    """One series after another, each oldest first. Every array but `places` has these rows."""

    x: np.ndarray  # as `Schema.matrix` gives it, so with the targets
    times: np.ndarray  # without a time column, the steps before the series' end, negated
    series: np.ndarray  # a number for each
    source: np.ndarray  # the first row of the table that stands at this step; -1 for none
    places: np.ndarray  # for each row of the table, its row here; -1 if it has no time
    per_day: int  # of the units of `times`

    @cached_property
    def bounds(self) -> np.ndarray:
        """The first row of each series, and then the number of rows."""
        return np.array([0, *np.flatnonzero(np.diff(self.series)) + 1, len(self.series)])

    @cached_property
    def starts(self) -> np.ndarray:
        """For each row, the first of its series."""
        return self.of_rows(self.bounds[:-1])

    @property
    def parts(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    @property
    def gaps(self) -> int:
        return int((self.source < 0).sum())

    @property
    def merge_notes(self) -> list[str]:
        """The message on rows that repeat a time, if there are any."""
        if not (repeats := int((self.places >= 0).sum() - (self.source >= 0).sum())):
            return []
        return [
            f"{counted(repeats, 'row')} with a repeated time, as at a clock change, "
            "went into the mean of that time's rows."
        ]

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        """Spread a value for each series over its rows."""
        return np.repeat(values, np.diff(self.bounds), axis=0)

    def first(self, mask: np.ndarray) -> np.ndarray:
        """Return each series' first row in the mask, or the number of rows if it has none."""
        rows = np.where(mask, np.arange(len(mask)), len(mask))
        return np.minimum.reduceat(rows, self.bounds[:-1])

    def last(self, mask: np.ndarray) -> np.ndarray:
        """Return each series' last row in the mask, or -1."""
        return np.maximum.reduceat(np.where(mask, np.arange(len(mask)), -1), self.bounds[:-1])

    def carried_forward(self, values: np.ndarray) -> np.ndarray:
        """Fill each blank with its series' last value. Interpolating would read the future."""
        known = np.where(np.isnan(values), self.starts, np.arange(len(values)))
        return values[np.maximum.accumulate(known)]

    def extended(self, counts: np.ndarray, clock: Clock) -> "History":
        """Return it with so many blank rows after each series, at the times to come."""
        after = np.repeat(self.bounds[1:], counts)
        steps = np.arange(len(after)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        shifts = self.of_rows(np.cumsum(counts) - counts)
        return History(
            np.insert(self.x, after, np.nan, axis=0),
            np.insert(self.times, after, clock.after(self.times[after - 1], steps)),
            np.insert(self.series, after, self.series[after - 1]),
            np.insert(self.source, after, -1),
            np.where(self.places < 0, -1, self.places + shifts[self.places]),
            self.per_day,
        )


def sorted_rows(times: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return the rows that have a time, by series and then oldest first."""
    rows = np.flatnonzero(~np.isnan(times))
    return rows[np.lexsort((times[rows], series[rows]))]


def steps_before_end(series: np.ndarray) -> np.ndarray:
    """Return times for series without a time column, which all end at 0."""
    return -pd.Series(series).groupby(series).cumcount(ascending=False).to_numpy(float)


def arrange(
    schema: Schema,
    x: np.ndarray,
    times: np.ndarray,
    series: np.ndarray,
    time: Column | None,
    clock: Clock,
) -> History:
    """Order the rows, merge a few that repeat a time, and add blank ones for a clock's gaps."""
    order = sorted_rows(times, series)
    places = np.full(len(times), -1)
    times, series = times[order], series[order]
    begins = np.append(True, np.diff(series) != 0)
    advance = np.append(True, np.diff(times) != 0).astype(int)
    if time and clock.regular:
        distances = clock.distances(times, times[begins][begins.cumsum() - 1])
        if (off := np.abs(distances - distances.round()) > JITTER).any():
            raise InputError(
                f"{time.name!r} holds {time_text(times[off][0], time)}, which lies between the "
                f"model's steps of {clock}. Give rows at that step."
            )
        advance[1:] = np.diff(distances.round())
    advance[begins] = 1
    places[order] = place = advance.cumsum() - 1
    check_size(count := int(place[-1]) + 1, x.shape[1])
    firsts = np.flatnonzero(advance)
    if time and (repeats := len(order) - len(firsts)) > max(1, REPEATS * len(firsts)):
        raise InputError(
            f"{time.name!r} holds {time_text(times[advance == 0][0], time)} more than once, and "
            f"{repeats:,} rows repeat a time, but a series needs one row per time. Name the "
            "column that tells several series apart in dataset.series, or remove the repeats."
        )

    source, values = np.full(count, -1), np.full((count, x.shape[1]), np.nan)
    source[place[firsts]], values[place[firsts]] = order[firsts], x[order[firsts]]
    if len(repeated := np.flatnonzero(np.isin(place, place[advance == 0]))):
        rules = ["first" if column.kind == "category" else "mean" for column in schema.inputs]
        merged = (
            pd.DataFrame(x[order[repeated]]).groupby(place[repeated]).agg(dict(enumerate(rules)))
        )
        values[merged.index] = merged.to_numpy()
    latest = firsts[(source >= 0).cumsum() - 1]  # the last row of the table at or before each step
    behind = np.arange(count) - place[latest]
    filled = np.where(behind > 0, clock.after(times[latest], behind), times[latest])
    return History(values, filled, series[latest], source, places, clock.per_day)
