"""The one way from a file of any format to a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import is_blank, is_numeric
from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import locate
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.table import EMPTY, FOOTER, HEADER_REPEATS, Table, naming, plain_frame
from psodbn_cli.errors import InputError
from psodbn_cli.io.footer import count_footer_rows
from psodbn_cli.io.layout import ReadOptions
from psodbn_cli.io.parquet import read_parquet
from psodbn_cli.io.text import check_length, read_text
from psodbn_cli.io.workbook import read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read a whole file."""
    options = options or ReadOptions()
    with naming(path):
        return _joined(Path(path), _parts(Path(path), options), options.footer_rows)


def read_frame(frame: pd.DataFrame, footer_rows: int | None = None) -> Table:
    """Read a table in memory as its CSV file would be read. The frame stays as it is."""
    check_size(*frame.shape)
    return _joined(None, iter([_data_rows(Table(plain_frame(frame)))]), footer_rows)


def read_sibling(path: Path, schema: Schema, sheet: str | None = None) -> Table:
    """Read a whole file with the columns of `schema`, such as the test file."""
    with naming(path):
        return _joined(Path(path), _sibling_parts(Path(path), schema, sheet))


def without_advice(note: str) -> str:
    """Return a note on reading without the setting that changes it, for use without a config."""
    return re.sub(r" (If|Choose) [^.]* dataset\..*", "", note)


def read_chunks(path: Path, schema: Schema, sheet: str | None = None) -> Iterator[Table]:
    """Read a file to predict, in pieces with the same columns. Text stays as written."""

    def earlier() -> list[pd.DataFrame]:
        return [part.frame for part in islice(_sibling_parts(Path(path), schema, sheet), done)]

    with naming(path):
        parts, done = _sibling_parts(Path(path), schema, sheet), 0
        part = next(parts)
        unused = _unused(part.frame, schema.names)
        for following in parts:  # only the last piece can end in totals
            yield _without(part, unused)
            part, done = following, done + 1
        labels = [level for column in schema.inputs for level in column.levels]
        yield _without(
            _without_footer(part, count_footer_rows(part.frame, earlier, labels)), unused
        )


def _joined(path: Path | None, parts: Iterator[Table], footer_rows: int | None = None) -> Table:
    """Join the pieces of a file, without its totals and its unused columns."""
    tables: list[Table] = []
    rows = size = 0
    dropped: Counter[str] = Counter()
    for part in parts:
        if path and part.separator and not tables:
            check_length(path, part)
        rows += len(part.frame)
        size += part.size
        check_size(rows + dropped.total(), part.frame.shape[1], size)
        tables.append(part)
        dropped.update(part.dropped)
    frame = pd.concat([part.frame for part in tables]) if tables[1:] else tables[0].frame
    source = str(path) if path else None
    notes = tuple(dict.fromkeys(note for part in tables for note in part.notes))
    table = replace(tables[0], frame=frame, notes=notes, dropped=dict(+dropped), source=source)
    count = count_footer_rows(frame, list) if footer_rows is None else footer_rows
    table = _without_footer(table, count)
    if table.frame.empty:
        raise InputError(f"the {'file' if path else 'table'} has no data rows.")
    return _without(table, _unused(table.frame))


def _without(table: Table, columns: list[str]) -> Table:
    return replace(table, frame=table.frame.drop(columns=columns)) if columns else table


def _without_footer(table: Table, count: int) -> Table:
    """Drop the last `count` rows."""
    frame, count = table.frame, min(count, len(table.frame))
    if not count:
        return table
    end = int(frame.index[-count])
    gaps = (*(min(gap, end) for gap in table.gaps), *[end] * count)
    dropped = table.dropped | {FOOTER: count}
    return replace(table, frame=frame.iloc[:-count], dropped=dropped, gaps=gaps)


