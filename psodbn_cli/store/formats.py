"""Strict JSON, and CSV in which numbers are exact and text stays text."""

from __future__ import annotations

import codecs
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from pydantic_core import to_json

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    Table: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]

_BLOCK_CELLS = 500_000
_TEXT = "large_string"  # Arrow's plain strings end at 2 GB a block
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some locales' spreadsheets split at semicolons
_SURELY_PLAIN = r'^(-?\d+(\.\d+)?|\w[^",;\t\r\n]*)$'  # most cells, which `_cell` would leave alone
_EMPTY_ROW = '""'  # readers skip a blank line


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
        for names, lines in _blocks(table):
            if not started:
                header = _line(names).encode()
                needs_mark = for_excel and not (header.isascii() and lines.isascii())
                file.write(codecs.BOM_UTF8 * needs_mark + header)
                started = True
            file.write(lines)


def unescaped(cell: str) -> str:
    """The text that was written, without the quote that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _blocks(table: Table) -> Iterator[tuple[list[Any], bytes]]:
    """Column names and finished lines, a bounded number of rows at a time."""
    if isinstance(table, Sequence):
        names = list(dict.fromkeys(name for row in table for name in row))
        yield names, "".join(_line(_plain(row.get(n)) for n in names) for row in table).encode()
        return
    step = max(1, _BLOCK_CELLS // max(1, table.shape[1]))
    for start in range(0, max(1, len(table)), step):
        block = table.iloc[start : start + step]
        yield list(table.columns), b"" if block.empty else _frame_lines(block)


def _frame_lines(frame: pd.DataFrame) -> bytes:
    """Joined by Arrow, which makes no Python object for a cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    comma, newline, empty_row = pa.array([",", "\n", _EMPTY_ROW], _TEXT)
    lines = pc.binary_join_element_wise(*(_cells(column) for _, column in frame.items()), comma)
    lines = pc.if_else(pc.equal(lines, ""), empty_row, lines)
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), newline)
    return whole[0].as_buffer().to_pybytes() + b"\n"


def _cells(column: pd.Series) -> pa.Array:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    if column.dtype.kind in "fiu":
        # The shortest digits that read back exactly, in half the time of Arrow's own cast.
        nullable = not isinstance(column.dtype, np.dtype)
        numbers = column.to_numpy(object, na_value=None) if nullable else column
        text = to_json(numbers.tolist(), inf_nan_mode="null")[1:-1].replace(b"null", b"")
        return pc.split_pattern(pa.array([text], _TEXT), ",").flatten()
    if isinstance(column.dtype, np.dtypes.DateTime64DType):  # as pandas writes them, but sooner
        times = pa.array(column)
        for unit, coarse in (("day", pa.date32()), ("second", pa.timestamp("s"))):
            if pc.floor_temporal(times, unit=unit).equals(times):
                return times.cast(coarse).cast(_TEXT).fill_null("")
    codes, values = column.factorize()
    texts = pa.array(values.astype(str).tolist(), _TEXT)
    odd = pc.invert(pc.match_substring_regex(texts, _SURELY_PLAIN))
    escaped = pa.array(map(_cell, texts.filter(odd).to_pylist()), _TEXT)
    cells = pc.replace_with_mask(texts, odd, escaped)
    return cells.take(pa.array(codes, mask=codes < 0)).fill_null("")


def _line(values: Iterable[Any]) -> str:
    return (",".join(map(_cell, values)) or _EMPTY_ROW) + "\n"


def _cell(value: Any) -> str:
    text = "" if value is None else str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
