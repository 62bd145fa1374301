"""A co-evolved net: how its error fell, and its links before and after pruning."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from psodbn_cli.report.drawing import Chart, legend_above, log_if_wide, panels, whole_ticks
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREY, INK, RED, WIDE, series_style

STAGES = {
    "evolution": ("Evolution", "Generation"),
    "backprop": ("Back-propagation", "Step"),
    "final": ("After pruning", "Step"),
}
MOST_LINKS = 1500  # of a layer
MOST_NAMES = 30


def training(record: Record) -> Iterator[Chart]:
    curves = record.table("curves.csv")
    if "stage" not in curves:
        return
    stages = [stage for stage in STAGES if (curves["stage"] == stage).any()]
    figure, grid = panels(WIDE, 3.0, columns=len(stages), sharey=True)
    for axes, stage in zip(grid, stages, strict=True):
        for number, (method, curve) in enumerate(curves.groupby("method", sort=False)):
            curve = curve[curve["stage"] == stage]
            marker = "o" if len(curve) == 1 else ""
            style = {"label": record.labels.model(str(method)), **series_style(number)}
            axes.plot(curve["step"], curve["train"], marker=marker, **style)
        axes.set(title=STAGES[stage][0], xlabel=STAGES[stage][1])
        whole_ticks(axes.xaxis)
    log_if_wide(grid[0], "y", curves["train"])
    grid[0].set_ylabel(record.fitness_label)
    if curves["method"].nunique() > 1:
        legend_above(figure, grid[0], columns=5)
    caption = "The error on the training rows through each stage, on the saved model's split."
    yield Chart("training", "Evolution, then back-propagation", caption, figure)


def pruning(record: Record) -> Iterator[Chart]:
    if not record.network:
        return
    nets = [[np.array(matrix) for matrix in record.network[when]] for when in ("before", "after")]
    inputs, outputs = (
        [*map(record.labels.column, record.network[k])] for k in ("inputs", "outputs")
    )
    widest = max(max(matrix.shape) for matrix in nets[0])
    figure, grid = panels(WIDE, float(np.clip(1.2 + 0.2 * widest, 3, 7)), columns=2)
    for axes, matrices, title in zip(grid, nets, ("Before", "After"), strict=True):
        neurons, links = _draw_net(axes, matrices, widest)
        axes.set_title(f"{title}: {neurons} hidden neurons, {links:,} links", loc="center")
    _name(grid[0], inputs, widest, x=-0.1, side="right")
    _name(grid[1], outputs, widest, x=len(nets[0]) + 0.1, side="left")
    keys = {
        "Positive weight": Line2D([], [], color=BLUE),
        "Negative weight": Line2D([], [], color=RED, linestyle="--"),
        "Unused neuron": Line2D([], [], color=GREY, marker="o", fillstyle="none", linestyle=""),
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    caption = "Inputs are on the left. A line's width is its weight's size within the layer."
    footnote = f"At most a layer's {MOST_LINKS:,} strongest links are drawn."
    footnote *= max(int(np.count_nonzero(matrix)) for matrix in nets[0]) > MOST_LINKS
    yield Chart("pruning", "The net before and after pruning", caption, figure, footnote)


def _draw_net(axes: Axes, matrices: Sequence[np.ndarray], widest: int) -> tuple[int, int]:
    """Draw weight matrices (above, below); return the counts of used hidden neurons and links."""
    used = [np.count_nonzero(matrix, axis=0) > 0 for matrix in matrices]
    used.append(np.ones(len(matrices[-1]), bool))
    heights = [_heights(len(alive), widest) for alive in used]
    for layer, matrix in enumerate(matrices):
        strongest = np.argsort(np.abs(matrix), axis=None)[-MOST_LINKS:]
        above, below = np.unravel_index(strongest[matrix.flat[strongest] != 0], matrix.shape)
        weights = matrix[above, below]
        ends = zip(heights[layer][below], heights[layer + 1][above], strict=True)
        lines = LineCollection(
            [[(layer, start), (layer + 1, end)] for start, end in ends],
            colors=[BLUE if weight > 0 else RED for weight in weights],
            linestyles=["-" if weight > 0 else "--" for weight in weights] or "-",
            linewidths=0.3 + 1.7 * np.abs(weights) / np.abs(weights).max(initial=1e-30),
            alpha=0.7,
        )
        axes.add_collection(lines)
    size = float(np.clip(200 / widest, 1.5, 7))
    for layer, (places, alive) in enumerate(zip(heights, used, strict=True)):
        for shown, edge, face in ((places[alive], INK, INK), (places[~alive], GREY, "white")):
            axes.plot([layer] * len(shown), shown, "o", ms=size, mec=edge, mfc=face, mew=0.7)
    axes.set(xlim=(-0.12, len(matrices) + 0.12), ylim=(widest / 2, -widest / 2))
    axes.set_axis_off()
    return sum(int(alive.sum()) for alive in used[1:-1]), sum(map(np.count_nonzero, matrices))


def _heights(count: int, widest: int) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * min(widest / count, 2.0)


def _name(axes: Axes, names: Sequence[str], widest: int, x: float, side: str) -> None:
    if len(names) <= MOST_NAMES:
        for name, height in zip(names, _heights(len(names), widest), strict=True):
            axes.text(x, height, shortened(name, 22), ha=side, va="center", size=8)
