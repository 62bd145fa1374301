"""A new table as the series that a trained model forecasts from."""

from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from psodbn_cli.data.forecasting.history import History, arrange, sorted_rows, steps_before_end
from psodbn_cli.data.forecasting.keys import SeriesKeys, time_zone, utc_offset
from psodbn_cli.data.forecasting.order import require_oldest_first
from psodbn_cli.data.forecasting.samples import ForecastDesign, first_known, has_target
from psodbn_cli.data.forecasting.series import unread_future
from psodbn_cli.data.forecasting.timeline import Clock, find_clock
from psodbn_cli.data.names import listed
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import counted


class Reading(NamedTuple):
    history: History  # with rows for a whole horizon after each series' last value
    latest: np.ndarray  # the row of that value, for each series that has one
    zone: tzinfo | None  # of the table's times; those of the history are then in UTC
    notes: list[str]


def read_series(
    frame: pd.DataFrame,
    schema: Schema,
    design: ForecastDesign,
    time: Column | None,
    keys: SeriesKeys,
    clock: Clock | None,
) -> Reading:
    """Arrange a table as the training table was. Without a clock, steps are rows."""
    codes, labels = pd.factorize(keys.labels(frame))
    x, needed = schema.matrix(frame), design.windows.history + 1
    if time:
        times = keys.times(frame, schema, schema.values(frame, [time])[:, 0])
    else:
        require_oldest_first(CellParser(frame, schema.conventions))
        times = steps_before_end(codes)
    if not len(order := sorted_rows(times, codes)):
        raise _too_short(needed, 0)
    zone = time_zone(frame, time, times) if time else None
    if time and design.calendar:
        _require_same_calendar(time, keys.utc_offset, utc_offset(zone))
    dated = bool(time and time.kind == "date")
    clock = clock or replace(find_clock(times[order], codes[order], dated), regular=False)
    history = arrange(schema, x, times, codes, time, clock)

    first, last = first_known(schema, history), history.last(has_target(schema, history))
    if (longest := int((last - first).max()) + 1) < needed:
        raise _too_short(needed, max(0, longest))
    notes, usable = _notes(history, schema, design), last >= first
    if len(absent := np.setdiff1d(codes, history.series[last[usable]])):
        notes.append(f"The series {listed(labels[absent])} has no known value, and no forecast.")
    spare = history.bounds[1:] - 1 - last - design.windows.horizon
    if beyond := int(np.maximum(spare, 0)[usable].sum()):
        notes.append(f"No forecast for {counted(beyond, 'later row')}, beyond the horizon.")
    history = history.extended(np.maximum(-spare, 0), clock)
    return Reading(history, history.last(has_target(schema, history))[usable], zone, notes)


def _notes(history: History, schema: Schema, design: ForecastDesign) -> list[str]:
    """Return messages on the rows and values that are left out, merged or filled in."""
    notes, known = history.merge_notes, has_target(schema, history)
    if timeless := int((history.places < 0).sum()):
        notes.append(f"Left out: {counted(timeless, 'row')} without a time.")
    rows, last = np.arange(len(known)), history.last(known)
    first = np.maximum(history.first(known), last - design.history)
    recent = (rows >= history.of_rows(first)) & (rows <= history.of_rows(last))
    if missing := int((recent & ~known).sum()):
        notes.append(
            f"The recent past has {counted(missing, 'step')} without a value. Earlier values "
            "stand in, and the band does not allow for that."
        )
    if unread := unread_future(design, schema, history):
        notes.append(
            f"The values of {listed(unread)} after the last known target are ignored. To use "
            "them, train with the column in dataset.known."
        )
    return notes


def _require_same_calendar(time: Column, trained: float | None, given: float | None) -> None:
    """Refuse local times for a model whose calendar is in UTC, and the reverse."""
    if (trained is None) != (given is None) and (trained or given):
        here, there = ("no", "one") if given is None else ("a", "none")
        raise InputError(
            f"{time.name!r} has {here} time zone or UTC offset, and the training data had {there}, "
            "so the model would mistake the hour and the day. Write the times as in training."
        )


def _too_short(needed: int, given: int) -> InputError:
    return InputError(
        f"a forecast needs at least {needed:,} consecutive rows with the target's past values, "
        f"and the table has {given:,}."
    )
