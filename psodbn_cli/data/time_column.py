"""Choosing the column that puts the rows of a training table in time order."""

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import is_blank, sample_cells
from psodbn_cli.data.columns import ColumnReader, TypedColumn, why_useless
from psodbn_cli.data.dates import direction, holds_unix_times, is_time_name
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError

_YEAR = r"(?:19|20)\d\d"


def named_time(reader: ColumnReader, name: str) -> TypedColumn:
    """Type the column in `dataset.time`, which must hold dates or numbers."""
    time = reader(name)
    if time.column.kind in ("category", "text"):
        reader.parser.dates(reader.frame[name])  # names the cell that is no date
        raise InputError(f"dataset.time: {name!r} cannot also be in dataset.categorical.")
    return time


def find_time(reader: ColumnReader, taken: set[str | None], notes: list[str]) -> TypedColumn | None:
    """Return the dates that are named as the time or that order the file, even if no input."""
    dates = []
    for name, cells in reader.frame.items():
        if name in taken:
            continue
        unix = holds_unix_times(cells)
        # A column that is no input may be written in any way, so it is typed only if need be.
        if reader.config.features and not (unix or reader.parser.holds_dates(cells)):
            continue
        typed = reader(str(name))
        if typed.column.kind == "date" or (unix and typed.column.kind == "numeric"):
            dates += [] if why_useless(typed, asked_for=True) else [typed]
    full = [typed for typed in dates if np.isnan(typed.values).mean() < 0.1]
    named = [typed for typed in full if is_time_name(typed.column.name)]
    axes = named or [typed for typed in full if direction(typed.present)]
    if reader.config.horizon and len(full) == 1:  # even in no order, as in stacked series
        axes = full
    if len(axes) > 1 and {direction(typed.present) for typed in axes} not in ({1}, {-1}):
        raise InputError(
            f"{listed(typed.column.name for typed in axes)} put the rows in different orders. "
            "Name one in dataset.time, or set dataset.time: false to split at random."
        )
    if axes:
        time = max(axes, key=lambda typed: len(pd.unique(typed.present)))
        notes.append(
            f"{time.column.name!r} is the time, which orders the rows. "
            "If it is an input like any other, set dataset.time: false."
        )
        return time
    _refuse_unread_time(reader, taken)
    if dates:
        notes.append(
            f"The dates in {listed(typed.column.name for typed in dates)} do not order the "
            "rows. To test on the latest rows, set dataset.time."
        )
    return None


def _refuse_unread_time(reader: ColumnReader, taken: set[str | None]) -> None:
    """Stop at a column that is named as the time and has years, but in an unknown spelling."""
    for name, cells in reader.frame.items():
        if name in taken or name in reader.categorical or not is_time_name(str(name)):
            continue
        text = sample_cells(cells[~is_blank(cells)]).astype("string")
        if reader.config.horizon and text.str.match(_YEAR).all() and text.is_monotonic_increasing:
            continue  # such as 2021-W05, oldest first, which is how a forecast reads the file
        dated = text.str.contains(_YEAR).all() and text.nunique() > len(text) / 2
        if dated and reader(str(name)).column.kind in ("category", "text"):
            raise InputError(
                f"{name!r} is named as the time, but {listed(text[:1])} is no known way to "
                "write a date. Set dataset.date_format, such as '%H:%M %d/%m/%Y'. To use no "
                "time, set dataset.time: false; a forecast then needs the oldest row first."
            )
