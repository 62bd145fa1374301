"""The encoding of a config or a data file."""

import math

from charset_normalizer import from_bytes

# Unrestricted detection misreads tables whose only text is a short header. Such a header often
# fits several of these equally well, and then the first is taken. Nearly any bytes are valid
# GB18030, `Höhe` included, so only its everyday subset comes before Windows-1252.
_LEGACY = ["gb2312", "cp1252", "gb18030"]


def encoding_of(content: bytes, likely: str | None = None) -> str | None:
    """Return the encoding of `content`, or None if it is no text.

    A `likely` legacy encoding replaces the usual ones.
    """
    legacy = [likely] if likely and not likely.lower().startswith("utf") else _LEGACY
    # UTF-16 without a byte-order mark is valid in the other encodings too, as text full of NULs.
    wide = ["utf_16", "utf_16_le", "utf_16_be"]
    allowed = wide if content.count(0) > len(content) / 8 else ["utf_8", "utf_16", *legacy]
    matches = from_bytes(content, cp_isolation=allowed, threshold=math.inf)
    # `matches.best()` takes the UTF-8 for 20° for Chinese: tables look messy in any encoding.
    # Text is hardly ever valid UTF-8 by chance, so that ranks first.
    ranked = [
        (name != "utf_8", match.chaos, _LEGACY.index(name) if name in _LEGACY else -1, name)
        for match in matches
        for name in match.could_be_from_charset
    ]
    return min(ranked)[-1].replace("gb2312", "gb18030") if ranked else None
