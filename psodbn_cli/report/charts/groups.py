"""The groups of a comparison: box plots of their scores, and their mean convergence."""

from collections.abc import Iterator

from psodbn_cli.report.charts.convergence import mean_convergence_figure
from psodbn_cli.report.charts.scores import score_boxes
from psodbn_cli.report.comparison import RunComparison
from psodbn_cli.report.drawing import Chart
from psodbn_cli.report.groups import Group, alike_in_fitness
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.standings import settings_text
from psodbn_cli.report.style import COLOURS


def charts(comparison: RunComparison) -> Iterator[Chart]:
    """Yield both figures for each set of groups that can be compared."""
    for number, ranking in enumerate(comparison.rankings, 1):
        suffix, leader = f"-{number}" * (len(comparison.rankings) > 1), ranking[0]
        samples = {_name(group): group.values for group in ranking}
        figure = score_boxes(leader.record, samples, [_name(leader)])
        caption = "A dot for each run or repeat; boxes are quartiles and the median."
        yield Chart(f"scores{suffix}", f"{leader.split.capitalize()} scores", caption, figure)

        if shown := alike_in_fitness(ranking)[: len(COLOURS)]:
            curves = {_name(group): group.best_fitness for group in shown}
            figure = mean_convergence_figure(curves, shown[0].record.fitness_label)
            caption = "The best fitness so far, averaged over each group's searches."
            footnote = f"{len(shown)} of the {len(ranking)} groups." * (len(shown) < len(ranking))
            yield Chart(f"mean-convergence{suffix}", "Mean convergence", caption, figure, footnote)


def _name(group: Group) -> str:
    return ": ".join(filter(None, [group.name, shortened(settings_text(group), 44)]))
