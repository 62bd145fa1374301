"""Numbers and commands as people read them, in messages, tables and figures alike."""

import json
import math
import re
import shlex
import sys
from collections.abc import Iterable, Sequence

_PLAIN_FROM, _PLAIN_BELOW = 1e-5, 1e12  # outside, the zeros would have to be counted


def number(value: float | None, digits: int = 4) -> str:
    """Return a number with so many significant digits, and no trailing zeros.

    Examples: `26,104`, `92.35`, `0.5`, `3.4e38`. A missing value is a dash.
    """
    if value is None or math.isnan(value):
        return "–"
    if not _is_plain(value):
        mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
        return f"{_trimmed(mantissa)}e{int(exponent)}" if exponent else mantissa.replace("inf", "∞")
    return _trimmed(f"{value:z,.{_decimals(value, digits)}f}")


def aligned(value: float | None, like: float | None, digits: int = 4) -> str:
    """Return a number with the decimals that `like` needs, so that the two are easy to compare."""
    like = value if like is None else like
    if value is None or like is None or not (_is_plain(like) and abs(value) < _PLAIN_BELOW):
        return number(value, digits)
    return f"{value:z,.{_decimals(like, digits)}f}"


def counted(count: int, noun: str) -> str:
    """Return `1 row` or `1,200 rows`, for a noun whose plural ends in s."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def mid_sentence(name: str) -> str:
    """Return a name without its capital, unless it starts with an abbreviation such as RMSE."""
    return name[0].lower() + name[1:] if name[1:2].islower() else name


def in_words(names: Iterable[str], last: str = "and") -> str:
    """Return the names as `A, B and C`."""
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final


def first_few(texts: Sequence[str], most: int, separator: str = ", ") -> str:
    """Return so many texts in a line, such as `a, b and 3 more`."""
    rest = len(texts) - most
    return separator.join(texts[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def shell_word(value: object) -> str:
    """Return a path or an option as one word of a command, for this system's shells.

    On Windows it suits both cmd.exe, which knows only double quotes, and PowerShell.
    `subprocess.list2cmdline` would leave & and brackets bare, which those act on.
    """
    word = str(value)
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w\\/:.=+-]+", word):
        return word
    # Backslashes before a quote would escape it.
    return '"{}"'.format(re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""'))


def _is_plain(value: float) -> bool:
    return value == 0 or _PLAIN_FROM <= abs(value) < _PLAIN_BELOW


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))


def _trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def duration(seconds: float) -> str:
    """Return a time such as `5s`, `3m 07s` or `1h 20m`."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def assignment(key: str, value: object) -> str:
    """Return a setting in full, as `--set` takes it."""
    return f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