def _sibling_parts(path: Path, schema: Schema, sheet: str | None) -> Iterator[Table]:
    """Read a file in pieces, as the training file of this schema was read."""
    known = schema.conventions
    header = True if known.header else None
    if known.positions and all(column.kind in ("category", "text") for column in schema.inputs):
        header = False  # a few rows of text cannot show it
    options = ReadOptions(
        sheet=sheet,
        header=header,
        expected=schema.names,
        likely_sheet=known.sheet,
        likely_encoding=known.encoding,
    )
    names = None
    for part in _parts(path, options):
        if part.has_header or not known.positions:
            yield part
            continue
        names = names or _by_position(part.frame, schema)
        yield replace(part, frame=part.frame.rename(columns=names))


def _by_position(frame: pd.DataFrame, schema: Schema) -> dict[str, str]:
    """Return names for a headerless file: the training file's, with or without its targets."""
    inputs = [column.name for column in schema.inputs]
    columns = list(frame.columns)
    if not columns[0].startswith("column_") and len(locate(inputs, columns)) == len(inputs):
        return {name: name for name in columns}  # the same MATLAB variables
    everything = schema.conventions.positions
    choices = (everything, [name for name in everything if name not in schema.targets], inputs)
    for present in (columns, list(frame.columns.drop(_unused(frame)))):
        for names in choices:
            if len(names) == len(present):
                return dict(zip(present, names, strict=True))
    raise InputError(
        f"the file has {len(columns)} columns and no header. Give it the {len(everything)} "
        f"columns of the training file in their order, or just the {len(inputs)} inputs."
    )


def _parts(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Read the data rows in one or more pieces, numbered throughout."""
    if not path.is_file():
        raise InputError("this is not a file." if path.exists() else "there is no such file.")
    suffix, sheet = path.suffix.lower(), options.sheet
    parts: Iterator[Table]
    try:
        if suffix in _WORKBOOKS:
            parts = iter([read_workbook(path, options)])
        elif suffix == ".mat":
            from psodbn_cli.io.matlab import read_matlab  # SciPy is slow to import

            parts = iter([read_matlab(path, sheet)])
        elif sheet is not None:
            raise InputError(f"only workbooks have sheets, so there is no sheet {sheet!r}.")
        elif suffix in (".parquet", ".pq"):
            parts = read_parquet(path)
        else:
            parts = read_text(path, options)
        start = 0
        for part in map(_data_rows, parts):
            part.frame.index = pd.RangeIndex(start, start + len(part.frame))
            yield replace(part, gaps=tuple(start + gap for gap in part.gaps))
            start += len(part.frame)
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(
            f"the file cannot be opened ({error.strerror}). Close it in any program that has it "
            "open, and check that you may read it."
        ) from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"the file cannot be read as {suffix or 'text'} ({error}). "
            "Check that it is whole and that its extension is right."
        ) from error


def _unused(frame: pd.DataFrame, needed: Collection[str] = ()) -> list[str]:
    """List the columns with no name and no value, which a separator at each line's end leaves."""
    nameless = frame.columns[frame.columns.str.fullmatch(r"(?:unnamed|column)_\d+")]
    return [name for name in nameless if name not in needed and is_blank(frame[name]).all()]


def _data_rows(table: Table) -> Table:
    """Drop the empty rows and the repeats of the header, and number the rest from 0."""
    frame = table.frame
    rows = np.arange(len(frame))
    # In a single column, an empty row is a missing value: a series would lose a step without it.
    empty = rows if frame.shape[1] > 1 else rows[:0]
    repeats = rows if table.has_header else rows[:0]
    for name, cells in frame.items():
        if not len(empty) and not len(repeats):
            break
        empty = empty[is_blank(cells.iloc[empty])]
        if is_numeric(cells):
            repeats = repeats[:0]
        words = cells.iloc[repeats].astype("string[pyarrow]").fillna("").str.strip()
        repeats = repeats[words.isin([name, ""] if frame.shape[1] > 1 else [name]).to_numpy(bool)]
    repeats = np.setdiff1d(repeats, empty)
    skipped = np.union1d(empty, repeats)
    if len(skipped):
        frame = frame.iloc[np.delete(rows, skipped)]
        frame.index = pd.RangeIndex(len(frame))
    gaps = (*table.gaps, *(skipped - np.arange(len(skipped))))
    dropped = table.dropped | {EMPTY: len(empty), HEADER_REPEATS: len(repeats)}
    return replace(table, frame=frame, dropped=dropped, gaps=gaps)
