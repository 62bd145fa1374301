"""The figures of an explanation: bars, beeswarm, waterfall, dependence and partial dependence."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from psodbn_cli.analysis.explanation import Explanation
from psodbn_cli.analysis.rows import OTHER, shown_cell
from psodbn_cli.data.schema import Column
from psodbn_cli.formatting import aligned, number
from psodbn_cli.report.drawing import Chart, legend_above, log_if_wide, named_rows, panels
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.style import BLUE, COLOURS, GREY, INK, NARROW, RED, WIDE

SHADES = LinearSegmentedColormap.from_list("value", [BLUE, "#b58fc4", RED])
SWARM_BINS = 80


@dataclass(frozen=True)
class ShapleyCharts:
    explanation: Explanation
    labels: Mapping[str, str]
    top: int

    def drawers(self, outputs: Iterable[int]) -> list[Callable[[], Chart]]:
        """Return a function for each figure, the slowest first."""
        kinds = [self.partial_dependence, self.dependence] if self.explanation.curves else []
        kinds = (
            [*kinds, self.beeswarm]
            if len(self.explanation.rows) > 1
            else [*kinds[:1], self.waterfall]
        )
        return [*(partial(kind, output) for output in outputs for kind in kinds), self.bars]

    def bars(self) -> Chart:
        shapley, outputs = self.explanation.shapley, self.explanation.outputs
        means, unit = np.abs(shapley.values).mean(0), self._output(0)
        names = [self._label(name) for name in outputs]
        if len(outputs) > 1 and self.explanation.classifies:
            unit = "probability, summed over the classes"
        elif len(outputs) > 1:
            means /= np.where(shapley.spread > 0, shapley.spread, 1)
            unit = "in standard deviations of each prediction"
        if len(outputs) > len(COLOURS):
            means, names = means.sum(1, keepdims=True), names[:1]
        shown = np.argsort(-means.sum(1), kind="stable")[: self.top]
        figure, axes = named_rows([self._input(index) for index in shown], NARROW)
        left = np.zeros(len(shown))
        for widths, name, colour in zip(means[shown].T, names, COLOURS, strict=False):
            bars = axes.barh(range(len(shown)), widths, 0.7, left, color=colour, label=name)
            left += widths
        axes.bar_label(bars, [aligned(total, left.max(), 3) for total in left], padding=3, size=8)
        axes.set_xlim(0, 1.15 * left.max() or 1)
        axes.set_xlabel(
            f"Mean |SHAP value|\n{unit}" if len(unit) > 30 else f"Mean |SHAP value|: {unit}"
        )
        if len(names) > 1:
            legend_above(figure, axes, 3)
        return Chart("bar", "Mean absolute Shapley value", "", figure)

    def beeswarm(self, output: int) -> Chart:
        shown, values = self._top_inputs(output), self.explanation.shapley.values[..., output]
        figure, axes = named_rows([self._input(index) for index in shown], WIDE - 1.2, 0.3)
        x = values[:, shown].T
        y = [
            place + _beeswarm_offsets(line, np.ptp(x) / SWARM_BINS) for place, line in enumerate(x)
        ]
        shades = np.concatenate([self._shades(index) for index in shown])
        colours = SHADES.with_extremes(bad=GREY)(shades)
        axes.axvline(0, color=GREY, linewidth=0.7, zorder=1)
        order = np.random.default_rng(0).permutation(x.size)  # or the last rows would hide the rest
        dots = x.ravel()[order], np.ravel(y)[order], self._dot_size, colours[order]
        axes.scatter(*dots, linewidths=0, rasterized=True)
        axes.set_xlabel(f"SHAP value: {self._output(output)}")
        label = "Value of the input" + " (grey: label or blank)" * bool(np.isnan(shades).any())
        scale = figure.colorbar(ScalarMappable(cmap=SHADES), ax=axes, aspect=40, pad=0.02)
        scale.set_ticks([0, 1], labels=["Low", "High"])
        scale.set_label(
            label if len(shown) > 5 else label.replace(" (", "\n("), labelpad=-12, size=8
        )
        scale.ax.spines["outline"].set_visible(False)
        return Chart(self._file("beeswarm", output), "Shapley values", "", figure)

    def waterfall(self, output: int) -> Chart:
        """Draw the steps from the mean prediction to that of the only row."""
        explanation, shown = self.explanation, self._top_inputs(output)
        values, base = explanation.shapley.values[0, :, output], explanation.shapley.base[output]
        steps, cells = list(values[shown]), explanation.rows.values[0]
        names = [self._input(i) + _setting(explanation.inputs[i], cells[i]) for i in shown]
        if rest := len(values) - len(shown):
            steps, names = [*steps, values.sum() - sum(steps)], [*names, f"{rest:,} other input(s)"]
        ends = base + np.cumsum(steps[::-1])[::-1]
        figure, axes = named_rows(names, WIDE - 1.2, 0.26)
        colours = [RED if step > 0 else BLUE for step in steps]
        bars = axes.barh(range(len(steps)), steps, 0.7, ends - steps, color=colours)
        texts = ["+" * int(step > 0) + number(step, 3) for step in steps]
        axes.bar_label(bars, texts, padding=3, size=8, bbox={"color": "white", "pad": 0.5})
        axes.axvline(base, color=GREY, lw=0.8, ls="--", zorder=0.9, label=f"Mean {number(base)}")
        axes.axvline(ends[0], color=INK, lw=0.8, zorder=0.9, label=f"This row {number(ends[0])}")
        axes.use_sticky_edges = False
        axes.margins(x=0.25)
        axes.set_xlabel(self._output(output))
        legend_above(figure, axes)
        return Chart(self._file("waterfall", output), "Shapley values of the row", "", figure)

    def dependence(self, output: int) -> Chart:
        explanation, rng = self.explanation, np.random.default_rng(0)
        figure, plots = self._panels(f"SHAP value: {self._output(output)}")
        for axes, curve in zip(plots, explanation.curves, strict=True):
            column, cells = explanation.inputs[curve.input], explanation.rows.values[:, curve.input]
            values = explanation.shapley.values[:, curve.input, output]
            if column.kind == "category":
                x = _label_places(axes, column, curve.grid, cells) + rng.uniform(
                    -0.25, 0.25, len(cells)
                )
            else:
                x = _number_places(axes, column, cells)
            axes.axhline(0, color=GREY, linewidth=0.7, zorder=1)
            colours = np.where(np.isnan(cells), GREY, BLUE)
            axes.scatter(
                x, values, self._dot_size, colours, alpha=0.6, linewidths=0, rasterized=True
            )
        return Chart(self._file("dependence", output), "Shapley values by input", "", figure)

    def partial_dependence(self, output: int) -> Chart:
        figure, plots = self._panels(f"Mean prediction: {self._output(output)}")
        for axes, curve in zip(plots, self.explanation.curves, strict=True):
            column, curves = self.explanation.inputs[curve.input], curve.curves[..., output]
            means = curves.mean(0)
            # Each row's curve is shifted to the mean's level, so that only its shape differs.
            shapes = curves - curves.mean(1, keepdims=True) + means.mean()
            shapes = shapes.clip(0, 1) if self.explanation.classifies else shapes
            low, high = np.quantile(shapes, [0.1, 0.9], axis=0)
            if column.kind == "category":
                x, apart = (
                    _label_places(axes, column, curve.grid, curve.grid),
                    np.ones(len(means), bool),
                )
            else:
                x, apart = _number_places(axes, column, curve.grid), np.isnan(curve.grid)
                axes.fill_between(
                    x[~apart], low[~apart], high[~apart], color=BLUE, alpha=0.18, linewidth=0
                )
                axes.plot(x[~apart], means[~apart], ".-", color=BLUE)
            axes.vlines(x[apart], low[apart], high[apart], color=BLUE, alpha=0.18, linewidth=6)
            axes.plot(x[apart], means[apart], "o", color=BLUE)
        return Chart(self._file("partial-dependence", output), "Partial dependence", "", figure)

    def _panels(self, label: str) -> tuple[Figure, list[Axes]]:
        """Return a panel for each input that has a partial dependence, on one vertical scale."""
        curves = self.explanation.curves
        columns = {4: 2, 5: 3, 6: 3, 9: 3}.get(len(curves), min(len(curves), 4))
        rows = -(-len(curves) // columns)
        figure, plots = panels(
            min(WIDE, 0.8 + 2.2 * columns), 0.3 + 1.75 * rows, rows, columns, sharey=True
        )
        for axes, curve in zip(plots, curves, strict=False):
            axes.set_xlabel(self._input(curve.input, 96 // max(3, columns)))
            axes.locator_params(nbins=4)
        for axes in plots[len(curves) :]:
            axes.remove()
        label = label.replace(": ", ":\n", int(rows == 1))
        figure.supylabel(label, size=9, ma="center")
        return figure, plots[: len(curves)]

    def _top_inputs(self, output: int) -> np.ndarray:
        means = np.abs(self.explanation.shapley.values[..., output]).mean(0)
        return np.argsort(-means, kind="stable")[: self.top]

    def _shades(self, index: int) -> np.ndarray:
        """Return where each row's value lies between the input's 5th and 95th percentiles."""
        cells = self.explanation.rows.values[:, index]
        if self.explanation.inputs[index].kind in ("category", "text") or np.isnan(cells).all():
            return np.full(len(cells), np.nan)
        low, high = np.nanquantile(cells, [0.05, 0.95])
        low, high = (low, high) if low < high else (np.nanmin(cells), np.nanmax(cells))
        return np.clip((cells - low) / ((high - low) or 1), 0, 1)

    @property
    def _dot_size(self) -> float:
        return float(np.clip(200 / np.sqrt(len(self.explanation.rows)), 5, 18))

    def _label(self, name: str, most: int = 28) -> str:
        return shortened(self.labels.get(name, name), most)

    def _input(self, index: int, most: int = 28) -> str:
        return self._label(self.explanation.inputs[index].name, most)

    def _output(self, output: int) -> str:
        label = self._label(self.explanation.outputs[output], 36)
        return f"P({label})" if self.explanation.classifies else label

    def _file(self, kind: str, output: int) -> str:
        """Return a file name, which among several outputs ends in this one's name or number."""
        names = [re.sub(r"\W+", "_", name).strip("_")[:40] for name in self.explanation.outputs]
        distinct = len({name.casefold() for name in names if name}) == len(names)
        return f"{kind}-{names[output] if distinct else output + 1}" if names[1:] else kind


