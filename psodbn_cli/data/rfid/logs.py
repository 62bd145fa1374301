"""A read log as a wide table: a row for each tag, or for each of its stays or time windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import NO_NUMBER, cell_error, parse_labels, sample_cells
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import fold, listed
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.rfid.headings import Headings, date_among, ticks_per_second
from psodbn_cli.data.rfid.signals import Hearing, read_signals
from psodbn_cli.data.rfid.stays import number_stays
from psodbn_cli.errors import InputError

TAG, WINDOW, STAY_START, STAY_END = "tag", "window_start", "stay_start", "stay_end"


class UnreadableTimeError(InputError):
    """A log's times cannot divide it into stays."""


def aggregate(
    parser: CellParser,
    names: Headings,
    hearing: Hearing,
    window: float | None,
    kept: Sequence[str],
    by_stay: bool = False,
) -> pd.DataFrame:
    """Return each reader's mean signal, in the order of the first reads and indexed by their rows.

    Reads that differ in a `kept` column, such as those of a tag that was moved, stay apart. So
    do those of different windows or else, with `by_stay`, of different stays.
    """
    frame = parser.frame
    if names.tag is None and not kept:
        raise InputError(
            "the read log has no column of tag IDs. Call it tag, or name it in dataset.tag. "
            f"There are: {listed(frame.columns)}."
        )
    signals = hearing(read_signals(frame[names.rssi], parser))
    readers = _readers(frame, names, ~np.isnan(signals))
    keys = pd.DataFrame(index=frame.index)
    if names.tag:
        keys[TAG] = tag_ids(frame[names.tag])
        if (blank := keys[TAG].isna().to_numpy()).any():
            raise cell_error(frame[names.tag], blank, "is no tag ID", "Give every read its tag.")
    if window and names.time:
        keys[WINDOW] = _window_starts(frame[names.time], parser, window)
    elif by_stay and names.time and names.tag and len(frame):
        try:
            seconds = _ordered_seconds(frame[names.time], parser)
        except InputError as error:
            raise UnreadableTimeError(str(error)) from error
        stays = number_stays(pd.factorize(keys[TAG])[0], seconds, readers.codes, signals)
        by_number = pd.Series(seconds).groupby(stays)
        for name, ends in ((STAY_START, by_number.idxmin()), (STAY_END, by_number.idxmax())):
            keys[name] = _written_times(parser, names.time, ends).take(stays).array
    for name in kept:
        keys[name] = _spread_over_tags(frame[name], parser, keys.get(TAG))
    if clash := [name for name in readers.categories if fold(name) in map(fold, keys.columns)]:
        raise InputError(f"a reader cannot be called {listed(clash)}, as a column is. Rename it.")

    by_column = keys.reset_index(drop=True).groupby(list(keys), sort=False, dropna=False)
    rows = by_column.ngroup().to_numpy()
    first, width = np.unique(rows, return_index=True)[1], len(readers.categories)
    check_size(len(first), width)
    heard = ~np.isnan(signals)
    cells, size = (rows * width + readers.codes)[heard], len(first) * width
    sums, counts = np.bincount(cells, signals[heard], size), np.bincount(cells, None, size)
    means = np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0).round(9)
    wide = pd.DataFrame(means.reshape(len(first), width), frame.index[first], readers.categories)
    return pd.concat([keys.iloc[first], wide], axis=1)


def tag_ids(cells: pd.Series) -> pd.Series:
    """Return IDs as text. A tag keeps its first spelling, as hexadecimal has no letter case."""
    codes, labels = parse_labels(cells)
    ids = pd.Series(np.array([*labels, None], object)[np.nan_to_num(codes, nan=-1).astype(int)])
    return ids.groupby(ids.str.casefold(), dropna=False).transform("first").set_axis(cells.index)


