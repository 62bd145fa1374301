"""Finding columns by name, whatever their letter case and spacing."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from psodbn_cli.errors import InputError
from psodbn_cli.formatting import first_few

if TYPE_CHECKING:
    import pandas as pd

_INVISIBLE = re.compile("[\0\ufeff\u200b]")


def tidy(text: object) -> str:
    """Return text with one Unicode form, single spaces and no invisible padding."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(text))).split())


def fold(name: object) -> str:
    """Return a name without its letter case, spaces and underscores."""
    return re.sub("[ _]", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, and cut the list short if there are many."""
    return first_few([repr(str(name)[:60]) for name in names], most)


def locate(wanted: Sequence[str], available: Iterable[object]) -> dict[str, int]:
    """Return the position of each wanted name that is there. The exact spelling comes first."""
    free = dict(enumerate(available))
    found: dict[str, int] = {}
    for spelling in (tidy, fold):
        positions: dict[str, list[int]] = {}
        for position, name in free.items():
            positions.setdefault(spelling(name), []).append(position)
        for name in wanted:
            matches = [] if name in found else positions.pop(spelling(name), [])
            if len(matches) > 1:
                alike = listed(free[match] for match in matches)
                raise InputError(f"{name!r} could be any of {alike}. Rename all but one.")
            if matches:
                found[name] = matches[0]
                del free[matches[0]]
    return found


def column_named(frame: pd.DataFrame, name: str) -> pd.Series | None:
    """Return the column with this name in any spelling, or None if the table has none."""
    found = locate([name], frame.columns)
    return frame.iloc[:, found[name]] if found else None


def find(name: str, available: Sequence[str], key: str, what: str = "column") -> str:
    """Return the table's spelling of `name`, which the setting `key` gave."""
    found = locate([name], available)
    if found:
        return available[found[name]]
    close = difflib.get_close_matches(name, available, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"{key}: there is no {what} {name!r}.{hint} There are: {listed(available)}.")


def select(
    patterns: Sequence[str], available: Sequence[str], key: str, what: str = "column"
) -> list[str]:
    """Return the names that match, where * is any text and a matrix `X` is `X_1`, `X_2`, …"""
    chosen: list[str] = []
    exact = set(available)
    for pattern in patterns:
        if pattern in exact:
            chosen.append(pattern)
            continue
        if "*" in pattern:
            parts = re.split(r"\*+", tidy(pattern))
            regex = ".*".join(re.escape(part).replace("_", "[ _]") for part in parts)
        else:
            regex = "(?!)" if locate([pattern], available) else re.escape(pattern) + r"_\d+"
        matches = [name for name in available if re.fullmatch(regex, name, re.IGNORECASE)]
        chosen += matches or [find(pattern, available, key, what)]
    return list(dict.fromkeys(chosen))
