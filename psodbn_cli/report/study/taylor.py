"""Taylor diagrams (Taylor 2001): each model's correlation and spread, against the actual values."""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle, Wedge

from psodbn_cli.report.charts.fit import MOST_TARGETS, parity_points
from psodbn_cli.report.drawing import Chart, legend_entries, text_beside
from psodbn_cli.report.study.entries import Entry
from psodbn_cli.report.study.predictions import pooled_in_words, predicted, scored_rows
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.report.style import COLOURS, GREEN, GREY, INK, MARKERS, WIDE

CORRELATIONS = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
CLOSE = 1.25  # the enlarged panel has the models within so many times the nets' centred RMSE
_CROSSES = "x+12"
_GRID: dict[str, Any] = {"color": "#c4c4c4", "linewidth": 0.5, "zorder": 1}


def statistics(points: np.ndarray) -> tuple[float, float]:
    """Return the predictions' SD over that of the actual values, and their correlation."""
    if len(points) < 2 or not (np.ptp(points, axis=0) > 1e-9 * np.abs(points).max()).all():
        return np.nan, np.nan
    actual_sd, predicted_sd = points.std(axis=0)
    return predicted_sd / actual_sd, np.corrcoef(points.T)[0, 1]


def diagrams(ranking: Ranking) -> Iterator[Chart]:
    record = ranking.record
    if record.classes or record.locates:
        return
    targets = record.targets[:MOST_TARGETS]
    # The mean changes only from fold to fold, which gives it a correlation that says nothing.
    entries = [entry for entry in ranking.shown if entry.model != "mean"]
    found: dict[tuple[str, Entry], list[tuple[float, float]]] = {}
    for _, of_arm in groupby(sorted(entries, key=lambda e: e.arm.name), lambda e: e.arm.name):
        models = [*of_arm]
        for rows in scored_rows(models[0]):
            for target, entry in product(targets, models):
                points = parity_points(rows, predicted(rows, entry, target), target)
                found.setdefault((target, entry), []).append(statistics(points))
    for number, target in enumerate(targets, 1):
        means = [pd.DataFrame(found[target, entry]).mean() for entry in entries]
        table = pd.DataFrame(np.array(means), entries, ["sd_ratio", "correlation"]).dropna()
        if len(table):
            name = "taylor" + f"-target-{number}" * (len(targets) > 1)
            yield _diagram(ranking, name, target, table)


def _diagram(ranking: Ranking, name: str, target: str, table: pd.DataFrame) -> Chart:
    ratio, correlation = table.to_numpy().T
    x, y = ratio * correlation, ratio * np.sqrt(np.maximum(1 - correlation**2, 0))
    error = np.hypot(x - 1, y)
    columns = 4 if max(len(entry.label) for entry in table.index) < 20 else 3
    # Laid out by hand, as the automatic layout cuts the labels of panels with a fixed shape.
    height = 3.4 + 0.17 * np.ceil((len(x) + 1) / columns)
    figure, side = Figure((WIDE, height)), (2.4 / WIDE, 2.4 / height)
    whole, detail = (figure.add_axes((left / WIDE, 0.6 / height, *side)) for left in (0.55, 3.85))
    _frame(whole, max(1.2, 1.08 * min(ratio.max(), 3)), both_signs=bool((correlation < 0).any()))
    nets = error[[entry.role == "net" for entry in table.index]]
    close = error <= CLOSE * (np.median(nets) if len(nets) else error.min())
    centre = np.array([x[close].min() + x[close].max(), y[close].min() + y[close].max()]) / 2
    half = max(0.7 * np.ptp(x[close]), 0.7 * np.ptp(y[close]), 0.05 * error.min(), 1e-4)
    centre[1] = max(centre[1], half)
    whole.add_patch(
        Rectangle(tuple(centre - half), 2 * half, 2 * half, fill=False, lw=0.7, zorder=5)
    )
    _enlarged(detail, centre, half)
    for entry, *point in zip(table.index, x, y, strict=True):
        whole.plot(*point, markersize=4, **_style(ranking, entry))
        detail.plot(*point, markersize=6.5, label=entry.label, **_style(ranking, entry))
    whole.plot(1, 0, "*", color=INK, markersize=7, clip_on=False, zorder=3)
    detail.plot(1, 0, "*", color=INK, markersize=8, label="Actual")
    what = "Change in " * bool(ranking.record.horizon) + ranking.record.labels.on_axis(target)
    whole.set_title(what, y=1.045)
    figure.legend(*legend_entries(detail), loc="upper center", ncols=columns)
    caption = (
        "Means over the seeds. The nearer a model is to the star, the better. A constant bias does "
        "not show."
    )
    data = table.assign(centred_rmse_ratio=error).rename(index=lambda entry: entry.label)
    far = [entry.label for entry in table.index[ratio > 3.2]]
    footnote = f"{pooled_in_words(ranking)}; green lines are the centred RMSE over the actual SD."
    footnote += f" Off the scale: {', '.join(far)}." if far else ""
    return Chart(
        name, "Taylor diagram", caption, figure, footnote, data.rename_axis("model").reset_index()
    )


