"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import written
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import find, fold, listed, locate
from psodbn_cli.data.table import STRAY_LINES, Table
from psodbn_cli.errors import InputError
from psodbn_cli.io.footer import find_notes_below
from psodbn_cli.io.layout import HEAD_ROWS, ReadOptions, find_layout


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
    below, skipped = find_notes_below(upward, layout, options)
    columns = list(zip(*rows[: len(rows) - below], strict=True)) or [()] * len(layout.names)
    frame = pd.DataFrame(dict(zip(layout.names, map(_sheet_column, columns), strict=True)))
    notes = layout.notes + skipped
    if others:
        notes += (
            f"Read the sheet {grid.name!r}, not {listed(others)}. "
            "Choose with dataset.sheet and dataset.test_sheet.",
        )
    dropped = {STRAY_LINES: below}
    return Table(frame, layout.has_header, notes, dropped, gaps=layout.gaps, sheet=grid.name)


def _sheet_column(cells: Sequence[object]) -> pd.Series:
    """Return numbers if the sheet stores nothing else in the column, otherwise text."""
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        numbers = pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=np.float64)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)) | numbers.isna()
        return numbers.astype("Int64") if whole.all() else numbers
    return pd.Series([written(cell) for cell in cells], dtype="string[pyarrow]")
