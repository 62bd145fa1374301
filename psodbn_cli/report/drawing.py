"""A figure with its caption, how it becomes a file, and the set-up that its axes share."""

import io
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from psodbn_cli.formatting import number

_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_UNLABELLED = re.compile(r"|_nolegend_|_child\d+|_container\d+")  # as Matplotlib names artists

# The ticks in a decade of a logarithmic axis, if it has room for so many labels.
LOG_STEPS = ((10, (1, 1.5, 2, 3, 5, 7)), (4, (1, 2, 5)), (2.5, (1, 3)))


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
    footnote: str = ""  # says which rows are shown, if not all; it is printed on the figure itself
    data: pd.DataFrame | None = None  # the numbers behind it, which are written beside it

    def __post_init__(self) -> None:
        if self.footnote and not self.figure.get_supxlabel():  # a copy has it already
            width, height = self.figure.get_size_inches()
            lines = textwrap.wrap(self.footnote.strip(), int(17 * width))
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


def panels(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of this size in inches, and its axes row by row."""
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def named_rows(names: Sequence[str], width: float, pitch: float = 0.24) -> tuple[Figure, Axes]:
    """Return a figure with a row for each name, the first at the top and `pitch` inches apart."""
    figure, (axes,) = panels(width, max(1.9, 0.9 + pitch * len(names)))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=6)
    axes.grid(False, axis="y")
    return figure, axes


def text_beside(axes: Axes, text: str, point: Any, offset: Any, **style: Any) -> None:
    """Write text at an offset in points from a point of the data. It is centred by default."""
    usual: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "annotation_clip": False}
    axes.annotate(text, point, offset, textcoords="offset points", **usual | style)


def legend_entries(axes: Axes) -> tuple[list[Any], list[str]]:
    """Return the labelled artists and their labels. Matplotlib's own list omits a class `_a`."""
    drawn = {*axes.lines, *axes.patches, *axes.collections}
    artists: list[Any] = [*(a for a in axes.get_children() if a in drawn), *axes.containers]
    shown = [artist for artist in artists if not _UNLABELLED.fullmatch(artist.get_label() or "")]
    return shown, [artist.get_label() for artist in shown]


def legend_above(figure: Figure, axes: Axes, columns: int = 4) -> None:
    """Put the legend outside the plot, so that it never hides the data."""
    figure.legend(*legend_entries(axes), loc="outside upper center", ncols=columns)


def log_if_wide(axes: Axes, name: Literal["x", "y"], values: Any, ratio: float = 5) -> bool:
    """Make an axis logarithmic if its values span this ratio, and say whether they do."""
    low, high = np.nanmin(values), np.nanmax(values)
    if not (low > 0 and high / low >= ratio):
        return False
    axes.set(**{f"{name}scale": "log"})
    axis, decades = getattr(axes, f"{name}axis"), np.log10(high / low)
    labels = axis.get_tick_space()
    room = labels / decades  # labels that fit in a decade
    coarsest = (1, 3) if decades < 1.2 else (1,)
    steps = next((steps for least, steps in LOG_STEPS if room >= least), coarsest)
    # The locator skips decades to keep to a number of ticks, which it can do only without steps.
    most = int(np.clip(labels, 3, 8)) if steps == (1,) else 8
    axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=most))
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
    """Put the ticks of an axis at whole numbers."""
    axis.set_major_locator(
        ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    )


def spaced_indices(count: int, most: int) -> np.ndarray:
    """Return at most so many of `count` positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
