"""Delimited and space-aligned text, read block by block with every cell kept as written."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from math import isqrt
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from psodbn_cli.config.charset import encoding_of
from psodbn_cli.data.limits import MAX_ROW_CHARACTERS, check_size, most_rows
from psodbn_cli.data.names import listed
from psodbn_cli.data.table import STRAY_LINES, Table
from psodbn_cli.errors import InputError
from psodbn_cli.io.footer import find_notes_below
from psodbn_cli.io.layout import HEAD_ROWS, Layout, ReadOptions, find_layout, is_value
from psodbn_cli.io.separator import SPACES, find_separator, split_lines

BLOCK_CHARACTERS = 2**23
_ENCODING_SAMPLE = 2**22
_HEAD_CHARACTERS = 2**19
_SHORT_LINE = 200  # characters
_ARROW_BYTES = 2**20  # parsed at a time: they stay in the cache while each column is picked out
_ARROW_COLUMN_BYTES = 2**11  # at least, as each column pays for every piece that it comes in
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_text(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Read a file's rows in blocks. The first block has the notes on its layout."""
    # The whole process has one such limit.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    encoding = options.encoding or _detect_encoding(path, options.likely_encoding)
    try:
        with io.TextIOWrapper(_open(path), encoding) as stream:
            if ".arff" in (path.suffix.lower(), Path(path.stem).suffix.lower()):
                from psodbn_cli.io.weka import read_arff

                yield replace(read_arff(stream), encoding=encoding)
            else:
                yield from _tables(_blocks(stream), encoding, options)
    except UnicodeError:
        raise InputError(
            f"the file is not {encoding} text throughout. Save it as UTF-8 or set dataset.encoding."
        ) from None


