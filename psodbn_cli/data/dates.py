"""Dates as people write them, turned into days since 1970."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from psodbn_cli.data.cells import (
    NO_NUMBER,
    as_text,
    cell_error,
    end_numbers,
    parse_numbers,
    sample_cells,
)
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.names import fold
from psodbn_cli.errors import InputError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:[ t,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?| \d\d \d\d|[-/](?:0?[1-9]|1[0-2])|[01]\d[0-3]\d)"
_YEAR_LAST = r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d|\d\d \d\d \d{4}"
_NAMED = (
    rf"(?:[a-z]+,? )?(?:\d\d?\.?[- /]?{_MONTH}[- /,]*(?:\d\d){{1,2}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|{_MONTH}[- ]\d{{4}})"
)
_HOUR = r"[12]\d{3}-\d\d-\d\d[ t]\d\d"  # ISO 8601 allows one without minutes
DATE = rf"(?:(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_CLOCK}|{_HOUR})"

_DATE_NAME = re.compile(r"(?<![a-z])date|日期|datum|fecha", re.IGNORECASE)
_TIME_NAME = re.compile(
    "(date|time|stamp|datum|fecha|zeit|日期|时间|[/&-])+(utc|gmt|m?s)?"
    "|[dt]s|day|week|month|quarter|period"
)
_YEAR_NAME = re.compile("year|yr|年[份度]?")
_UNIX_NAME = re.compile("time|date|epoch|unix|zeit|时间|^ts?$|_at$", re.IGNORECASE)
_RESPELLINGS = {  # rarer spellings, and what DATE knows them as
    r"^(\d{4})_(\d\d)_(\d\d)\b": r"\1-\2-\3",
    r"^(\d{8})[ t_](\d\d)([0-5]\d)([0-5]\d)z?$": r"\1 \2:\3:\4",
    r"^(\S{8,10} \d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"^([12]\d{3})m(0[1-9]|1[0-2])$": r"\1-\2",
    **{rf"^([12]\d{{3}})[- ]?q{n + 1}$": rf"\1-{3 * n + 1:02}" for n in range(4)},
}
_YEARS = np.array(["1000", "3000"], "datetime64[D]").astype(float)  # those that DATE matches
_EXCEL_1970 = 25569  # Excel counts days from 1899-12-30


def is_time_name(name: str) -> bool:
    """Tell whether a whole name is that of a time axis: `Date/Time` is, `date_of_birth` is not."""
    name = re.sub(r" ?[(（\[].*", "", name)
    return name == "t" or _TIME_NAME.fullmatch(fold(name)) is not None  # T is a temperature


def is_year_name(name: str) -> bool:
    """Tell whether a whole name is the word for a year: `Year` is, `year_built` is not."""
    return _YEAR_NAME.fullmatch(fold(name)) is not None


def unix_ticks(values: np.ndarray) -> int | None:
    """Return the ticks in a second if all values are Unix times of 1985 to 2065, or else None."""
    low, high = values.min(), values.max()
    return next((n for n in (1, 10**3, 10**6, 10**9) if 5e8 * n < low and high < 3e9 * n), None)


def holds_unix_times(cells: pd.Series) -> bool:
    """Tell whether a column is named for a time and holds Unix times or 202105271830[00]."""
    if not _UNIX_NAME.search(str(cells.name)) or (ends := end_numbers(cells)) is None:
        return False
    years = (ends / digits for digits in (1e8, 1e10))
    return bool(unix_ticks(ends)) or any(((year > 1900) & (year < 2100)).all() for year in years)


def as_datetimes(days: np.ndarray) -> np.ndarray:
    """Turn days since 1970 into datetime64, to the millisecond."""
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def _days(moments: pd.Series) -> np.ndarray:
    naive = pd.to_datetime(moments, utc=True).dt.tz_localize(None)
    return _since_1970(naive.to_numpy("datetime64[ms]"))


def _since_1970(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _spellings(cells: pd.Series) -> pd.Series:
    """Return the cells as lower-case text, with rare spellings rewritten as `DATE` knows them."""
    text = cells.astype("string[pyarrow]").fillna("")
    if not pc.all(pc.string_is_ascii(as_text(text))).as_py():
        text = text.str.normalize("NFKC").str.strip().str.replace(r"[日일]|[月월]$", "", regex=True)
        text = text.str.replace(" ?[年月년월] ?", "-", regex=True)
    text = text.str.strip().str.lower().str.removesuffix(".0")
    if sample_cells(text).str.count("|".join(_RESPELLINGS)).any():
        for rare, usual in _RESPELLINGS.items():
            text = text.str.replace(rare, usual, regex=True)
    return text


def _iso_days(cells: pd.Series) -> np.ndarray | None:
    """Read a column of nothing but ISO dates and empty cells quickly, or return None."""
    text = as_text(cells)
    text = pc.if_else(pc.equal(text, ""), None, text)
    with suppress(pa.ArrowInvalid):
        pc.cast(text[:100], pa.timestamp("ms"))  # a cast that fails in every cell is slow
        days = _since_1970(pc.cast(text, pa.timestamp("ms")).to_numpy())
        return None if ((days < _YEARS[0]) | (days >= _YEARS[1])).any() else days
    return None


def _compact(values: np.ndarray) -> np.ndarray:
    """Mask the numbers that could be dates written as 20130527."""
    return (values > 18e6) & (values < 22e6) & (values == values.round())


def _serials(values: np.ndarray) -> np.ndarray:
    """Mask the numbers that are Excel's day counts for the years 1954 to 2064."""
    return (values > 20_000) & (values < 60_000)


