"""The columns that say which series a row belongs to, and when it is."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.cells import cell_error, is_blank
from psodbn_cli.data.names import column_named, find, fold, listed, locate, select
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.roles import Role
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError

REPEATED_DATES = 0.4  # of the rows; with two times a day, half of them repeat a date
_HOUR_NAME = re.compile("hour(ending|ofday)?|hr|he|time|uhrzeit|stunde|时间|时刻|小时")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(Z|[+-]\d\d(?::?\d\d)?)$")


@dataclass(frozen=True)
class SeriesKeys:
    series: str | None = None  # the column that tells several series apart
    time_of_day: str | None = None  # the column whose hours are added to the dates
    utc_offset: float | None = None  # in hours, of the latest time, if the times have a zone

    @property
    def names(self) -> list[str]:
        return [name for name in (self.series, self.time_of_day) if name]

    def roles(self, roles: tuple[Role, ...], series: int) -> tuple[Role, ...]:
        """Return the columns' roles, with those of these columns filled in."""
        keys = {
            self.series: Role(str(self.series), "series", "category", f"{series:,} series"),
            self.time_of_day: Role(str(self.time_of_day), "time", "numeric", "the time of day"),
        }
        return tuple(keys.get(role.name, role) for role in roles)

    def series_cells(self, frame: pd.DataFrame) -> pd.Series:
        if (cells := column_named(frame, str(self.series))) is None:
            raise InputError(
                f"the table has no column {self.series!r}, which tells the series apart. "
                f"Its columns are {listed(frame.columns)}."
            )
        return cells

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the name of each row's series, which is empty if there is only one."""
        if self.series is None:
            return np.full(len(frame), "", object)
        cells = self.series_cells(frame)
        labels = cells.astype("string[pyarrow]").str.strip().fillna("").to_numpy(object)
        if (blank := labels == "").any():
            raise cell_error(cells, blank, "names no series", "Fill it in, or remove the row.")
        return labels

    def times(self, frame: pd.DataFrame, schema: Schema, dates: np.ndarray) -> np.ndarray:
        """Return the time column's values with the time of day."""
        if self.time_of_day is None:
            return dates
        return dates + schema.values(frame, [Column(self.time_of_day, "numeric")])[:, 0] / 24


def find_keys(parser: CellParser, config: DatasetConfig) -> SeriesKeys:
    """Return the named series column, and the time of day of dates that repeat without it."""
    names = list(parser.frame.columns)
    series = find(config.series, names, "dataset.series") if config.series else None
    if not config.horizon:
        return SeriesKeys()
    if series and locate([series], [*config.target, config.time or ""]):
        raise InputError("dataset.series cannot also be a target or dataset.time.")
    taken = {series, *select([*config.target, *config.ignore], names, "dataset")}
    free = [name for name in names if name not in taken]
    hours = [name for name in free if _holds_times_of_day(parser, parser.frame[name])]
    if not hours or config.time is False:
        return SeriesKeys(series)
    dates = [find(config.time, names, "dataset.time")] if config.time else free
    dates = [name for name in dates if parser.holds_dates(parser.frame[name])]
    repeats = [parser.frame.duplicated([name, series or name]).mean() for name in dates]
    return SeriesKeys(series, hours[0] if min(repeats, default=0) > REPEATED_DATES else None)


def time_zone(frame: pd.DataFrame, time: Column, times: np.ndarray) -> tzinfo | None:
    """Return the zone of the time column, or the offset that its latest time is written with."""
    cells = frame.iloc[:, locate([time.name], frame.columns)[time.name]]
    if cells.dtype.kind == "M":
        return cells.dt.tz
    written = _OFFSET.search(str(cells.iloc[np.nan_to_num(times, nan=-np.inf).argmax()]).strip())
    return pd.Timestamp(f"2000-01-01T00:00{written[1]}").tz if written else None


def utc_offset(zone: tzinfo | None) -> float | None:
    """Return the hours by which a zone is ahead of UTC in January."""
    offset = zone.utcoffset(datetime(2000, 1, 1)) if zone else None
    return None if offset is None else offset.total_seconds() / 3600


def _holds_times_of_day(parser: CellParser, cells: pd.Series) -> bool:
    hours = parser.hours(cells)
    if hours is None and _HOUR_NAME.fullmatch(fold(cells.name)):
        hours = parser.numbers(cells)[0]
    return hours is not None and bool(((hours >= 0) & (hours <= 24))[~is_blank(cells)].all())