def leading_ids(frame: pd.DataFrame, names: Headings) -> str | None:
    """Return the first column, if it holds IDs by the look of them: letters, or leading zeros."""
    name, cells = str(frame.columns[0]), sample_cells(frame.iloc[:, 0])
    if name in (names.time, names.rssi, *names.reader) or cells.dtype.kind != "O":
        return None
    text = cells.astype("string[pyarrow]").fillna("").str.strip().str.lower()
    ids = text.str.match(r"0\d|(\w[\w:. /-]*)?[a-z一-鿿]") & ~text.isin(NO_NUMBER)
    ids &= ~text.str.fullmatch(r"[\d.,]+e[+-]\d+")  # a number, such as 1.0e+02
    return name if ids.sum() > len(ids) / 2 else None


def _readers(frame: pd.DataFrame, names: Headings, heard: np.ndarray) -> pd.Categorical:
    parts = []
    for name in names.reader:
        parts.append(tag_ids(frame[name]))
        if (blank := parts[-1].isna().to_numpy() & heard).any():
            raise cell_error(frame[name], blank, "names no reader", "Give every read its reader.")
    return pd.Categorical(parts[0].str.cat(parts[1:], sep="/") if parts[1:] else parts[0])


def _spread_over_tags(cells: pd.Series, parser: CellParser, tags: pd.Series | None) -> pd.Series:
    """Read a column, and copy a value beside only some of a tag's reads to all of them."""
    numbers, bad = parser.numbers(cells)
    values = tag_ids(cells) if bad.any() else pd.Series(numbers, cells.index)
    if tags is None or not values.hasnans:
        return values
    by_tag = values.groupby(tags.to_numpy())
    return values.where(by_tag.transform("nunique") != 1, by_tag.transform("first"))


def _window_starts(cells: pd.Series, parser: CellParser, window: float) -> np.ndarray:
    """Return each read's window start: a multiple of its length, wherever the file begins."""
    (seconds, dated), length = read_seconds(cells, parser), round(window * 1000)
    milliseconds = np.round(seconds * 1000) // length * length
    return milliseconds.astype("datetime64[ms]") if dated else milliseconds / 1000


def _ordered_seconds(cells: pd.Series, parser: CellParser) -> np.ndarray:
    """Return the reads' times. Day and month may be unclear, if the reads' order is not."""
    try:
        return read_seconds(cells, parser)[0]
    except InputError:
        readings = (replace(parser.conventions, day_first=first) for first in (True, False))
        one, other = (read_seconds(cells, CellParser(parser.frame, way))[0] for way in readings)
        if (np.diff(other[one.argsort()]) < 0).any():
            raise
        return one


def _written_times(parser: CellParser, time: str, rows: pd.Series) -> pd.Series:
    """Return these rows' times as the log has them, after their dates if those stand apart."""
    frame = parser.frame
    times, date = frame[time].iloc[rows], date_among([name for name in frame if name != time])
    if date and parser.hours(times) is not None:
        return frame[date].iloc[rows].astype(str) + " " + times.astype(str)
    return times


def read_seconds(cells: pd.Series, parser: CellParser) -> tuple[np.ndarray, bool]:
    """Return a column's times in seconds, and whether they count from 1970."""
    hours = parser.hours(cells)
    dated = hours is None and parser.holds_dates(cells)
    if hours is not None:
        seconds = (hours * 3600).round(6)
        date = date_among([name for name in parser.frame if name != cells.name])
        if date and parser.frame[date].nunique() > 1:  # a lone 03/05/2024 need not be understood
            days, dated = np.floor(parser.dates(parser.frame[date])), True
            seconds = seconds + days * 86_400
    elif dated:
        seconds = parser.dates(cells) * 86_400
    else:
        name = str(cells.name)
        seconds = parser.values(cells, "numeric") / ticks_per_second(name)
    if (blank := np.isnan(seconds)).any():
        raise cell_error(cells, blank, "is no time", "Give every read its time.")
    while seconds.max(initial=0) > 1e11:  # Unix time in milli-, micro- or nanoseconds
        seconds = seconds / 1000
    return seconds, bool(dated or seconds.max(initial=0) > 1e9)
