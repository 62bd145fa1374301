"""How a search converged, iteration by iteration."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from psodbn_cli.formatting import mid_sentence
from psodbn_cli.report.drawing import Chart, legend_above, log_if_wide, panels, whole_ticks
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREEN, MARKERS, RED, WIDE, series_style

MOST_MARKED = 30  # iterations; a longer line has no markers


def convergence(record: Record) -> Iterator[Chart]:
    history = record.table("history.csv")
    if not len(history) or history["best_fitness"].isna().all():
        return
    if record.locates and not history["diversity"].any():  # single nets, and no swarm
        return
    figure, (left, right) = panels(WIDE, 3.0, columns=2)
    best, mean = record.history("best_fitness"), record.history("mean_fitness")
    _mean_and_range(left, best, color=BLUE, label="Best so far")
    _mean_and_range(left, mean, color=RED, linestyle="--", label="Mean of the population")
    repeats = len(record.result.get("repeats", [])) if "best_fitness_sd" in history else 0
    log_if_wide(left, "y", [best.to_numpy(), mean.to_numpy()])
    left.set(xlabel="Iteration", ylabel=record.fitness_label)
    legend_above(figure, left)
    _mean_and_range(right, record.history("diversity"), color=GREEN)
    right.set(xlabel="Iteration", ylabel="Diversity (each range is 1)", ylim=(0, None))
    caption = "Lower is better. Diversity is the mean distance from the population's centre."
    if record.result.get("search", {}).get("stopped"):
        caption += " The population's mean includes estimates, for candidates that were stopped."
    if repeats:
        caption += f" Lines are means over {repeats:,} repeats."
    if best.shape[1] > 1:
        caption += f" Lines are means over {best.shape[1]} searches, and bands their range."
    title = "Cost curve" if record.fitness_label == "Cost" else "Convergence"
    yield Chart("convergence", f"{title} and diversity", caption, figure)


def mean_convergence_figure(curves: Mapping[str, pd.DataFrame], fitness_label: str) -> Figure:
    """Return a line for each labelled table of (iterations, searches): the mean of its searches."""
    lines = math.ceil(len(curves) / np.clip(85 // (4 + max(map(len, curves))), 1, 5))
    figure, (axes,) = panels(WIDE, 3.1 + 0.17 * lines)
    means = {label: table.mean(axis=1) for label, table in curves.items()}
    for number, (label, mean) in enumerate(means.items()):
        marker = MARKERS[number % len(MARKERS)] if len(mean) <= MOST_MARKED else ""
        axes.plot(mean, marker=marker, label=label, **series_style(number))
    whole_ticks(axes.xaxis)
    log_if_wide(axes, "y", np.concatenate([*means.values()]))
    axes.set(xlabel="Iteration", ylabel=f"Best {mid_sentence(fitness_label)}")
    legend_above(figure, axes, columns=math.ceil(len(curves) / lines))
    return figure


def _mean_and_range(axes: Axes, table: pd.DataFrame, **style: Any) -> None:
    """Draw the mean of the columns as a line, in a band from their lowest to their highest."""
    marker = "o" if len(table) <= MOST_MARKED else ""
    (line,) = axes.plot(table.index, table.mean(axis=1), marker=marker, markersize=3, **style)
    if table.shape[1] > 1:
        low, high = table.min(axis=1), table.max(axis=1)
        axes.fill_between(table.index, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    whole_ticks(axes.xaxis)