def check_length(path: Path, first: Table) -> None:
    """Refuse an unpacked file with too many lines at once, given its first block's table.

    Counting them is fifty times as fast as reading them.
    """
    if path.suffix.lower() in (*_OPENERS, ".zip") or "16" in str(first.encoding):
        return
    size, width = path.stat().st_size, first.frame.shape[1]
    check_size(0, 0, size)
    lines = quotes = 0
    with path.open("rb") as stream:
        while len(block := np.frombuffer(stream.read(BLOCK_CHARACTERS), np.uint8)):
            breaks, marks = (np.flatnonzero(block == ord(mark)) for mark in '\n"')
            lines += int(((quotes + np.searchsorted(marks, breaks)) % 2 == 0).sum())
            quotes += len(marks)
            check_size(lines - HEAD_ROWS, width)
            if lines * size // stream.tell() <= most_rows(width):
                return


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
    """Yield pieces of the text that end between rows, so outside quotes."""
    size = BLOCK_CHARACTERS
    while block := stream.read(size):
        start = block[: 2**16]  # a block has a cost for each column, so long lines get larger ones
        size = BLOCK_CHARACTERS * max(
            1, isqrt(len(start) // (1 + start.count("\n")) // _SHORT_LINE)
        )
        parts, quotes, extra = [block], '"' in block and block.count('"'), 0
        while extra < MAX_ROW_CHARACTERS and (line := stream.readline(MAX_ROW_CHARACTERS)):
            if len(line) == MAX_ROW_CHARACTERS:
                raise InputError(f"a line is over the limit of {MAX_ROW_CHARACTERS:,} characters.")
            parts.append(line)
            quotes += line.count('"')
            extra += len(line)
            if quotes % 2 == 0:
                break
        yield "".join(parts)


def _tables(blocks: Iterator[str], encoding: str, options: ReadOptions) -> Iterator[Table]:
    """Find the layout in the first block, and yield each block's cells."""
    first = next(blocks, "").lstrip("\ufeff")
    lines = list(islice(re.finditer(r".*\n|.+", first), HEAD_ROWS))
    lines = lines[:40] + [line for line in lines[40:] if line.end() < _HEAD_CHARACTERS]
    head = [line[0] for line in lines]
    declared = re.match(r'"?sep=([^"\n])"?\W*?\n', first)  # Excel's own hint
    if declared:
        head[0] = "\n"
    separator = declared[1] if declared else find_separator(head)
    layout = find_layout(list(split_lines(head, separator)), options)

    reader = split_lines(head, separator)
    for _ in range(layout.start):
        next(reader)
    line = reader.line_num
    body = first[lines[line - 1].end() if line else 0 :]
    notes, gaps = layout.notes, layout.gaps
    if not options.encoding and not encoding.startswith("utf"):
        notes += (f"Read as {encoding} text. If names look wrong, set dataset.encoding.",)
    for block, following in pairwise(chain([body], blocks, [""])):
        block, below, skipped = (
            (block, 0, ()) if following else _without_notes(block, separator, layout, options)
        )
        if len(layout.names) == 1:
            block = _with_empty_cells(block)
        breaks = _line_breaks(data := block.encode())
        regular = _regular_cells(data, breaks, separator, layout.names)
        cells, stray = regular or _irregular_cells(block, separator, layout.names, line)
        dropped = {STRAY_LINES: stray + below}
        frame = cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"), use_threads=False)
        notes += skipped
        yield Table(frame, layout.has_header, notes, dropped, encoding, separator, gaps, len(data))
        line += breaks
        notes, gaps = (), ()


def _without_notes(
    block: str, separator: str, layout: Layout, options: ReadOptions
) -> tuple[str, int, tuple[str, ...]]:
    """Return the last block up to the table's end, the number of rows cut off, and a note."""
    lines = block.removesuffix("\n").rsplit("\n", HEAD_ROWS)
    rows: list[list[str]] = [[]]  # the lines of each, last row first
    inside_quotes = False
    for line in reversed(lines[-HEAD_ROWS:]):
        rows[-1].insert(0, line)
        inside_quotes ^= line.count('"') % 2 == 1
        rows += [] if inside_quotes else [[]]
    upward: Iterator[list[str]] = (next(split_lines(row, separator), []) for row in rows[:-1])
    below, notes = find_notes_below(upward, layout, options)
    kept = lines[: len(lines) - sum(map(len, rows[:below]))]
    return "\n".join(kept) if below else block, below, notes


def _with_empty_cells(block: str) -> str:
    """Quote the empty lines within a single column, which is how Excel saves its empty cells."""
    double_spaced = not re.search(r".\n.", block)
    if double_spaced or '"' in block or "\n\n" not in block:
        return block
    return re.sub(r"(?m)^$", '""', block.rstrip("\n")) + "\n"


def _line_breaks(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _regular_cells(
    data: bytes, breaks: int, separator: str, names: list[str]
) -> tuple[pa.Table, int] | None:
    """Parse a block with Arrow. Return its cells and its number of empty lines.

    Arrow is ten times as fast as the csv module. It takes only regular rows, so this returns None
    for any other block.
    """
    quotes = b'"' in data and data.count(b'"')
    if separator == SPACES or quotes % 2 or (quotes and f'{separator} "'.encode() in data):
        return None
    piece = max(_ARROW_BYTES, _ARROW_COLUMN_BYTES * len(names))
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=piece),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=bool(quotes)),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    closing = len(data) - len(data.rstrip(b"\n")) if data[-2:] == b"\n\n" else data[-1:] == b"\n"
    lines = breaks - closing + bool(len(cells))
    # Cells that span lines may be two stray quotes, which only a strict reading shows.
    return None if quotes and len(cells) != lines else (cells, lines - len(cells))


def _irregular_cells(
    block: str, separator: str, names: list[str], line: int
) -> tuple[pa.Table, int]:
    """Parse any block with the csv module, and count its empty lines and remarks.

    `line` lines come before it in the file.
    """
    reader = split_lines(io.StringIO(block.rstrip("\n")), separator, strict=True)
    rows, remarks, start, width = [], 0, line + 1, len(names)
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
    columns = list(zip(*rows, strict=True)) or [()] * width
    return pa.table([pa.array(cells, pa.large_string()) for cells in columns], names), remarks
