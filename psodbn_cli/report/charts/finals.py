"""The final round: its ranking, its learning curves, and what the winner relies on."""

from collections.abc import Iterator

import numpy as np

from psodbn_cli.formatting import mid_sentence
from psodbn_cli.report.drawing import (
    Chart,
    legend_above,
    log_if_wide,
    named_rows,
    panels,
    spaced_indices,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREY, INK, NARROW, WIDE, series_style

MOST_BARS = 20


def ranks(record: Record) -> Iterator[Chart]:
    finals = record.first_repeat("finals.csv")
    if not len(finals) or finals["finalist"].nunique() < 2:
        return
    finalists = finals.groupby("finalist")
    errors = finalists["validation"].agg(lambda seeds: seeds.to_numpy().mean())
    order = errors.sort_values(kind="stable").index  # a failed one comes last
    search_ranks = finalists["search_rank"].first()
    height = 1.1 + 0.28 * len(order)
    figure, (left, right) = panels(WIDE, height, columns=2, width_ratios=[2, 3], sharey=False)
    for rank, number in enumerate(order, 1):
        seeds = finalists.get_group(number)
        colour = BLUE if seeds["winner"].any() else GREY
        ends = [search_ranks[number], rank]
        left.plot([0, 1], ends, "o-", color=colour, clip_on=False, zorder=9 - (rank > 1))
        right.plot(seeds["validation"], [rank] * len(seeds), "o", color=colour, fillstyle="none")
        right.plot(errors[number], rank, "|", color=colour, markersize=13, markeredgewidth=2)
    places, limits = range(1, len(order) + 1), (len(order) + 0.5, 0.5)
    left.set_xticks([0, 1], ["Light search", "Final round"])
    lowest = search_ranks.max()
    left.set_yticks(spaced_indices(lowest, len(order)) + 1)
    margin = 0.5 * lowest / len(order)
    left.set(ylabel="Rank", ylim=(lowest + margin, 1 - margin), xlim=(-0.15, 1.15))
    widths = finalists["hidden"].first()[order]
    right.set_yticks(places, [f"{rank}. {hidden}" for rank, hidden in enumerate(widths, 1)])
    right.set(xlabel=f"{record.fitness_label} in the final round", ylim=limits)
    right.locator_params("x", nbins=5)
    caption = "The finalists by final rank and widths, with the winner in blue."
    if len(finals) > len(order):
        caption += " Rings are seeds, and bars their mean: where they mingle, luck set the order."
    yield Chart("ranks", "Light rank against final rank", caption, figure)


def learning_curves(record: Record) -> Iterator[Chart]:
    curves, finals = record.table("curves.csv"), record.first_repeat("finals.csv")
    if not len(curves) or not len(finals):
        return
    figure, (axes,) = panels(NARROW, 3.3)
    winner, others = f"finalist {finals['finalist'][finals['winner']].iloc[0]}", "Other finalists"
    means, baselines = [], 0
    for name, curve in curves.groupby("net", sort=False):
        mean = curve.pivot_table("validation", "epoch", ["seed", "fold"]).ffill().mean(axis=1)
        means.append(mean)
        if name == winner:
            axes.plot(mean, color=BLUE, linewidth=2, zorder=3, label="Winner", marker=".")
        elif str(name).startswith("finalist"):
            axes.plot(mean, color=GREY, linewidth=0.8, label=others)
            others = ""
        else:
            baselines += 1
            axes.plot(mean, label=record.labels.model(str(name)), **series_style(baselines))
    log_if_wide(axes, "y", np.concatenate(means))
    whole_ticks(axes.xaxis)
    axes.set(xlabel="Epoch", ylabel=record.fitness_label)
    legend_above(figure, axes)
    caption = "Means over seeds and folds. A net that has stopped keeps its last value."
    yield Chart("learning-curves", "Learning curves", caption, figure)


def importance(record: Record) -> Iterator[Chart]:
    table = record.table("importance.csv")
    if not len(table):
        return
    shown = table.nlargest(MOST_BARS, "increase")
    figure, axes = named_rows([*map(record.labels.on_axis, shown["column"])], NARROW, 0.22)
    whiskers = {"ecolor": INK, "elinewidth": 0.8}
    spread = 1.96 * shown["standard_error"]
    axes.barh(range(len(shown)), shown["increase"], 0.7, xerr=spread, color=BLUE, error_kw=whiskers)
    axes.set(xlabel=f"Rise in {mid_sentence(record.fitness_label)}")
    caption = (
        f"The rise in the winner's error when an input is shuffled, on {table['rows'].iloc[0]:,} "
        "validation rows that the net did not train on; whiskers are 95% intervals. Inputs that "
        "say the same thing share the credit."
    )
    if record.result.get("single"):
        caption += " The saved model is not the winner alone, and may rely on other inputs."
    if table["columns"].max() > 1:
        caption += f" To save time, up to {table['columns'].max()} neighbours are shuffled as one."
    footnote = f"The top {len(shown)} of {len(table)} inputs." * (len(table) > len(shown))
    yield Chart("importance", "Permutation importance", caption, figure, footnote)
