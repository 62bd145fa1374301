"""The largest input that is accepted; docs/data.md states the same figures."""

from psodbn_cli.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_BYTES = 4 * 2**30  # of text or of a workbook, once unpacked
MAX_ROW_CHARACTERS = 2**24
MAX_LEVELS = 1000  # categories in a column, or classes
MIN_ROWS = 10


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // columns)


def check_size(rows: int, columns: int, size: int = 0) -> None:
    """Refuse a table that is too large; `size` is its bytes so far."""
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
        (size, MAX_BYTES, "bytes"),
    ):
        if count > limit:
            raise InputError(f"the table is over the limit of {limit:,} {unit}. Use a part of it.")
