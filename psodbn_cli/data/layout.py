"""How a table was written: its separator, its header below any titles, and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from psodbn_cli.data.cells import NO_NUMBER, as_text, is_numeric, may_hold, sample
from psodbn_cli.data.dates import DATE
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import fold, listed, tidy
from psodbn_cli.data.table import distinct_names
from psodbn_cli.errors import InputError

SPACES = " "  # the separator of columns that are aligned with spaces or tabs
HEAD_ROWS = 200  # the header is looked for in these
Row = Sequence[str]

_VALUE = re.compile(rf"\W*\d[\d\W]*(e[+-]?\d+)?|[+-]?inf(inity)?|{DATE}", re.IGNORECASE)


@dataclass(frozen=True)
class ReadOptions:
    """What is known about a file before it is read. What is None is found from the file."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    expected: Collection[str] = ()  # column names, which tell a header of numbers from data
    title_rows: int | None = None
    unit_rows: int | None = None
    footer_rows: int | None = None
    likely_sheet: str | None = None  # the training file's
    likely_encoding: str | None = None


@dataclass(frozen=True)
class Layout:
    """Where the data start in a grid of cells, and the names of its columns."""

    names: list[str]
    start: int  # the first data row
    has_header: bool
    notes: tuple[str, ...]
    numeric: Sequence[int]  # the positions of the columns that hold numbers or dates
    gaps: tuple[int, ...] = ()  # as in a Table


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, in any spelling."""
    return len(cell) < 60 and _VALUE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in NO_NUMBER and not is_value(cell)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """Return the commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width = max(widths, key=lambda cells: (widths[cells], cells), default=0)
    return width, widths[width] / max(1, widths.total())


def split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a csv reader, whose `line_num` counts the lines taken."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: list[str]) -> str:
    """Return the separator that cuts the most rows into the same number of cells."""
    if _is_one_column_with_decimal_commas(lines):
        return ";"
    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)]
    grids = {mark: list(split_lines(lines, mark)) for mark in (*marks, SPACES)}
    shapes = {mark: usual_width(rows) for mark, rows in grids.items()}
    shares = {mark: share for mark, (width, share) in shapes.items() if width > 1}
    spaces = shares.pop(SPACES, 0)
    if not shares:
        return SPACES if spaces > 0.6 else ","
    best = max(shares, key=shares.__getitem__)
    # Aligned columns with decimal commas also fall into equal numbers of pieces at the commas.
    last: list[str] = next((row for row in reversed(grids[SPACES]) if row), [])
    numbers = all(is_value(cell) and cell[-1] != best and cell.count(best) < 2 for cell in last)
    return SPACES if best == "," and spaces >= shares[best] and numbers else best


