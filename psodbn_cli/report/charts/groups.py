"""The groups of a comparison: box plots of their scores, and their mean convergence."""

from collections.abc import Iterator

import pandas as pd

from psodbn_cli.report.charts.convergence import by_iteration, mean_and_range
from psodbn_cli.report.charts.labels import fitness_label, score_label
from psodbn_cli.report.charts.scores import boxes
from psodbn_cli.report.comparison import Comparison
from psodbn_cli.report.drawing import (
    COLOURS,
    WIDE,
    Chart,
    brief,
    legend_above,
    log_if_wide,
    panels,
    series_style,
)
from psodbn_cli.report.groups import Group
from psodbn_cli.report.standings import settings_text


def charts(comparison: Comparison) -> Iterator[Chart]:
    for number, ranking in enumerate(comparison.rankings, 1):
        suffix = f"-{number}" if len(comparison.rankings) > 1 else ""
        yield _box_plots(ranking, suffix)
        yield from _convergence(ranking, suffix)


def _box_plots(ranking: list[Group], suffix: str) -> Chart:
    figure, (axes,) = panels(WIDE, 1.0 + 0.4 * len(ranking))
    boxes(axes, {_name(group): group.values for group in ranking}, [_name(ranking[0])])
    axes.set_xlabel(score_label(ranking[0].first.record))
    caption = "A dot for each run or repeat; boxes are quartiles and the median."
    return Chart(f"scores{suffix}", f"{ranking[0].split.capitalize()} scores", caption, figure)


def _convergence(ranking: list[Group], suffix: str) -> Iterator[Chart]:
    """Yield the mean convergence of the leading groups whose fitness is of one kind."""
    curves = {group: table for group in ranking if len(table := _best_fitness(group))}
    if not curves:
        return
    measure = fitness_label(next(iter(curves)).first.record)
    alike = [group for group in curves if fitness_label(group.first.record) == measure]
    shown = alike[: len(COLOURS)]
    figure, (axes,) = panels(WIDE, 3.2 + 0.1 * len(shown))
    for number, group in enumerate(shown):
        mean_and_range(axes, curves[group], label=_name(group), **series_style(number))
    log_if_wide(axes, "y", pd.concat([curves[group].stack() for group in shown]))
    axes.set(xlabel="Iteration", ylabel=measure)
    legend_above(figure, axes, columns=2)
    caption = "The best fitness so far, averaged over each group's searches."
    excerpt = f"{len(shown)} of the {len(ranking)} groups." * (len(shown) < len(ranking))
    yield Chart(f"mean-convergence{suffix}", "Mean convergence", caption, figure, excerpt)


def _best_fitness(group: Group) -> pd.DataFrame:
    histories = [table for run in group.runs if len(table := run.record.table("history.csv"))]
    if not histories:
        return pd.DataFrame()
    curves = [by_iteration(history, "best_fitness") for history in histories]
    return pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill().mean(axis=1).to_frame()


def _name(group: Group) -> str:
    return ": ".join(filter(None, [group.name, brief(settings_text(group), 44)]))
