"""Printing. Text that came from a user is never read as markup or as terminal codes."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_UNLIMITED = 10_000  # columns in a log, where nothing should be wrapped or cut


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _UNLIMITED
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def show(text: str = "", style: str | None = None) -> None:
    """A line of results, on stdout."""
    console().print(printable(text), style=style, soft_wrap=True)


def tell(text: str) -> None:
    """A message, on stderr."""
    console(stderr=True).print(printable(text), soft_wrap=True)


def complain(text: str) -> None:
    from rich.text import Text

    line = Text.assemble(("Error: ", "bold red"), printable(text))
    console(stderr=True).print(line, soft_wrap=True)


def show_json(data: Any) -> None:
    from psodbn_cli.store.formats import json_text

    sys.stdout.buffer.write(json_text(data).encode())
    sys.stdout.buffer.flush()


def table(
    rows: Iterable[Sequence[str]], headings: Sequence[str] = (), numeric: Collection[int] = ()
) -> Table:
    """Aligned columns; those at the positions `numeric` align right. No cell is ever cut."""
    from rich import box
    from rich.table import Table

    rows = list(rows)
    rule = box.SIMPLE_HEAD if headings else None
    grid = Table(box=rule, show_header=bool(headings), show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings or [""] * len(rows[0])):
        justify: Any = "right" if position in numeric else "left"
        grid.add_column(printable(heading), justify=justify, overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    return grid


def command(*words: object) -> str:
    """A psodbn command line that can be pasted into a shell."""
    return shlex.join(["psodbn", *map(str, words)])


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