def _is_one_column_with_decimal_commas(lines: list[str]) -> bool:
    """Tell whether lines such as 50,12 are one number each, and not two whole ones.

    A single name above them shows that, and so do lines such as 50 or 50,07.
    """
    cells = [line.strip() for line in lines if line.strip() and line[0] != "#"]
    named = bool(cells) and "," not in cells[0] and is_word(cells[0])
    numbers = cells[named:]
    if not all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in numbers):
        return False
    pairs = [re.search(r",(0$|[1-9])", cell) for cell in numbers[:-1]]  # the last may be cut off
    return any("," in cell for cell in numbers) and (named or not all(pairs))


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    """Find the header and the first data row among the first rows of a file."""
    header = options.header
    at = [index for index, row in enumerate(head) if any(map(str.strip, row))]
    if not at:
        raise InputError("the file is empty.")
    rows = [head[index] for index in at]
    width, _ = usual_width(rows)
    check_size(0, width)
    numeric = _numeric_columns(rows[len(rows) // 2 :][:30], width)
    if options.title_rows is None:
        top, has_header = _first_row(rows, width, numeric, options.expected)
    elif (top := options.title_rows) < len(rows):
        start, has_header = _first_row(rows[top:], width, numeric, options.expected)
        has_header = has_header or start > 0
    else:
        raise InputError("no row is left below the titles. Lower dataset.title_rows.")
    has_header = has_header if header is None else header

    notes = []
    if top:
        notes.append(
            f"Skipped {top} line(s) above the table, from {_shown(rows[0])}. "
            "If that is wrong, set dataset.title_rows."
        )
    if not has_header:
        named = f"columns are column_1 to column_{width}" if width > 1 else "column is column_1"
        notes.append(
            f"The file has no header, so its {named}. "
            "If the first row holds names, set dataset.header to true."
        )
        names = [f"column_{position + 1}" for position in range(width)]
        return Layout(names, at[top], False, tuple(notes), numeric)

    if header is None and (tally := _tally(rows[top], numeric))[0] > tally[1]:
        notes.append(
            f"The first row, {_shown(rows[top])}, is read as the header. "
            "If it holds data, set dataset.header to false."
        )
    units = options.unit_rows
    if units is None:
        units = top + 1 < len(rows) and _is_units(rows[top + 1], numeric)
    last = min(top + units, len(rows) - 1)
    if last > top:
        notes.append(
            f"Skipped the units under the header: {_shown(rows[top + 1])}. "
            "If that is wrong, set dataset.unit_rows."
        )
    names, repeated = _names(rows[top], rows[last + 1 :], width)
    if repeated:
        notes.append(f"The header repeats {listed(repeated)}; the later columns end in _2, _3, …")
    return Layout(names, at[last] + 1, True, tuple(notes), numeric, (0,) * (last - top))


def find_notes_below(
    upward: Iterable[Row], layout: Layout, options: ReadOptions
) -> tuple[int, tuple[str, ...]]:
    """Count the closing rows that are an empty one and then text, such as a legend.

    `upward` gives the rows below the header, last first. Return their number and a note on them.
    """
    count = values = 0
    words: set[str] = set()  # different ones, as rows of data may repeat a code for no value
    notes: tuple[str, ...] = ()
    top: Row = ()
    for position, row in enumerate(upward if options.footer_rows is None else ()):
        if _filled(row):
            more_values, more_words = _tally(row, layout.numeric)
            if more_values > more_words:
                return count, notes
            top, values = row, values + more_values
            words.update(filter(is_word, (row[at] for at in layout.numeric if at < len(row))))
        elif len(words) > values:
            count = position + 1
            notes = (
                f"The table ends at an empty row. Skipped the text below it, from {_shown(top)}. "
                "If that is wrong, set dataset.footer_rows: 0.",
            )
    return 0, ()


def _shown(row: Row) -> str:
    return listed([" ".join(row).strip()])


def _numeric_columns(body: Sequence[Row], width: int) -> list[int]:
    columns = ([row[index] for row in body if index < len(row)] for index in range(width))
    return [
        index
        for index, cells in enumerate(columns)
        if (values := sum(map(is_value, cells))) > len(cells) / 2
        or values > sum(map(is_word, cells))
    ]


def _tally(row: Row, numeric: Sequence[int]) -> tuple[int, int]:
    """Count the values and the words that a row has in the numeric columns."""
    cells = [row[index] for index in numeric if index < len(row)]
    return sum(map(is_value, cells)), sum(map(is_word, cells))


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    values, words = _tally(row, numeric)
    plain = sum(not re.fullmatch(r"[(\[].*[)\]]|-?", cell.strip()) for cell in row)
    dashes = any(cell.strip() == "-" for cell in row)
    return not values and (words > 1 or not plain or (dashes and plain == words))


def _first_row(
    rows: Sequence[Row], width: int, numeric: Sequence[int], expected: Collection[str]
) -> tuple[int, bool]:
    """Return the row that starts the table, and whether it is a header."""
    fullest = min(width, max(map(_filled, rows)))
    if not numeric:
        top = next(index for index, row in enumerate(rows) if _filled(row) > fullest / 2)
        return top, not _labels_recur(rows[top], rows[top + 1 :])

    def is_data(row: Row) -> bool:
        values, words = _tally(row, numeric)
        # A title or a "key, value" line has one or two cells.
        return values > words and _filled(row) >= min(3, fullest) and row[0][:1] != "#"

    def merit(row: Row) -> tuple[bool, bool, int]:
        # Titles, units and a row that groups columns have fewer different words than the names.
        words = {cell.strip() for cell in row if is_word(cell)}
        return _has_name(row, expected), _filled(row[width:]) <= (row[0] == "#"), len(words)

    first = next((index for index, row in enumerate(rows) if is_data(row)), len(rows) - 1)
    titles = [index for index in range(first) if _tally(rows[index], numeric)[1]]
    # An index column has no name.
    enough = max(fullest / 2, min(2, fullest))
    headers = [i for i in titles if _filled(rows[i]) + (not rows[i][0].strip()) >= enough]
    if headers:
        return max(headers, key=lambda index: merit(rows[index])), True
    if _has_name(rows[first], expected) or _names_are_numbers(
        rows[first], rows[first + 1 : first + 6], numeric
    ):
        return first, True
    while first and _tally(rows[first - 1], numeric) > (0, 0) and first - 1 not in titles:
        first -= 1  # data rows with many blanks
    return first, False


def _has_name(row: Row, names: Collection[str]) -> bool:
    return not {fold(cell) for cell in row}.isdisjoint(map(fold, names))


def _labels_recur(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether most cells of a row come again further down their columns, as names do not.

    Sentences never come again, so they have no say.
    """
    others = [other for other in below if other != row and len(other) == len(row)]
    again = [any(other[index] == cell for other in others) for index, cell in enumerate(row)]
    labels = sum(found and is_word(cell) for found, cell in zip(again, row, strict=True))
    return labels > sum(len(cell.split()) < 5 for cell in row) / 2


def _names_are_numbers(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Tell whether a row of mostly numbers names columns: years, wavelengths or 0, 1, 2."""
    cells = [row[index] for index in numeric if index < len(row)]
    if any(is_word(cell) and re.search(r"[^\W\d]", cell) for cell in cells):
        return True
    return bool(below) and _is_scale(row, numeric) and not any(_is_scale(r, numeric) for r in below)


def _is_scale(row: Row, numeric: Sequence[int]) -> bool:
    try:
        values = [float(row[index].replace(",", ".")) for index in numeric]
    except (ValueError, IndexError):
        return False
    steps = {after - before for before, after in pairwise(values)}
    if len(values) >= 12:
        return min(steps) > 0 or max(steps) < 0
    counting = values[0] == 0 and len(values) > 2 and "." not in row[numeric[0]]
    return steps == {1} and (counting or 1900 < values[0] < 2100)


def _names(header: Row, data: Sequence[Row], width: int) -> tuple[list[str], list[str]]:
    """Return distinct names for the columns, and the names that the header repeats."""
    cells = [tidy(cell) for cell in header]
    if cells[0] == "#" and len(cells) > width:  # NumPy writes its header as a comment
        del cells[0]
    cells[0] = cells[0].removeprefix("# ")
    if len(cells) < width and all(row[-1].strip() for row in data if len(row) == width):
        if len(cells) == width - 1 and len({row[0] for row in data}) == len(data) > 2:
            cells.insert(0, "")  # R and pandas leave row names unnamed
        misfit = len(cells) < width
    else:
        misfit = any(cells[width:])
    if misfit:
        raise InputError(
            f"the header has {len(cells)} names but most rows have {width} cells. "
            "Give every row a cell for each column, and quote names that hold the separator."
        )
    return distinct_names([*cells, *[""] * width][:width])


def _count(text: pa.ChunkedArray, regex: str) -> int:
    return pc.sum(pc.match_substring_regex(text, regex)).as_py() or 0


def _thousands(mark: str) -> str:
    """Return a pattern for 1,234 (or 1.234): a fraction in one country, thousands in another."""
    return rf"^[^a-zA-Z\d]*[1-9]\d{{0,2}}[{mark}]\d{{3}}[^a-zA-Z\d]*$"


def decimal_mark(cells: pd.Series) -> str | None:
    """Return the decimal mark that a text column's own cells show, if they show one."""
    if is_numeric(cells) or not may_hold(as_text(cells), ".,"):
        return None
    text, votes = as_text(sample(cells)), {}
    for mark, other in (".,", ",."):
        whole = rf"(\d*|\d{{1,3}}([{other}'’ \xa0\x{{202f}}]\d{{3}})+)"
        fraction = rf"^[^a-zA-Z\d.,]*{whole}[{mark}]\d+([eE][+-]?\d+)?[^a-zA-Z\d]*$"
        millions = rf"^-?[1-9]\d{{0,2}}([{other}]\d{{3}}){{2,}}$"
        votes[mark] = _count(text, f"{fraction}|{millions}") - _count(text, _thousands(mark))
    return max(votes, key=votes.__getitem__) if max(votes.values()) > 0 else None


def shared_decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """Return the decimal mark for cells such as 1,234, going by the rest of their table."""
    shown = None
    for cells in columns:
        shown = decimal_mark(cells) or shown
        if shown == ".":
            break
    return shown


def could_be_thousands(cells: pd.Series, marks: str) -> np.ndarray:
    text = as_text(cells)
    if not may_hold(text, marks):
        return np.zeros(len(cells), dtype=bool)
    matches = pc.match_substring_regex(text, _thousands(marks))
    return matches.fill_null(False).to_numpy()
