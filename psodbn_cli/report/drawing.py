"""How every figure looks, which fonts it uses, and how it becomes a file."""

import io
import logging
import re
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from PIL import Image

from psodbn_cli.formatting import number

# Okabe & Ito's palette, which colour-blind readers can tell apart. The model is always blue.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
COLOURS = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#000000", "#999999")
MARKERS = "os^Dv<>P"
DASHES = ("-", "--", "-.", ":")
INK, GREY = "#222222", "#8a8a8a"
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
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class _NumberTicks(ticker.Formatter):
    """Labels an axis as tables print numbers, with the digits that tell its ticks apart."""

    def __call__(self, value: float, position: int | None = None) -> str:
        return number(value)

    def format_ticks(self, values: list[float]) -> list[str]:
        largest, step = max(map(abs, values), default=0), min(np.abs(np.diff(values)), default=0)
        digits = 3 + int(np.log10(largest / step)) if 0 < step <= largest else 4
        texts = [number(value if abs(value) > 1e-9 * largest else 0, digits) for value in values]
        if any("e" in text for text in texts):
            return texts
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        return [f"{value:z,.{decimals}f}".replace("-", "−") for value in values]


@dataclass(frozen=True)
class Chart:
    """A figure with the words that a page puts around it."""

    name: str  # of its file
    title: str
    caption: str
    figure: Figure
    excerpt: str = ""  # says which rows are shown, if not all; it is printed on the figure itself
    data: pd.DataFrame | None = None  # the numbers behind it, which are written beside it

    def __post_init__(self) -> None:
        if self.excerpt:
            width, height = self.figure.get_size_inches()
            lines = textwrap.wrap(self.excerpt.strip(), int(17 * width))
            self.figure.set_figheight(height + 0.13 * len(lines))
            style: dict[str, Any] = {"ha": "right", "size": 7, "color": "#555555"}
            if not self.figure.get_layout_engine():  # which would find the place
                style["y"] = 0.03 / height
            self.figure.supxlabel("\n".join(lines), x=0.99, **style)

    def render(self, kind: str, dpi: int) -> bytes:
        """Return the figure as a `png`, `pdf` or `svg` file."""
        file = io.BytesIO()
        for axes in self.figure.axes:
            axes.spines[:].set_in_layout(False)  # slow to measure, and their labels reach further
            for axis in (axes.xaxis, axes.yaxis):
                if type(axis.get_major_formatter()) is ticker.ScalarFormatter:
                    axis.set_major_formatter(_NumberTicks())
        if kind == "png":  # savefig would draw it twice
            self.figure.set_dpi(dpi)
            canvas = FigureCanvasAgg(self.figure)
            canvas.draw()
            image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            image.save(file, "png", dpi=(dpi, dpi), compress_level=2)
        else:
            self.figure.savefig(file, format=kind, dpi=dpi, metadata=_UNDATED[kind])
        return file.getvalue()


@contextmanager
def styled(texts: Iterable[str]) -> Iterator[list[str]]:
    """Draw in the block, with fonts for these texts. Gives the advice on fonts, if any."""
    families, complete = fonts_for("".join(texts))
    logger = logging.getLogger(font_manager.__name__)
    with warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)  # it complains that many CJK fonts have no bold face
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        with matplotlib.style.context(["default", _STYLE | {"font.family": families}]):
            yield [] if complete else [FONT_ADVICE]


def fonts_for(text: str) -> tuple[list[str], bool]:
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


def panels(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def legend_above(figure: Figure, axes: Axes, columns: int = 4) -> None:
    """Put the legend outside the plot, so that it never hides the data."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def series_style(index: int) -> dict[str, Any]:
    """Return a colour and a dash pattern, so that lines differ in black and white too."""
    dashes = DASHES[(index + index // len(COLOURS)) % len(DASHES)]
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": dashes}


def log_if_wide(axes: Axes, name: Literal["x", "y"], values: Any, ratio: float = 5) -> bool:
    """Make an axis logarithmic if its values span this ratio, and say whether they do."""
    low, high = np.nanmin(values), np.nanmax(values)
    if not (low > 0 and high / low >= ratio):
        return False
    axes.set(**{f"{name}scale": "log"})
    axis, decades = getattr(axes, f"{name}axis"), np.log10(high / low)
    room = axis.get_tick_space() / decades  # labels that fit in a decade
    steps = (1, 2, 5) if room >= 4 else (1, 3) if room >= 2.5 or decades < 1.2 else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: number(value))
    return True


def time_axis(axes: Axes, times: Any) -> np.ndarray:
    """Return times, which may be text, as values to plot, and label the x axis to suit them."""
    if times.dtype.kind in "iuf":
        return np.asarray(times)
    locator = dates.AutoDateLocator(minticks=3)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    return pd.to_datetime(times, format="ISO8601").dt.tz_localize(None).to_numpy()


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(
        ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    )


def brief(name: str, most: int = 28) -> str:
    """Return a user's name on one line, cut in the middle if it is too long for an axis."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def evenly(count: int, most: int) -> np.ndarray:
    """Return at most so many of `count` positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _font_rank(path: str) -> tuple[bool, bool, bool, str]:
    name = Path(path).name.lower()
    return not _LIKELY_CJK.search(name), "serif" in name, "regular" not in name, name