def _style(ranking: Ranking, entry: Entry) -> dict[str, Any]:
    """Return a marker: filled for a net, hollow for its ensemble, and a cross for a baseline."""
    if entry.role == "baseline":
        place, markers = ranking.of("baseline").index(entry), _CROSSES
        colour = COLOURS[-2 - place % (len(COLOURS) - 1)]
    else:
        place = [*dict.fromkeys(other.arm.name for other in ranking.entries)].index(entry.arm.name)
        markers, colour = MARKERS, COLOURS[(place + place // len(MARKERS)) % len(COLOURS)]
    fill = "none" if entry.role == "ensemble" else "full"
    style = {"linestyle": "", "zorder": 4, "markeredgewidth": 1.0, "fillstyle": fill}
    return style | {"marker": markers[place % len(markers)], "color": colour}


def _frame(axes: Axes, radius: float, both_signs: bool) -> None:
    """Draw the sector: arcs of equal SD, rays of equal correlation, and arcs of equal error."""
    turn = np.linspace(0, np.pi if both_signs else np.pi / 2, 120)
    circle, steps = (
        np.array([np.cos(turn), np.sin(turn)]),
        ticker.MaxNLocator(6, steps=[1, 2, 2.5, 5]),
    )
    ticks = [tick for tick in steps.tick_values(0, radius) if tick < radius]
    for tick in ticks:
        axes.plot(*tick * circle, **_GRID)
    axes.plot(*circle, color=INK, linewidth=0.7, linestyle="--")
    axes.plot(*radius * circle, color=INK, linewidth=0.7, clip_on=False)
    for value in (-0.9, -0.5, 0, 0.5, 0.8, 0.95) if both_signs else CORRELATIONS:
        end = radius * np.array([value, np.sqrt(1 - value**2)])
        axes.plot([0, end[0]], [0, end[1]], **_GRID)
        text_beside(axes, f"{value:g}", end, 9 * end / radius * [1.2, 0.8], size=7.5)
    corner = radius * circle[:, 30 if both_signs else 60]
    text_beside(axes, "Correlation", corner, (19, 19), size=9, rotation=-45)
    sector = Wedge((0, 0), radius, 0, np.degrees(turn[-1]), transform=axes.transData)
    around = np.linspace(0, np.pi, 120)
    for error in (0.25, 0.5, 0.75):
        (arc,) = axes.plot(
            1 + error * np.cos(around), error * np.sin(around), ":", color=GREEN, lw=0.8
        )
        arc.set_clip_path(sector)
        axes.text(1 - 0.96 * error, 0.28 * error, f"{error:g}", color=GREEN, size=7, ha="right")
    axes.set(xlim=(-radius * both_signs, radius), ylim=(0, radius), aspect="equal")
    axes.set(xticks=ticks, yticks=[] if both_signs else ticks, xlabel="SD over the actual SD")
    axes.set_ylabel("" if both_signs else "SD over the actual SD")
    axes.spines["left"].set_visible(not both_signs)
    axes.grid(False)


def _enlarged(axes: Axes, centre: np.ndarray, half: float) -> None:
    """Draw the same lines in a square, each kind with its scale on the edge that it crosses."""
    x, y = np.meshgrid(*(np.linspace(middle - half, middle + half, 200) for middle in centre))
    radius, right = np.hypot(x, y), axes.secondary_yaxis("right")
    for values, colour, dashes, axis, places, edge, name in (
        (radius, GREY, "--", axes.xaxis, x, np.s_[0], "SD over the actual SD"),
        (x / radius, GREY, "-", right.yaxis, y, np.s_[:, -1], "Correlation"),
        (np.hypot(x - 1, y), GREEN, ":", axes.yaxis, y, np.s_[:, 0], ""),
    ):
        levels = ticker.MaxNLocator(5, steps=[1, 2, 5]).tick_values(values.min(), values.max())
        axes.contour(x, y, values, levels, colors=colour, linewidths=0.6, linestyles=dashes)
        along = values[edge]
        crossed = [level for level in levels if along.min() < level < along.max()]
        ticks = [places[edge][np.abs(along - level).argmin()] for level in crossed]
        axis.set_ticks(ticks, [f"{level:g}" for level in crossed])
        axis.set_label_text(name)
    axes.tick_params("y", colors=GREEN)
    axes.set(xlim=x[0, [0, -1]], ylim=y[[0, -1], 0])
    axes.set_title("The boxed part, enlarged", y=1.045)
    axes.spines[:].set_visible(True)
    axes.grid(False)
