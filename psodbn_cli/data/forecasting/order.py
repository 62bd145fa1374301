"""Refusing a table without a time column whose rows are not one series, oldest first."""

from contextlib import suppress

import numpy as np
import pandas as pd

from psodbn_cli.data.dates import holds_unix_times, is_time_name, is_year_name
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.names import listed
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.schema import Schema
from psodbn_cli.errors import InputError

_LEAP = 3  # times the size that 95% of the steps stay under


def require_oldest_first(parser: CellParser) -> None:
    """Refuse a series in the file's order if it has dates or years and none of them rise."""
    rises = {}
    for name, cells in parser.frame.items():
        with suppress(InputError):  # a column that is not used may be written in any way
            if parser.holds_dates(cells):
                times = parser.dates(cells)
            elif is_year_name(name) or holds_unix_times(cells):
                times = parser.numbers(cells)[0]
            elif is_time_name(name):  # it may be a duration or an hour, unless it only ever falls
                times = parser.numbers(cells)[0]
                if (np.diff(times) > 0).any():
                    continue
            else:
                continue
            if (steps := np.diff(times[~np.isnan(times)])).any():
                rises[name] = (steps >= 0).all()
    if rises and not any(rises.values()):
        raise InputError(
            f"the rows are not oldest first, going by {listed(rises)}, so a forecast would see "
            "its own future. Sort the file, or train with that column as dataset.time."
        )


def refuse_stacked(x: np.ndarray, target: np.ndarray, schema: Schema) -> None:
    """Refuse series one below another: each label fills a stretch, and the target leaps between."""
    steps = np.abs(np.diff(pd.Series(target).ffill()))
    for column, labels in zip(schema.inputs, x.T, strict=True):
        if column.kind != "category":
            continue
        ends = np.flatnonzero(np.diff(labels) != 0)
        lengths = np.diff([-1, *ends, len(labels) - 1])
        if len(lengths) != len(column.levels) or lengths.min() < MIN_ROWS or not len(ends):
            continue
        within = np.delete(steps, ends)
        usual = np.quantile(within[within > 0], 0.95) if (within > 0).any() else 0
        # One leap may be a change of regime, unless it halves the table.
        if np.median(steps[ends]) > _LEAP * usual and (len(ends) > 1 or lengths[0] == lengths[1]):
            raise InputError(
                f"The rows are {len(lengths):,} series one below another, going by "
                f"{column.name!r}. To learn them together, name it in dataset.series; or, if they "
                "are one series, list it in dataset.ignore."
            )
