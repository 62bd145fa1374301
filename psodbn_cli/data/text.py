"""Delimited and space-aligned text, read block by block with every cell kept as written."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from psodbn_cli.config.charset import encoding_of
from psodbn_cli.data.layout import HEAD_ROWS, Table, find_layout, is_value, usual_width
from psodbn_cli.data.limits import MAX_ROW_CHARACTERS
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError

BLOCK_CHARACTERS = 2**23
STRAY_LINES = "empty lines or text outside the table"
_ENCODING_SAMPLE = 2**22
_HEAD_CHARACTERS = 2**19
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SPACES = " "


def read_text(
    path: Path,
    encoding: str | None,
    header: bool | None,
    expected: Collection[str],
    likely_encoding: str | None = None,
) -> Iterator[Table]:
    """The file's rows in blocks; the first block has the notes on its layout."""
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    guessed = encoding is None
    encoding = encoding or _detect_encoding(path, likely_encoding)
    try:
        with io.TextIOWrapper(_open(path), encoding) as stream:
            yield from _tables(_blocks(stream), encoding, guessed, header, expected)
    except UnicodeError:
        raise InputError(
            f"the file is not {encoding} text throughout. Save it as UTF-8 or set dataset.encoding."
        ) from None


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if len(files) != 1:
            raise InputError(f"the archive holds {len(files)} files. Unpack the one to read.")
        return archive.open(files[0])


def _detect_encoding(path: Path, likely: str | None) -> str:
    with _open(path) as stream:
        start = stream.read(_ENCODING_SAMPLE)
    if len(start) == _ENCODING_SAMPLE:  # end between characters, also in UTF-16
        end = max(start.rfind(b"\n"), start.rfind(b"\r")) + 1
        start = start[: end + (end % 2 if b"\0" in start[:100] else 0)]
    encoding = encoding_of(start, likely)
    if encoding is None:
        raise InputError(
            "the file is not text in a known encoding. Save it as UTF-8 or set dataset.encoding."
        )
    return encoding


def _blocks(stream: IO[str]) -> Iterator[str]:
    """Pieces of the text that end between rows, so outside quotes."""
    while block := stream.read(BLOCK_CHARACTERS):
        parts, quotes, extra = [block], block.count('"'), 0
        while extra < MAX_ROW_CHARACTERS and (line := stream.readline(MAX_ROW_CHARACTERS)):
            if len(line) == MAX_ROW_CHARACTERS:
                raise InputError(f"a line is over the limit of {MAX_ROW_CHARACTERS:,} characters.")
            parts.append(line)
            quotes += line.count('"')
            extra += len(line)
            if quotes % 2 == 0:
                break
        yield "".join(parts)


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A csv reader, whose `line_num` counts the lines taken."""
    if separator == _SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    grids = {mark: list(_rows(lines, mark)) for mark in ("\t", ";", "|", ",", _SPACES)}
    shapes = {mark: usual_width(rows) for mark, rows in grids.items()}
    shares = {mark: share for mark, (width, share) in shapes.items() if width > 1}
    spaces = shares.pop(_SPACES, 0)
    if not shares:
        return _SPACES if spaces > 0.6 else ","
    best = max(shares, key=shares.__getitem__)
    # Aligned columns with decimal commas also fall into equal numbers of pieces at the commas.
    last: list[str] = next((row for row in reversed(grids[_SPACES]) if row), [])
    numbers = all(is_value(cell) and cell[-1] != best and cell.count(best) < 2 for cell in last)
    return _SPACES if best == "," and spaces >= shares[best] and numbers else best


def _tables(
    blocks: Iterator[str],
    encoding: str,
    guessed: bool,
    header: bool | None,
    expected: Collection[str],
) -> Iterator[Table]:
    first = next(blocks, "").lstrip("\ufeff")
    lines = list(islice(re.finditer(r".*\n|.+", first), HEAD_ROWS))
    lines = lines[:40] + [line for line in lines[40:] if line.end() < _HEAD_CHARACTERS]
    head = [line[0] for line in lines]
    declared = re.match(r'"?sep=([^"\n])"?\W*?\n', first)  # Excel's own hint
    if declared:
        head[0] = "\n"
    separator = declared[1] if declared else _separator(head)
    layout = find_layout(list(_rows(head, separator)), header, expected)

    reader = _rows(head, separator)
    for _ in range(layout.start):
        next(reader)
    line = reader.line_num
    body = first[lines[line - 1].end() if line else 0 :]
    notes, gaps = layout.notes, layout.gaps
    if guessed and not encoding.startswith("utf"):
        notes += (f"Read as {encoding} text. If names look wrong, set dataset.encoding.",)
    for block in chain([body], blocks):
        cells, stray = _parse(block, separator, layout.names, line)
        dropped = {STRAY_LINES: stray}
        frame = cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"), use_threads=False)
        yield Table(frame, layout.has_header, notes, dropped, encoding, separator, gaps)
        line += block.count("\n")
        notes, gaps = (), ()


def _parse(block: str, separator: str, names: list[str], line: int) -> tuple[pa.Table, int]:
    """A block's cells and its number of empty lines and remarks. `line` lines come before it."""
    types = pa.schema([(name, pa.large_string()) for name in names])
    # Arrow is ten times faster than the csv module, but takes only regular rows.
    if separator != _SPACES and block.count('"') % 2 == 0 and f'{separator} "' not in block:
        data = block.encode()
        with suppress(pa.ArrowInvalid):
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=types),
            )
            # Cells that span lines may be two stray quotes, which only a strict reading shows.
            lines = block.rstrip("\n").count("\n") + bool(len(cells))
            if '"' not in block or len(cells) == lines:
                return cells, lines - len(cells)
    rows, remarks = _irregular_rows(block, separator, len(names), line)
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return pa.table([pa.array(cells, pa.large_string()) for cells in columns], types), remarks


def _irregular_rows(
    block: str, separator: str, width: int, line: int
) -> tuple[list[list[str]], int]:
    reader = _rows(io.StringIO(block.rstrip("\n")), separator, strict=True)
    rows, remarks, start = [], 0, line + 1
    try:
        for row in reader:
            if len(row) >= width and not "".join(row[width:]).strip():
                rows.append(row[:width])
            elif len(row) > 1 and not "".join(row).strip():
                rows.append([""] * width)
            else:
                lone_text = len(row) < 2 and not is_value("".join(row))
                if not (lone_text or row[0].startswith("#")):
                    raise InputError(
                        f"line {start} has {len(row)} cells where the table has {width} columns: "
                        f"{listed([separator.join(row)])}. Give it a cell for each column, and "
                        "put quotes around text that holds the separator."
                    )
                remarks += 1
            start = line + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'line {start} opens a quote (") that does not close at the end of a cell.'
        ) from None
    return rows, remarks
