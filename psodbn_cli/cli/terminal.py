"""Printing. Text that came from a user is never read as markup or as terminal codes."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

from psodbn_cli.errors import PsodbnError
from psodbn_cli.formatting import shell_word

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # surrogates: odd file names
_UNLIMITED = 10_000  # columns in a log, where nothing should be wrapped or cut


def console(*, stderr: bool = False, styled: bool = True) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _UNLIMITED
    colours: Any = "auto" if styled else None
    return Console(
        stderr=stderr, width=width, color_system=colours, markup=False, emoji=False, highlight=False
    )


def printable(text: str) -> str:
    """Return text with escapes for control codes and for bytes that are not UTF-8."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def write(screen: Console, text: str, style: str | None = None) -> None:
    """Print text wrapped between words. A line with a command or path stays whole, to paste."""
    for line in printable(text).split("\n"):
        screen.print(line, style=style, soft_wrap="psodbn " in line or os.sep in line)


def show(text: str = "") -> None:
    """Print a line of results, on stdout."""
    write(console(), text)


def tell(text: str) -> None:
    """Print a message, on stderr."""
    write(console(stderr=True), text)


def complain(text: str) -> None:
    write(console(stderr=True), f"Error: {text}", style="red")


def show_json(data: Any) -> None:
    from psodbn_cli.store.formats import json_text

    with binary_stdout() as stream:
        stream.write(json_text(data).encode())


@contextmanager
def binary_stdout() -> Iterator[BinaryIO]:
    """Give stdout for data, which must not vanish unnoticed if stdout was closed."""
    if sys.__stdout__ is None:
        raise PsodbnError("Cannot write the output: stdout is closed.")
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


def show_table(
    rows: Sequence[Sequence[str]],
    headings: Sequence[str] = (),
    numeric: Collection[int] = (),
    bold: Collection[int] = (),
) -> None:
    """Print aligned columns, cutting no cell. `numeric` lists columns, and `bold` rows."""
    screen = console()
    with screen:  # one write
        for line in _table_lines(screen, rows, headings, numeric, bold):
            screen.print(line, soft_wrap=True)


def table_text(screen: Console, rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> str:
    """Return such a table as plain text."""
    return "".join(f"{line.plain}\n" for line in _table_lines(screen, rows, headings))


def _table_lines(
    screen: Console,
    rows: Sequence[Sequence[str]],
    headings: Sequence[str] = (),
    numeric: Collection[int] = (),
    bold: Collection[int] = (),
) -> Iterator[Text]:
    """Yield a table's lines, as wide as the screen allows and without trailing spaces."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    rule = box.SIMPLE_HEAD if headings else None
    grid = Table(box=rule, show_header=bool(headings), show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings or [""] * len(rows[0])):
        justify: Any = "right" if position in numeric else "left"
        grid.add_column(printable(heading), justify=justify, overflow="fold")
    for position, row in enumerate(rows):
        grid.add_row(*map(printable, row), style="bold" if position in bold else None)
    for segments in screen.render_lines(grid, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        yield line


def command(*words: object) -> str:
    """Return a psodbn command line that can be pasted into a shell."""
    return " ".join(["psodbn", *map(shell_word, words)])


def use_utf8_when_redirected() -> None:
    """Write files and pipes in UTF-8, as Windows' own code page lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")