def looks_like_dates(cells: pd.Series, date_format: str | None = None) -> bool:
    """Tell whether most of a column is dates. Bare numbers count only if all of them fit."""
    if cells.dtype.kind == "M":
        return True
    named, ends = _DATE_NAME.search(str(cells.name)), end_numbers(cells)
    if ends is not None and not named and not _compact(ends).any():
        return False
    cells = sample_cells(cells)
    values, bad = parse_numbers(cells)
    numbers = values[~np.isnan(values)]
    if len(numbers) > bad.sum():
        if named:
            if _serials(numbers).all():
                return True
            if date_format and _as_formatted(cells, date_format).notna().mean() > 0.5:
                return True
        if not _compact(numbers).all():
            return False
        return bool(_formatted(pd.Series(numbers.astype(int).astype(str)), "%Y%m%d").notna().all())
    text = _spellings(cells[bad])
    dates = text.str.fullmatch(DATE)
    if date_format:
        dates |= _as_formatted(cells[bad], date_format).notna()
    return bool(dates.sum() > len(text) / 2)


def _as_formatted(cells: pd.Series, date_format: str) -> pd.Series:
    """Read the cells, just as they are written, in the user's format."""
    return _formatted(cells.astype(str).str.strip().str.removesuffix(".0"), date_format)


def _formatted(text: pd.Series, date_format: str) -> pd.Series:
    try:
        return pd.to_datetime(text.str.upper(), format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"dataset.date_format: {error}. An example is '%d/%m/%Y'.") from None


def day_comes_first(cells: pd.Series) -> bool | None:
    """Tell whether a column has the day before the month, or return None if it does not show."""
    if cells.dtype.kind == "M" or _iso_days(cells) is not None:
        return None
    text = _spellings(cells.drop_duplicates())
    text = text[text.str.fullmatch(rf"(?:{_YEAR_LAST}){_CLOCK}")]
    days = text.str.match(r"(?:1[3-9]|[23]\d)\D|\d+\.").sum()  # nobody writes month.day.year
    months = text.str.match(r"\d+[-/ ](?:1[3-9]|[23]\d)").sum()
    return bool(days > months) if days or months else None


def parse_dates(
    cells: pd.Series,
    date_format: str | None = None,
    day_first: bool | None = None,
    missing: Collection[str] = (),
) -> np.ndarray:
    """Return days since 1970, NaN where missing.

    `day_first` settles what the column leaves open.
    """
    if cells.dtype.kind == "M":
        return _days(cells)
    if not (date_format or missing) and (iso := _iso_days(cells)) is not None:
        return iso
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = _spellings(pd.Series(distinct))
    blank = text.isin([*NO_NUMBER, *(word.lower() for word in missing)]).to_numpy()
    days = np.full(len(text), np.nan)
    if date_format:
        days = _days(_as_formatted(pd.Series(distinct), date_format))

    year_last = text.str.fullmatch(rf"(?:{_YEAR_LAST}){_CLOCK}").to_numpy(bool) & np.isnan(days)
    if len(as_written := text[year_last]):
        shown = day_comes_first(as_written)
        if (order := day_first if shown is None else shown) is None:
            fix = "Set dataset.date_format to '%d/%m/%Y' or '%m/%d/%Y', or write the year first."
            raise cell_error(cells, year_last[codes], "may have the day or the month first", fix)
        text[year_last] = _year_first(as_written, order)

    written = text.str.fullmatch(DATE).to_numpy(bool) & np.isnan(days)
    days[written] = _days(_formatted(text[written], "ISO8601"))
    # Month names and AM/PM need the slow parser, which would also swap a day and a month.
    wordy = written & np.isnan(days) & text.str.contains("[a-z]{2}").to_numpy(bool)
    days[wordy] = _days(_formatted(text[wordy], "mixed"))
    if (np.isnan(days) & ~blank).any():
        numbers, _ = parse_numbers(text)
        days = np.where(np.isnan(days) & _serials(numbers), numbers - _EXCEL_1970, days)

    if day_first is None and _ordered_if_year_first(as_written, days[year_last]):
        fix = "Set dataset.date_format, such as '%y/%m/%d' or '%d/%m/%y', or write all of the year."
        raise cell_error(cells, year_last[codes], "may have the year first or last", fix)
    if (bad := np.isnan(days) & ~blank).any():
        fix = "Correct it, or set dataset.date_format, such as '%d/%m/%Y'."
        raise cell_error(cells, bad[codes], "is not a date", fix)
    return np.where(blank, np.nan, days)[codes]


def _ordered_if_year_first(text: pd.Series, days: np.ndarray) -> bool:
    """Tell whether dates such as 21/05/27 are in order as May 2021, but not as these `days`."""
    if len(text) < MIN_ROWS:  # a few may be in order by chance
        return False
    parts = sample_cells(text).str.replace(r"^(\d\d)\D(\d+)\D(\d\d?)\b.*", r"\1-\2-\3", regex=True)
    others = _days(_formatted(parts, "%y-%m-%d"))
    return bool(direction(others)) and not direction(np.floor(days))


def direction(times: np.ndarray) -> int:
    """Return 1 if the times run forward, -1 if they run backward, and otherwise 0."""
    steps = np.diff(times)
    return int((steps >= 0).all()) - int((steps <= 0).all())


def _year_first(text: pd.Series, day_first: bool) -> pd.Series:
    """Rewrite dates that end in the year as ISO dates."""
    start = r"^(\d+\D\d+\D)"
    text = text.str.replace(start + r"([0-5]\d|6[0-8])\b", r"\1c20\2", regex=True)  # as %y does
    text = text.str.replace(start + r"(\d\d)\b", r"\1c19\2", regex=True)
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return text.str.replace(r"^(\d+)\D(\d+)\Dc?(\d{4}),?", order, regex=True)
