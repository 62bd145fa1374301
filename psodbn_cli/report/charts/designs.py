"""The figures of an input search: the designs among the data, their outcomes, and the front."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from psodbn_cli.analysis.designs import Designs
from psodbn_cli.analysis.rows import shown_cell
from psodbn_cli.data.features import sample
from psodbn_cli.report.drawing import Chart, legend_above, named_rows, panels, whole_ticks
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.style import BLUE, GREY, INK, NARROW, ORANGE, RED, WIDE

SHOWN_INPUTS, SHOWN_ROWS, SHOWN_PAIRS = 16, 500, 6


@dataclass(frozen=True)
class DesignCharts:
    designs: Designs
    labels: Mapping[str, str]

    def drawers(self) -> list[Callable[[], Chart]]:
        return [self.inputs, self.front if len(self.designs.objectives) > 1 else self.outcomes]

    def inputs(self) -> Chart:
        """Draw each input on a line that spans its training range."""
        designs, rng = self.designs, np.random.default_rng(0)
        shown = designs.leading_inputs(SHOWN_INPUTS)
        low, high = designs.ranges[:, shown]
        places, span = np.arange(len(shown)), np.where(high > low, high - low, 1)
        columns = [designs.inputs[index] for index in shown]
        figure, axes = named_rows([self._label(c.name) for c in columns], WIDE - 0.8, 0.36)

        def dots(x: np.ndarray, jitter: float, **style: Any) -> None:
            y = places + rng.uniform(-jitter, jitter, (len(x), len(shown)))
            axes.plot(((x[:, shown] - low) / span).ravel(), y.ravel(), linestyle="none", **style)

        if designs.training:
            faint = {"color": "#c4c4c4", "markeredgewidth": 0, "rasterized": True}
            dots(
                sample(designs.training.x, SHOWN_ROWS),
                0.2,
                marker=".",
                label="Training rows",
                **faint,
            )
        if len(designs.x) > 1:
            dots(designs.x[1:], 0, marker="|", markersize=8, color=BLUE, label="Other designs")
        if designs.nearest:
            style = {"color": INK, "markerfacecolor": "none", "markersize": 7}
            dots(designs.nearest.x[:1], 0, marker="s", label="Nearest row", **style)
        dots(designs.x[:1], 0, marker="o", markersize=5.5, color=RED, label="Design 1")

        texts = [
            shortened(shown_cell(column, value), 20)
            + f"  ({shown_cell(column, least)} to {shown_cell(column, most)})"
            * (column.kind == "numeric")
            for column, value, least, most in zip(
                columns, designs.x[0, shown], low, high, strict=True
            )
        ]
        values = axes.secondary_yaxis("right")
        values.set_yticks(places, texts)
        values.tick_params(length=0)
        values.spines["right"].set_visible(False)
        axes.text(
            1.015, 1, "Design 1 (range)", transform=axes.transAxes, size=8, color=GREY, va="bottom"
        )
        axes.set_xticks([0, 0.5, 1], ["Lowest", "", "Highest"])
        axes.set_xlabel("Place in the training range")
        axes.update_datalim([(0, 0), (1, 0)])
        axes.autoscale_view(scaley=False)
        legend_above(figure, axes)
        rest = len(designs.inputs) - len(shown)
        footnote = f"{rest:,} more input(s) are in designs.csv." if rest else ""
        return Chart("inputs", "The designs' inputs", "", figure, footnote)

    def outcomes(self) -> Chart:
        """Draw each design's outcome with its interval, beside what its nearest row had."""
        designs, (aim,) = self.designs, self.designs.objectives
        numbers, (figure, (axes,)) = np.arange(len(designs.x)) + 1, panels(NARROW, 2.8)
        errors, values = self._errors(0), self._values[:, 0]
        label = "Design" if errors is None else f"Predicted, {100 * designs.level:g}% interval"
        axes.errorbar(numbers, values, errors, fmt="o", color=BLUE, lw=1, capsize=2, label=label)
        if aim.target and f"nearest_{aim.target}" in designs.table:
            actual = designs.table[f"nearest_{aim.target}"]
            axes.plot(numbers, actual, "s", color=INK, markerfacecolor="none", label="Nearest row")
        if not aim.direction:
            axes.axhline(aim.value, color=ORANGE, linewidth=1, zorder=1, label="Goal")
        axes.set(xlabel="Design", ylabel=self._axis(0), xlim=(0.4, len(numbers) + 0.6))
        whole_ticks(axes.xaxis)
        legend_above(figure, axes)
        return Chart("outcomes", "The designs' outcomes", "", figure)

    def front(self) -> Chart:
        values = self._values
        pairs = list(combinations(range(values.shape[1]), 2))[:SHOWN_PAIRS]
        rows, columns = -(-len(pairs) // 3), min(3, len(pairs))
        figure, plots = panels(
            WIDE if pairs[1:] else NARROW, 2.4 * rows if pairs[1:] else 3.4, rows, columns
        )
        for axes, (y, x) in zip(plots, pairs, strict=True):
            errors = self._errors(y), self._errors(x)
            label = "Design"
            if any(error is not None for error in errors):
                label += f", {100 * self.designs.level:g}% interval"
            style = {"color": BLUE, "ecolor": "#b3d4e8", "linewidth": 1, "label": label}
            axes.errorbar(values[:, x], values[:, y], *errors, fmt="o", **style)  # type: ignore[arg-type]
            axes.plot(values[0, x], values[0, y], "o", color=RED, label="Design 1", zorder=3)
            axes.set(xlabel=self._axis(x), ylabel=self._axis(y))
            axes.locator_params(nbins=5)
        legend_above(figure, plots[0])
        return Chart("pareto", "The Pareto front", "", figure)

    @property
    def _values(self) -> np.ndarray:
        """(designs, objectives). A date is in days since 1970."""
        designs = self.designs
        inputs = {column.name: designs.x[:, i] for i, column in enumerate(designs.inputs)}
        columns = (inputs.get(aim.column, designs.table[aim.column]) for aim in designs.objectives)
        return np.array([*columns], float).T

    def _errors(self, objective: int) -> np.ndarray | None:
        """Return the (2, designs) distances to the ends of the interval, if there is one."""
        target, table = self.designs.objectives[objective].target, self.designs.table
        if not target or f"lower_{target}" not in table:
            return None
        ends = table[[f"lower_{target}", f"upper_{target}"]].to_numpy().T
        return np.abs(ends - self._values[:, objective])

    def _axis(self, objective: int) -> str:
        aim = self.designs.objectives[objective]
        if aim.name.startswith("probability_") and aim.formula.names == (aim.name,):
            return f"P({self._label(aim.name.removeprefix('probability_'))})"
        return self._label(aim.target or aim.name, 44)

    def _label(self, name: str, most: int = 28) -> str:
        return shortened(self.labels.get(name, name), most)
