"""A survey that was saved as a file for each point, as one table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath, PurePosixPath

import numpy as np
import pandas as pd

from psodbn_cli.data.names import fold, listed, locate
from psodbn_cli.data.table import Table, naming
from psodbn_cli.errors import InputError

FILE_HEADINGS = ("file", "filename", "path", "log", "文件", "文件名")


def file_column(positions: Table) -> str | None:
    """Return the column that names files, if the table places files and not tags."""
    return next((name for name in positions.frame if fold(name) in FILE_HEADINGS), None)


def joined_files(tables: Mapping[PurePath, Table], positions: Table | None, source: str) -> Table:
    """Return the rows of all files, each beside the cells of its file's row in `positions`."""
    frames, spellings = [], dict[str, str]()
    for table in tables.values():
        names = [spellings.setdefault(fold(name), name) for name in table.frame]
        frames.append(table.frame.set_axis(names, axis=1))
    frame = pd.concat(frames, ignore_index=True)
    parts = tables.values()
    notes = [f"Read {len(tables):,} file(s) as one table.", *(n for t in parts for n in t.notes)]
    if positions:
        with naming(positions.source):
            rows = np.repeat(_rows_of(list(tables), positions), [*map(len, frames)])
            places = positions.frame.drop(columns=file_column(positions)).iloc[rows]
            if both := locate(list(places), frame.columns):
                raise InputError(
                    f"{listed(both)} is a column of the files too. Remove one of them."
                )
        frame = pd.concat([frame, places.reset_index(drop=True)], axis=1)
    return replace(
        next(iter(parts)),
        frame=frame,
        notes=tuple(dict.fromkeys(notes)),
        dropped=dict(sum((Counter(table.dropped) for table in parts), Counter[str]())),
        source=source,
    )


def _rows_of(files: list[PurePath], positions: Table) -> list[int]:
    """Return each file's row. A name may lack its extension, and may begin with folders."""
    cells = positions.frame[file_column(positions)].astype("string").fillna("")
    names = [PurePosixPath(cell.strip().replace("\\", "/").casefold()).parts for cell in cells]
    if twice := [cell for cell, n in Counter(names).items() if cell and n > 1]:
        raise InputError(f"{listed(map('/'.join, twice))} has several rows. Keep one.")
    row_of, rows = {name: row for row, name in enumerate(names)}, {}
    for file in files:
        path = PurePosixPath(file.as_posix().casefold())
        spellings = path.parts, path.with_suffix("").parts
        endings = (parts[at:] for at in range(len(path.parts)) for parts in spellings)
        rows[file] = next((row_of[ending] for ending in endings if ending in row_of), -1)
    if unplaced := [file.name for file, row in rows.items() if row < 0]:
        raise InputError(
            f"there is no row for {listed(unplaced)}. Add one, or leave the file out by a "
            "pattern such as logs/point*.csv."
        )
    return list(rows.values())
