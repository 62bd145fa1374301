"""Finding a table's header and first data row, below any titles and above any units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from psodbn_cli.data.cells import NO_NUMBER
from psodbn_cli.data.dates import DATE
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import fold, listed, tidy
from psodbn_cli.data.table import distinct_names
from psodbn_cli.errors import InputError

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
    gaps: tuple[int, ...] = ()  # a 0 for each row of units, as `Table.gaps` counts skipped rows


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, in any spelling."""
    return len(cell) < 60 and _VALUE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell holds text that is no number, date or mark for a missing value."""
    return cell.strip().lower() not in NO_NUMBER and not is_value(cell)


def count_filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """Return the commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if count_filled(row))
    width = max(widths, key=lambda cells: (widths[cells], cells), default=0)
    return width, widths[width] / max(1, widths.total())


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    """Find the header and the first data row among the first rows of a file."""
    header = options.header
    at = [index for index, row in enumerate(head) if count_filled(row)]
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
            f"Skipped {top} line(s) above the table, from {quoted(rows[0])}. "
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

    values, words = count_kinds(rows[top], numeric)
    if header is None and values > words:
        notes.append(
            f"The first row, {quoted(rows[top])}, is read as the header. "
            "If it holds data, set dataset.header to false."
        )
    units = options.unit_rows
    if units is None:
        units = top + 1 < len(rows) and _is_units(rows[top + 1], numeric)
    last = min(top + units, len(rows) - 1)
    if last > top:
        notes.append(
            f"Skipped the units under the header: {quoted(rows[top + 1])}. "
            "If that is wrong, set dataset.unit_rows."
        )
    names, repeated = _names(rows[top], rows[last + 1 :], width)
    if repeated:
        notes.append(f"The header repeats {listed(repeated)}; the later columns end in _2, _3, …")
    return Layout(names, at[last] + 1, True, tuple(notes), numeric, (0,) * (last - top))


def quoted(row: Row) -> str:
    """Return the start of a row in quotes, for a message."""
    return listed([" ".join(row).strip()])


def _numeric_columns(body: Sequence[Row], width: int) -> list[int]:
    columns = ([row[index] for row in body if index < len(row)] for index in range(width))
    return [
        index
        for index, cells in enumerate(columns)
        if (values := sum(map(is_value, cells))) > len(cells) / 2
        or values > sum(map(is_word, cells))
    ]


def count_kinds(row: Row, numeric: Sequence[int]) -> tuple[int, int]:
    """Count the values and the words that a row has in the numeric columns."""
    cells = [row[index] for index in numeric if index < len(row)]
    return sum(map(is_value, cells)), sum(map(is_word, cells))


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    """Tell whether the row under a header has units, such as mm, (kg) or -, and no number."""
    values, words = count_kinds(row, numeric)
    plain = sum(not re.fullmatch(r"[(\[].*[)\]]|-?", cell.strip()) for cell in row)
    dashes = any(cell.strip() == "-" for cell in row)
    return not values and (words > 1 or not plain or (dashes and plain == words))


def _first_row(
    rows: Sequence[Row], width: int, numeric: Sequence[int], expected: Collection[str]
) -> tuple[int, bool]:
    """Return the row that starts the table, and whether it is a header."""
    fullest = min(width, max(map(count_filled, rows)))
    if not numeric:
        top = next(index for index, row in enumerate(rows) if count_filled(row) > fullest / 2)
        return top, not _labels_recur(rows[top], rows[top + 1 :])

    def is_data(row: Row) -> bool:
        values, words = count_kinds(row, numeric)
        # A title or a "key, value" line has one or two cells.
        return values > words and count_filled(row) >= min(3, fullest) and row[0][:1] != "#"

    def merit(row: Row) -> tuple[bool, bool, int]:
        # Titles, units and a row that groups columns have fewer different words than the names.
        words = {cell.strip() for cell in row if is_word(cell)}
        return _has_name(row, expected), count_filled(row[width:]) <= (row[0] == "#"), len(words)

    first = next((index for index, row in enumerate(rows) if is_data(row)), len(rows) - 1)
    titles = [index for index in range(first) if count_kinds(rows[index], numeric)[1]]
    # An index column has no name.
    enough = max(fullest / 2, min(2, fullest))
    headers = [i for i in titles if count_filled(rows[i]) + (not rows[i][0].strip()) >= enough]
    if headers:
        return max(headers, key=lambda index: merit(rows[index])), True
    if _has_name(rows[first], expected) or _names_are_numbers(
        rows[first], rows[first + 1 : first + 6], numeric
    ):
        return first, True
    while first and count_kinds(rows[first - 1], numeric) > (0, 0) and first - 1 not in titles:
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
    return (
        bool(below)
        and _is_sequence(row, numeric)
        and not any(_is_sequence(r, numeric) for r in below)
    )


def _is_sequence(row: Row, numeric: Sequence[int]) -> bool:
    """Tell whether a row counts from 0 or through years, or is long and only rises or falls."""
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
