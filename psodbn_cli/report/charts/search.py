"""The search: how it converged, where the swarm went, and the price of a smaller net."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from psodbn_cli.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    NARROW,
    RED,
    WIDE,
    Chart,
    brief,
    legend_above,
    log_if_wide,
    panels,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.wording import label, setting

_NOT_SETTINGS = ["repeat", "restart", "iteration", "particle", "parameters", "cached", "status"]
_STAR = {"marker": "*", "markersize": 13, "color": RED, "markeredgecolor": "white", "linestyle": ""}
_PANELS_ACROSS = 4


def fitness_label(record: Record) -> str:
    metric = record.config.get("fitness", {}).get("metric")
    if not metric:
        return "Cost"
    name = f"Validation {label(metric)}".replace("Log", "log")
    if metric == "log_loss":
        return name
    several = len(record.targets) > 1
    return f"{name} ({'standardised' if several else brief(record.targets[0], 20)})"


def by_iteration(history: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row per iteration and a column per swarm. One that has stopped keeps its last value."""
    swarms = [name for name in ("repeat", "restart") if name in history]
    table = history.set_index(["iteration", *swarms])[[column]]
    return table.unstack(swarms).ffill() if swarms else table


def mean_and_range(axes: Axes, table: pd.DataFrame, **style: object) -> None:
    """The mean of the columns as a line, in a band from their lowest to their highest."""
    marker = "o" if len(table) <= 30 else ""
    (line,) = axes.plot(table.index, table.mean(axis=1), marker=marker, markersize=3, **style)  # type: ignore[arg-type]
    if table.shape[1] > 1:
        low, high = table.min(axis=1), table.max(axis=1)
        axes.fill_between(table.index, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    whole_ticks(axes.xaxis)


def convergence(record: Record) -> Iterator[Chart]:
    history = record.table("history.csv")
    if not len(history) or history["best_fitness"].isna().all():
        return
    figure, (left, right) = panels(WIDE, 2.9, columns=2)
    best, mean = by_iteration(history, "best_fitness"), by_iteration(history, "mean_fitness")
    mean_and_range(left, best, color=BLUE, label="Best so far")
    mean_and_range(left, mean, color=RED, linestyle="--", label="Mean of the population")
    log_if_wide(left, "y", [best.to_numpy(), mean.to_numpy()])
    left.set(xlabel="Iteration", ylabel=fitness_label(record))
    left.legend()
    mean_and_range(right, by_iteration(history, "diversity"), color=GREEN)
    right.set(xlabel="Iteration", ylabel="Diversity (share of the ranges)", ylim=(0, None))
    caption = "Lower fitness is better. Diversity falls as the population gathers in one place."
    if best.shape[1] > 1:
        caption += f" Lines are means over {best.shape[1]} searches, and bands their range."
    yield Chart("convergence", "Convergence and diversity", caption, figure)


def swarm(record: Record) -> Iterator[Chart]:
    trials = _scored_trials(record)
    settings = _settings(trials)
    settings = settings.loc[:, settings.nunique() > 1]
    if settings.empty:
        return
    winner = _winning_trial(record, trials)
    draw = _plane if list(settings) == ["layer 1 width", "layer 2 width"] else _slices
    yield draw(record, trials, settings, winner)


def pareto(record: Record) -> Iterator[Chart]:
    trials, front = _scored_trials(record), record.first("pareto.csv")
    if len(trials) < 2 or not len(front):
        return
    figure, (axes,) = panels(NARROW, 3.3)
    sizes, errors = front["parameters"], front["fitness"]
    axes.plot(
        trials["parameters"], trials["fitness"], ".", color=GREY, alpha=0.6, label="Candidate"
    )
    axes.plot(sizes, errors, "o-", color=BLUE, drawstyle="steps-post", label="Pareto front")
    best = trials.loc[_winning_trial(record, trials)]
    if len(best):
        axes.plot(best["parameters"], best["fitness"], label="Winner", **_STAR)  # type: ignore[arg-type]
    log_if_wide(axes, "x", trials["parameters"])
    log_if_wide(axes, "y", trials["fitness"])
    axes.margins(0.08)
    axes.set(xlabel="Parameters", ylabel=fitness_label(record))
    for point, place in _apart(axes, np.column_stack([sizes, errors])):
        number = str(front["point"].iloc[point])
        axes.annotate(
            number, place, (-4, -3), textcoords="offset points", ha="right", va="top", size=8
        )
    legend_above(figure, axes)
    caption = (
        "No candidate beats a point of the front in both size and error. Numbers are those of "
        "pareto.csv; psodbn finals RUN --set finals.point=N trains point N."
    )
    yield Chart("pareto", "Error against size", caption, figure)


def _slices(
    record: Record, trials: pd.DataFrame, settings: pd.DataFrame, winner: pd.Index
) -> Chart:
    across = min(_PANELS_ACROSS, settings.shape[1])
    down = -(-settings.shape[1] // across)
    figure, grid = panels(
        WIDE if across > 1 else NARROW, 1.2 + 1.35 * down, down, across, sharey=True
    )
    shades = ScalarMappable(Normalize(0.5, trials["iteration"].max() + 0.5), "viridis_r")
    colours, fitness = shades.to_rgba(trials["iteration"].to_numpy()), trials["fitness"]
    for axes, (name, values) in zip(grid, settings.items(), strict=False):
        places = _places(axes, values)
        axes.scatter(places, fitness, 10, colours, linewidths=0)
        axes.plot(places[winner], fitness[winner], **_STAR | {"markersize": 11})  # type: ignore[arg-type]
        axes.set_xlabel(str(name))
    for axes in grid[settings.shape[1] :]:
        axes.remove()
    # A few poor candidates would squeeze the contest among the good ones into a line.
    top = min(fitness.max(), fitness.min() + 2.5 * (fitness.quantile(0.75) - fitness.min()))
    hidden = int((fitness > top).sum()) if top > fitness.min() else 0
    if not log_if_wide(grid[0], "y", [fitness.min(), top]) and hidden:
        grid[0].set_ylim(bottom=fitness.min() - 0.08 * (top - fitness.min()))
    if hidden:
        grid[0].set_ylim(top=top)
    figure.supylabel(fitness_label(record), fontsize=9)
    bar = figure.colorbar(
        shades, ax=grid[: settings.shape[1]], label="Iteration", aspect=12 * down + 8, pad=0.02
    )
    whole_ticks(bar.ax.yaxis)
    caption = "Each dot is a candidate, by one setting at a time."
    caption += " The star is the winner." * len(winner)
    caption += f" {hidden} of {len(trials)} lie above the top edge." if hidden else ""
    return Chart("swarm", "The swarm over the searched settings", caption, figure)


def _plane(record: Record, trials: pd.DataFrame, settings: pd.DataFrame, winner: pd.Index) -> Chart:
    figure, (axes,) = panels(NARROW, 3.6)
    order = trials["fitness"].sort_values(ascending=False).index  # the best on top
    (first, x), (second, y) = settings.loc[order].items()
    top = trials["fitness"].quantile(0.9)
    dots = axes.scatter(x, y, 22, trials["fitness"][order], cmap="viridis", vmax=top, linewidths=0)
    axes.plot(x[winner], y[winner], **_STAR)  # type: ignore[arg-type]
    axes.set(xlabel=f"{first} (units)".capitalize(), ylabel=f"{second} (units)".capitalize())
    figure.colorbar(dots, label=fitness_label(record), extend="max").outline.set_edgecolor(INK)
    caption = "Each dot is a candidate; darker is better." + " The star is the winner." * len(
        winner
    )
    return Chart("swarm", "The swarm over the searched settings", caption, figure)


def _scored_trials(record: Record) -> pd.DataFrame:
    trials = record.first("trials.csv")
    return trials[trials["fitness"].notna() & ~trials["cached"]] if len(trials) else trials


def _settings(trials: pd.DataFrame) -> pd.DataFrame:
    """The searched settings, with `hidden` as a depth and a width per layer."""
    if not len(trials):
        return trials
    widths = trials["hidden"].str.split("-", expand=True).astype(float)
    widths.columns = [f"layer {number + 1} width" for number in widths]
    others = trials.drop(columns=[*_NOT_SETTINGS, "hidden", "fitness"], errors="ignore")
    return pd.concat([widths, widths.notna().sum(axis=1).rename("depth"), others], axis=1)


def _winning_trial(record: Record, trials: pd.DataFrame) -> pd.Index:
    finals = record.first("finals.csv")
    if not len(finals):
        return trials.index[:0]
    winner = finals[finals["winner"]].iloc[0]
    same = (trials["fitness"] == winner["fitness"]) & (trials["hidden"] == winner["hidden"])
    return trials.index[same][:1]


def _places(axes: Axes, values: pd.Series) -> pd.Series:
    """Where the values lie on the x axis, which this sets up. Few distinct ones are spread out."""
    levels = sorted(values.dropna().unique().tolist())
    if values.dtype.kind in "if" and len(levels) > 4:
        if not log_if_wide(axes, "x", levels, ratio=15):
            axes.locator_params("x", nbins=4)
        return values
    axes.set_xticks(range(len(levels)), [setting(level) for level in levels])
    axes.set_xlim(-0.5, len(levels) - 0.5)
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(values))
    return values.map({level: place for place, level in enumerate(levels)}) + jitter


def _apart(axes: Axes, points: np.ndarray) -> Iterator[tuple[int, tuple[float, float]]]:
    """The numbers and places of the points that lie far enough from each other for a label."""
    axes.autoscale_view()
    last = np.full(2, np.inf)
    for number, shown in enumerate((axes.transScale + axes.transLimits).transform(points)):
        if np.abs(shown - last).max() > 0.05:
            last = shown
            yield number, tuple(points[number])
