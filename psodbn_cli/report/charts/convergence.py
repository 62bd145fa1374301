"""How a search converged, iteration by iteration."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from psodbn_cli.report.charts.labels import fitness_label
from psodbn_cli.report.drawing import (
    BLUE,
    GREEN,
    RED,
    WIDE,
    Chart,
    legend_above,
    log_if_wide,
    panels,
    whole_ticks,
)
from psodbn_cli.report.record import Record


def by_iteration(history: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a row per iteration and a column per swarm; a stopped one keeps its last value."""
    swarms = [name for name in ("repeat", "window", "restart") if name in history]
    table = history.set_index(["iteration", *swarms])[[column]]
    return table.unstack(swarms).ffill() if swarms else table


def mean_and_range(axes: Axes, table: pd.DataFrame, **style: Any) -> None:
    """Draw the mean of the columns as a line, in a band from their lowest to their highest."""
    marker = "o" if len(table) <= 30 else ""
    (line,) = axes.plot(table.index, table.mean(axis=1), marker=marker, markersize=3, **style)
    if table.shape[1] > 1:
        low, high = table.min(axis=1), table.max(axis=1)
        axes.fill_between(table.index, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    whole_ticks(axes.xaxis)


def convergence(record: Record) -> Iterator[Chart]:
    history = record.table("history.csv")
    if not len(history) or history["best_fitness"].isna().all():
        return
    if record.locates and not history["diversity"].any():  # single nets, and no swarm
        return
    figure, (left, right) = panels(WIDE, 3.0, columns=2)
    best, mean = by_iteration(history, "best_fitness"), by_iteration(history, "mean_fitness")
    mean_and_range(left, best, color=BLUE, label="Best so far")
    mean_and_range(left, mean, color=RED, linestyle="--", label="Mean of the population")
    repeats = len(record.result.get("repeats", [])) if "best_fitness_sd" in history else 0
    log_if_wide(left, "y", [best.to_numpy(), mean.to_numpy()])
    left.set(xlabel="Iteration", ylabel=fitness_label(record))
    legend_above(figure, left)
    mean_and_range(right, by_iteration(history, "diversity"), color=GREEN)
    right.set(xlabel="Iteration", ylabel="Diversity (each range is 1)", ylim=(0, None))
    caption = "Lower is better. Diversity is the mean distance from the population's centre."
    if record.result.get("search", {}).get("stopped"):
        caption += " The population's mean includes estimates, for candidates that were stopped."
    if repeats:
        caption += f" Lines are means over {repeats:,} repeats."
    if best.shape[1] > 1:
        caption += f" Lines are means over {best.shape[1]} searches, and bands their range."
    title = "Cost curve" if fitness_label(record) == "Cost" else "Convergence"
    yield Chart("convergence", f"{title} and diversity", caption, figure)
