"""The candidates of a search: where the swarm went, and their error against their size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from psodbn_cli.report.drawing import (
    Chart,
    legend_above,
    log_if_wide,
    panels,
    text_beside,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREY, INK, NARROW, RED, WIDE
from psodbn_cli.report.wording import setting

_NOT_SETTINGS = ["repeat", "restart", "iteration", "particle", "parameters", "cached", "status"]
_STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 12,
    "color": RED,
    "markeredgecolor": "white",
    "linestyle": "",
}
_PANELS_ACROSS = 5


def swarm(record: Record) -> Iterator[Chart]:
    trials = _scored_trials(record)
    settings = _settings(trials)
    settings = settings.loc[:, settings.nunique() > 1]
    if settings.empty:
        return
    winner = _winning_trial(record, trials)
    draw = _by_widths if list(settings) == ["layer 1 width", "layer 2 width"] else _by_setting
    yield draw(record, trials, settings, winner)


def pareto(record: Record) -> Iterator[Chart]:
    trials, front = _scored_trials(record), record.first_repeat("pareto.csv")
    if len(trials) < 2 or not len(front):
        return
    figure, (axes,) = panels(NARROW, 3.3)
    sizes, errors = front["parameters"], front["fitness"]
    stopped = trials["status"] == "stopped"
    for some, marker, label in (trials[~stopped], ".", "Candidate"), (trials[stopped], "+", ""):
        axes.plot(some["parameters"], some["fitness"], marker, color=GREY, alpha=0.6, label=label)
    axes.plot(sizes, errors, "o-", color=BLUE, drawstyle="steps-post", label="Pareto front")
    best = trials.loc[_winning_trial(record, trials)]
    if len(best):
        axes.plot(best["parameters"], best["fitness"], label="Winner", **_STAR)
    log_if_wide(axes, "x", trials["parameters"])
    log_if_wide(axes, "y", trials["fitness"])
    axes.margins(0.08)
    axes.set(xlabel="Parameters", ylabel=record.fitness_label)
    for point, place in _labelled_points(axes, np.column_stack([sizes, errors])):
        text_beside(axes, str(front["point"].iloc[point]), place, (-4, -3), ha="right", va="top")
    legend_above(figure, axes)
    caption = (
        "No fully validated candidate beats a point of the front in both size and error. "
        "Numbers are those of pareto.csv; psodbn finals RUN --set finals.point=N trains point N."
    )
    if stopped.any():
        caption += " Crosses were stopped after one fold, and their errors are estimates."
    yield Chart("pareto", "Error against size", caption, figure)


def _by_setting(
    record: Record, trials: pd.DataFrame, settings: pd.DataFrame, winner: pd.Index
) -> Chart:
    figure, grid, beside = _grid(settings.shape[1])
    shades = ScalarMappable(Normalize(0.5, trials["iteration"].max() + 0.5), "viridis_r")
    colours, fitness = shades.to_rgba(trials["iteration"].to_numpy()), trials["fitness"]
    colours[stopped := trials["status"] == "stopped", 3] = 0.35
    # A few poor candidates would squeeze the good ones into a line.
    low = fitness.min()
    top = min(fitness.max(), low + 2.5 * (fitness.quantile(0.75) - low or np.inf))
    hidden, margin = int((fitness > top).sum()), 0.06 * (top - low or low or 1)
    for axes, (name, values) in zip(grid, settings.items(), strict=True):
        places = _places(axes, values)
        axes.scatter(places, fitness, 10, colours, linewidths=0)
        axes.plot(places[winner], fitness[winner], **_STAR)
        wide = log_if_wide(axes, "y", [low, top])
        axes.set_ylim(low / 1.15 if wide else low - margin, top + margin * (not hidden))
        axes.set_xlabel(str(name))
        below = 0.36 if _is_crowded(values) else 0.24
        inches = axes.get_position().height * figure.get_figheight()
        axes.xaxis.set_label_coords(0.5, -below / inches)  # Matplotlib's search for it is slow
    figure.supylabel(record.fitness_label, x=0.005, fontsize=9)
    whole_ticks(figure.colorbar(shades, beside, label="Iteration").ax.yaxis)
    caption = "Each dot is a candidate, by one setting at a time."
    if stopped.any():
        caption += " Pale ones were stopped after one fold, and their errors are estimates."
    caption += " The star is the winner." * len(winner)
    footnote = f"{hidden} of {len(trials)} candidates lie above the top edge." if hidden else ""
    return Chart("swarm", "The swarm over the searched settings", caption, figure, footnote)


def _grid(count: int) -> tuple[Figure, list[Axes], Axes]:
    """Return panels and the axes for a colour bar, laid out by hand, which halves their time."""
    down = -(-count // _PANELS_ACROSS)
    across = -(-count // down)
    width, height = WIDE if across > 1 else NARROW, 0.1 + 1.7 * down + 0.8 * (down == 1)
    figure, top, bottom = Figure((width, height)), 1 - 0.1 / height, 0.62 / height
    cells = figure.add_gridspec(
        down, across, left=0.8 / width, right=1 - 0.75 / width, top=top, bottom=bottom
    )
    cells.update(wspace=0.18, hspace=0.6)
    grid = [figure.add_subplot(cells[number]) for number in range(count)]
    for number, axes in enumerate(grid):
        axes.tick_params(labelleft=number % across == 0, labelsize=7.5)
    return figure, grid, figure.add_axes((1 - 0.62 / width, bottom, 0.1 / width, top - bottom))


def _by_widths(
    record: Record, trials: pd.DataFrame, settings: pd.DataFrame, winner: pd.Index
) -> Chart:
    figure, (axes,) = panels(NARROW, 3.6)
    order = trials["fitness"].sort_values(ascending=False).index  # the best on top
    (first, x), (second, y) = settings.loc[order].items()
    top = trials["fitness"].quantile(0.9)
    dots = axes.scatter(x, y, 22, trials["fitness"][order], cmap="viridis", vmax=top, linewidths=0)
    axes.plot(x[winner], y[winner], **_STAR)
    axes.set(xlabel=f"{first} (units)".capitalize(), ylabel=f"{second} (units)".capitalize())
    figure.colorbar(dots, label=record.fitness_label, extend="max").outline.set_edgecolor(INK)
    caption = "Each dot is a candidate; darker is better."
    if (trials["status"] == "stopped").any():
        caption += " Many were stopped after one fold, and their errors are estimates."
    caption += " The star is the winner." * len(winner)
    return Chart("swarm", "The swarm over the searched settings", caption, figure)


def _scored_trials(record: Record) -> pd.DataFrame:
    trials = record.first_repeat("trials.csv")
    return trials[trials["fitness"].notna() & ~trials["cached"]] if len(trials) else trials


def _settings(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the searched settings, with `hidden` as a depth and a width per layer."""
    if not len(trials):
        return trials
    widths = trials["hidden"].str.split("-", expand=True).astype(float)
    widths.columns = [f"layer {number + 1} width" for number in widths]
    others = trials.drop(columns=[*_NOT_SETTINGS, "hidden", "fitness"], errors="ignore")
    return pd.concat([widths, widths.notna().sum(axis=1).rename("depth"), others], axis=1)


