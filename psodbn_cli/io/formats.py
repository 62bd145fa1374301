"""Files that store typed cells: workbooks and Parquet."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import written
from psodbn_cli.data.layout import HEAD_ROWS, ReadOptions, find_layout, find_notes_below
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import find, fold, listed, locate
from psodbn_cli.data.table import STRAY_LINES, Table, plain_frame
from psodbn_cli.errors import InputError

_PARQUET_ROWS = 2**16


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read the named sheet, or the first visible one that holds a table and no mere cover note.

    A sheet with the name of the training sheet is tried first.
    """
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(0, 0, sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names.sort(key=lambda name: fold(name) != fold(options.likely_sheet or ""))
        if options.sheet is not None:
            names = [find(options.sheet, book.sheet_names, "dataset.sheet", "sheet")]
        found, expected = [], options.expected
        for name in names:
            grid = book.get_sheet_by_name(name, load_merged_cells=False)
            check_size(grid.height, grid.width)
            head = [[written(cell) for cell in row] for row in grid.to_python(nrows=HEAD_ROWS)]
            if not any(cell.strip() for row in head for cell in row):
                continue
            layout = find_layout(head, options)
            named = bool(locate(list(expected), layout.names))
            tabular = grid.height > 2 and grid.width > 1
            found.append(((named, tabular), grid, layout))
            if named or (tabular and not expected):
                break
        if not found:
            raise InputError("the sheet is empty.")
        _, grid, layout = max(found, key=lambda candidate: candidate[0])
        rows = grid.to_python()[layout.start :]

    others = [name for name in names if name != grid.name]
    upward = ([written(cell) for cell in row] for row in reversed(rows))
    below, omissions = find_notes_below(upward, layout, options)
    columns = list(zip(*rows[: len(rows) - below], strict=True)) or [()] * len(layout.names)
    frame = pd.DataFrame(dict(zip(layout.names, map(_sheet_column, columns), strict=True)))
    notes = layout.notes + omissions
    if others:
        notes += (
            f"Read the sheet {grid.name!r}, not {listed(others)}. "
            "Choose with dataset.sheet and dataset.test_sheet.",
        )
    table = Table(frame, layout.has_header, notes, {STRAY_LINES: below}, gaps=layout.gaps)
    return replace(table, omissions=omissions, sheet=grid.name)


def _sheet_column(cells: Sequence[object]) -> pd.Series:
    """Return numbers if the sheet stores nothing else in the column, otherwise text."""
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        numbers = pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=np.float64)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)) | numbers.isna()
        return numbers.astype("Int64") if whole.all() else numbers
    return pd.Series([written(cell) for cell in cells], dtype="string[pyarrow]")


def read_parquet(path: Path) -> Iterator[Table]:
    """Read a Parquet file in pieces. A pandas index comes first, as in the frame's CSV file."""
    import pyarrow as pa
    import pyarrow.parquet

    with (
        path.open("rb") as stream,  # Arrow cannot itself open a path that is not UTF-8
        # In nanoseconds, the default, Spark's dates wrap around after the year 2262.
        pyarrow.parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us") as file,
    ):
        schema = file.schema_arrow
        check_size(file.metadata.num_rows, len(schema))
        unread = [
            column.name
            for column in schema
            if pa.types.is_nested(column.type) or "binary" in str(column.type)
        ]
        names = [name for name in schema.names if name not in unread]
        notes = (f"Skipped {listed(unread)}: lists or bytes.",) if unread else ()
        whole = {pa.int64(): pd.Int64Dtype()}  # or one blank would round long IDs
        batches = file.iter_batches(_PARQUET_ROWS, columns=names, use_threads=False)
        index, start = (schema.pandas_metadata or {}).get("index_columns", []), 0
        for batch in batches if file.metadata.num_rows else [schema.empty_table().select(names)]:
            frame = batch.to_pandas(ignore_metadata=True, types_mapper=whole.get, use_threads=False)
            frame = plain_frame(_with_index(frame, index, start))
            yield Table(frame, notes=notes, omissions=notes, size=batch.nbytes)
            start += len(frame)


def _with_index(frame: pd.DataFrame, index: list[Any], start: int) -> pd.DataFrame:
    """Restore the index that pandas describes in a Parquet file, for the rows from `start` on."""
    if index and isinstance(span := index[0], dict):  # a range is stored as its ends alone
        values = span["start"] + span["step"] * np.arange(start, start + len(frame))
        return frame.set_axis(pd.Index(values, name=span["name"]))
    if not (stored := [name for name in index if name in frame]):
        return frame
    names = [None if name.startswith("__index_level_") else name for name in stored]
    return frame.set_index(stored).rename_axis(names)