def _beeswarm_offsets(values: np.ndarray, width: float) -> np.ndarray:
    """Return offsets of up to 0.4 that stack the values of each bin on both sides of a line."""
    order = np.random.default_rng(0).permutation(len(values))
    bins = np.rint(values[order] / (width or 1))
    ranks = np.empty(len(values))
    ranks[order] = pd.Series(bins).groupby(bins).cumcount()
    offsets = np.ceil(ranks / 2) * (-1) ** ranks
    return 0.4 * offsets / max(4, offsets.max())


def _label_places(axes: Axes, column: Column, grid: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Put the grid's labels on the axis, and return each cell's place. Rare labels share one."""
    places = pd.Index(grid).get_indexer(pd.Index(cells))
    names = [shortened(shown_cell(column, code), 12) for code in grid]
    names += [OTHER] * bool((places < 0).any())
    upright = len(names) * max(map(len, names)) > 21
    axes.set_xticks(
        range(len(names)), names, rotation=90 * upright, size=8 if len(names) < 10 else 6
    )
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(False, axis="x")
    return places % len(names)


def _number_places(axes: Axes, column: Column, cells: np.ndarray) -> np.ndarray:
    """Set the axis up for numbers or dates, and return each cell's place. Blanks go to the left."""
    known = cells[~np.isnan(cells)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    if column.kind == "date":  # days since 1970, as Matplotlib counts them too
        locator = dates.AutoDateLocator(minticks=2, maxticks=4)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    elif low > 0 and high > 10 * np.median(known):  # a long tail would squeeze the rest into a line
        log_if_wide(axes, "x", known)
    if len(known) == len(cells):
        return cells
    gap = (
        low / (high / low) ** 0.2 if axes.get_xscale() == "log" else low - 0.2 * ((high - low) or 1)
    )
    top = axes.get_xaxis_transform()
    axes.text(gap, 1, "blank", transform=top, size=7, color=GREY, ha="center", va="bottom")
    ticks = axes.xaxis.get_major_locator()
    values = ticks.tick_values(
        *(dates.num2date([low, high]) if column.kind == "date" else (low, high))
    )
    axes.xaxis.set_major_locator(FixedLocator([v for v in values if low <= v <= high]))
    return np.where(np.isnan(cells), gap, cells)


def _setting(column: Column, value: float) -> str:
    """Return ` = value` for an input of a row, or nothing for free text."""
    return "" if column.kind == "text" else f" = {shortened(shown_cell(column, value), 16)}"