def _winning_trial(record: Record, trials: pd.DataFrame) -> pd.Index:
    finals = record.first_repeat("finals.csv")
    if not len(finals):
        return trials.index[:0]
    winner = finals[finals["winner"]].iloc[0]
    same = (trials["fitness"] == winner["fitness"]) & (trials["hidden"] == winner["hidden"])
    return trials.index[same][:1]


def _places(axes: Axes, values: pd.Series) -> pd.Series:
    """Set up the x axis and return the values' places on it. Few distinct ones are jittered."""
    levels = sorted(values.dropna().unique().tolist())
    if values.dtype.kind in "if" and len(levels) > 3:
        axes.margins(x=0.12)
        if not log_if_wide(axes, "x", levels, ratio=15):
            axes.locator_params("x", nbins=3)
        return values
    names = [setting(level) for level in levels]
    if _is_crowded(values):  # on two lines, turn by turn
        names = ["\n" * (place % 2) + name for place, name in enumerate(names)]
    axes.set_xticks(range(len(levels)), names)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(values))
    return values.map({level: place for place, level in enumerate(levels)}) + jitter


def _is_crowded(values: pd.Series) -> bool:
    return values.dtype.kind not in "if" and len("".join(map(str, values.unique()))) > 11


def _labelled_points(axes: Axes, points: np.ndarray) -> Iterator[tuple[int, tuple[float, float]]]:
    """Yield the number and place of each point that has room for a label."""
    axes.autoscale_view()
    last = np.full(2, np.inf)
    for number, shown in enumerate((axes.transScale + axes.transLimits).transform(points)):
        if np.abs(shown - last).max() > 0.07:
            last = shown
            yield number, tuple(points[number])
