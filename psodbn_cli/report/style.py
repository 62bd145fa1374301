"""The colours, sizes and fonts of every figure."""

import logging
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

# Okabe & Ito's palette, which colour-blind readers can tell apart. The model is always blue.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
COLOURS = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#000000", "#999999")
MARKERS = "os^Dv<>P"
DASHES = ("-", "--", "-.", ":")
INK, GREY = "#222222", "#8a8a8a"
DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": "--"}  # a reference line
WIDE, NARROW = 7.0, 4.6  # inches; the first spans a journal's page
DPI = 200
FONT = "DejaVu Sans"  # comes with Matplotlib
_FONT_SOURCES = {
    "win32": "download it from fonts.google.com/noto, open the file and choose Install",
    "darwin": "brew install --cask font-noto-sans-cjk, or download it from fonts.google.com/noto",
    "linux": "Debian, Ubuntu: apt install fonts-noto-cjk; Fedora: dnf install "
    "google-noto-sans-cjk-fonts",
}
FONT_ADVICE = (
    "Some names show as boxes in the figures, as no installed font has their characters. Install "
    f"one, such as Noto Sans CJK ({_FONT_SOURCES.get(sys.platform, _FONT_SOURCES['linux'])}), and "
    "draw them again."
)
_LIKELY_CJK = re.compile(r"cjk|sourcehan|wqy|msyh|simhei|pingfang|hiragino", re.IGNORECASE)
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # spares Matplotlib a search for the place
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "grid.linewidth": 0.6,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "text.hinting": "none",  # quicker, and no less sharp at print resolution
    "text.parse_math": False,  # a column may be called $x_1$
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "psodbn",
}


def series_style(index: int) -> dict[str, Any]:
    """Return a colour and a dash pattern, so that lines differ in black and white too."""
    dashes = DASHES[(index + index // len(COLOURS)) % len(DASHES)]
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": dashes}


@contextmanager
def styled(texts: Iterable[str]) -> Iterator[list[str]]:
    """Apply the style in the block, with fonts for these texts. Yield any advice on fonts."""
    families, complete = _fonts_for("".join(texts))
    logger = logging.getLogger(font_manager.__name__)
    with warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)  # it complains that many CJK fonts have no bold face
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        with matplotlib.style.context(["default", _STYLE | {"font.family": families}]):
            yield [] if complete else [FONT_ADVICE]


def _fonts_for(text: str) -> tuple[list[str], bool]:
    """Return font families to try in turn, and whether they have every character of the text."""
    families, missing = [FONT], {ord(c) for c in text if c.isprintable() and not c.isascii()}
    if missing:
        missing -= FT2Font(font_manager.findfont(FONT)).get_charmap().keys()
    # Matplotlib's own list is cached, and lacks any font installed since its first use.
    for path in sorted(font_manager.findSystemFonts(), key=_font_rank) if missing else []:
        try:
            font = FT2Font(path)
            if found := {code for code in missing if font.get_char_index(code)}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        except (RuntimeError, OSError):  # unreadable, or only bitmaps
            continue
        if not missing:
            break
    return families, not missing


def _font_rank(path: str) -> tuple[bool, bool, bool, str]:
    name = Path(path).name.lower()
    return not _LIKELY_CJK.search(name), "serif" in name, "regular" not in name, name
