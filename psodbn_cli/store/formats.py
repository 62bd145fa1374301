"""Strict JSON, and CSV in which numbers are exact and text stays text."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from pydantic_core import to_json

if TYPE_CHECKING:
    import pandas as pd

    Table: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]

_BLOCK_CELLS = 500_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some locales' spreadsheets split at semicolons


def json_text(data: Any) -> str:
    """JSON that every parser reads: NaN and infinities become null."""
    return json.dumps(_plain(data), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy arrays and scalars
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value


def write_csv(file: BinaryIO, tables: Iterable[Table], *, for_excel: bool = True) -> None:
    """Write tables of the same columns one below the other, under one header.

    A value that is missing or not finite is an empty cell.
    Excel reads UTF-8 only after a byte-order mark. `for_excel` adds one if the start of the table
    needs it, so that plain ASCII output stays plain.
    """
    started = False
    for table in tables:
        for names, columns in _blocks(table):
            text = _lines(columns)
            if not started:
                text = _lines([[_cell(name)] for name in names]) + text
                if for_excel and not text.isascii():
                    text = "\ufeff" + text
                started = True
            file.write(text.encode())


def _blocks(table: Table) -> Iterator[tuple[list[Any], list[list[str]]]]:
    """Column names and formatted columns, a bounded number of rows at a time."""
    if isinstance(table, Sequence):
        names = list(dict.fromkeys(name for row in table for name in row))
        yield names, [[_cell(_plain(row.get(name))) for row in table] for name in names]
        return
    step = max(1, _BLOCK_CELLS // max(1, table.shape[1]))
    for start in range(0, max(1, len(table)), step):
        block = table.iloc[start : start + step]
        yield list(table.columns), [_cells(column) for _, column in block.items()]


def _cells(column: pd.Series) -> list[str]:
    if column.empty:
        return []
    if column.dtype.kind in "fiu":
        # The shortest digits that read back exactly, five times as fast as DataFrame.to_csv.
        numbers = column.to_numpy(object, na_value=None) if column.hasnans else column
        text = to_json(numbers.tolist(), inf_nan_mode="null").decode()
        return text[1:-1].replace("null", "").split(",")
    codes, values = column.factorize()
    cells = [*map(_cell, values.astype(str)), ""]  # a missing value has code -1
    return [cells[code] for code in codes.tolist()]


def _cell(value: Any) -> str:
    text = "" if value is None else str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unescaped(cell: str) -> str:
    """The text that was written, without the quote that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _lines(columns: list[list[str]]) -> str:
    # Readers skip a blank line, so a row of one empty cell is quoted.
    return "".join([(",".join(row) or '""') + "\n" for row in zip(*columns, strict=True)])
