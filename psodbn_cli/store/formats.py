"""Strict JSON, and CSV in which numbers are exact and text stays text."""

from __future__ import annotations

import codecs
import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    Table: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]

_BLOCK_CELLS = 500_000
_BLOCK_ROWS = 1000  # at least, as a block has a cost for each column
_TEXT = "large_string"  # Arrow's plain strings end at 2 GB a block
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")
_NEEDS_QUOTES = r'[",;\t\r\n]'  # some locales' spreadsheets split at semicolons


def json_text(data: Any) -> str:
    """Return JSON that every parser reads: NaN and infinities become null."""
    text = json.dumps(_plain(data), indent=2, ensure_ascii=False, allow_nan=False)
    return utf8(text).decode() + "\n"


def utf8(text: str) -> bytes:
    """Encode text. A byte of a file name that is not UTF-8 becomes an escape that JSON reads."""
    return text.encode(errors="backslashreplace")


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
                header = _row_lines([names])
                needs_mark = for_excel and not (header.isascii() and lines.isascii())
                file.write(codecs.BOM_UTF8 * needs_mark + header)
                started = True
            file.write(lines)


def unescaped(cell: str) -> str:
    """Return the text that was written, without the quote that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _blocks(table: Table) -> Iterator[tuple[list[Any], bytes]]:
    """Yield the column names and finished lines, a bounded number of rows at a time."""
    if isinstance(table, Sequence):
        names = list(dict.fromkeys(name for row in table for name in row))
        yield names, _row_lines([_plain(row.get(name)) for name in names] for row in table)
        return
    step = max(_BLOCK_ROWS, _BLOCK_CELLS // max(1, table.shape[1]))
    for start in range(0, max(1, len(table)), step):
        block = table.iloc[start : start + step]
        yield list(table.columns), b"" if block.empty else _frame_lines(block)


def _row_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    """Write short tables with the standard library, which spares `status` importing Arrow."""
    lines = io.StringIO()
    for row in rows:
        cells = [_escaped(cell) if isinstance(cell, str) else cell for cell in row]
        quoted = any(isinstance(cell, str) and re.search(_NEEDS_QUOTES, cell) for cell in cells)
        quoting: Any = csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL
        csv.writer(lines, lineterminator="\n", quoting=quoting).writerow(cells)
    return utf8(lines.getvalue())


def _frame_lines(frame: pd.DataFrame) -> bytes:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    columns = [_arrow_column(column) for _, column in frame.items()]
    quoted = any(
        pc.any(pc.match_substring_regex(column.dictionary, _NEEDS_QUOTES)).as_py()
        for column in columns
        if pa.types.is_dictionary(column.type)
    )
    if len(columns) == 1:  # readers skip a blank line, but not `""`
        columns = [columns[0].cast(_TEXT).fill_null("")]
        quoted |= pc.any(pc.equal(columns[0], "")).as_py()
    # Arrow quotes all text or none.
    quoting = "needed" if quoted else "none"
    style = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.table(columns, [""] * len(columns)), lines := io.BytesIO(), style)
    return lines.getvalue()


def _arrow_column(column: pd.Series) -> pa.Array:
    """Return a column as it is to be written. Text is dictionary-encoded and escaped."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    if column.dtype.kind == "f":
        numbers = column.to_numpy(float, na_value=np.nan)
        return pa.array(numbers, mask=~np.isfinite(numbers))
    if column.dtype.kind in "iu":
        return pa.array(column)
    if isinstance(column.dtype, np.dtypes.DateTime64DType):  # only as precise as they are
        times = pa.array(column)
        for unit, coarse in (("day", pa.date32()), ("second", pa.timestamp("s"))):
            if pc.floor_temporal(times, unit=unit).equals(times):
                return times.cast(coarse)
    codes, values = column.factorize()
    texts = pa.array(values.astype(str).tolist(), _TEXT)
    suspect = pc.match_substring_regex(texts, r"^\W")  # spares most cells a call in Python
    escaped = pa.array(map(_escaped, texts.filter(suspect).to_pylist()), _TEXT)
    texts = pc.replace_with_mask(texts, suspect, escaped)
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
