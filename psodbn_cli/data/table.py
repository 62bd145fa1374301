"""A table of cells, before its columns have kinds and roles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from psodbn_cli.data.names import tidy
from psodbn_cli.errors import InputError

# Reasons for which a row without any data is skipped.
EMPTY, HEADER_REPEATS = "empty", "repeats of the header"
STRAY_LINES = "empty lines or text outside the table"
FOOTER = "totals or notes"


@dataclass(frozen=True)
class Table:
    """A file's data rows, or some of them. Text cells are as written."""

    frame: pd.DataFrame  # indexed by data row, from 0
    has_header: bool = True
    notes: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)  # rows by reason
    encoding: str | None = None
    separator: str | None = None
    gaps: tuple[int, ...] = ()  # for each row of cells that was skipped, the data rows before it
    size: int = 0  # unpacked bytes, of a file that is read in pieces
    sheet: str | None = None
    source: str | None = None  # what messages call the table
    categorical: tuple[str, ...] = ()  # the columns whose numbers the file declares to be labels


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of any InputError with the file that it is about, if there is one."""
    try:
        yield
    except InputError as error:
        if source is None:
            raise
        raise InputError(f"{source}: {error}") from None


def distinct_names(header: Iterable[object]) -> tuple[list[str], list[str]]:
    """Return a different name for each column, and the names that the header repeats."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = stem = tidy(cell) or f"unnamed_{position + 1}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return list(names), list(repeats)


def index_columns(frame: pd.DataFrame) -> dict[str, pd.Index]:
    """Return the levels of the index that are data. Nameless integers only number the rows."""
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
    header = ["" if level.name is None else level.name for level in index]
    names = distinct_names([*header, *frame.columns])[0] if index else []
    return dict(zip(names, index, strict=False))


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame as its CSV file would be read: named columns of numbers, dates or text."""
    index = index_columns(frame)
    header = [*index, *frame.columns]
    columns = [*map(pd.Series, index.values()), *(cells for _, cells in frame.items())]
    plain = (
        (cells if cells.dtype.kind in "fiuM" else cells.astype("string[pyarrow]").fillna("")).array
        for cells in columns
    )
    named = dict(zip(distinct_names(header)[0], plain, strict=True))
    return pd.DataFrame(named, pd.RangeIndex(len(frame)), copy=False)
