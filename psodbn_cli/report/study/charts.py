"""A study's figures, each with the numbers behind it."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from psodbn_cli.evaluation.metrics import HIGHER_IS_BETTER
from psodbn_cli.evaluation.scoreboard import in_prose
from psodbn_cli.formatting import mid_sentence
from psodbn_cli.report.charts import network, positions
from psodbn_cli.report.charts.convergence import mean_convergence_figure
from psodbn_cli.report.charts.scores import boxes, score_boxes, without_far_naive
from psodbn_cli.report.drawing import Chart, panels
from psodbn_cli.report.study import predictions, taylor, winner
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.report.study.record import Study
from psodbn_cli.report.style import COLOURS, DASHED, WIDE


def charts(study: Study, ranking: Ranking, suffix: str) -> Iterator[Chart]:
    """Yield the figures of one part of a study, with a suffix to their names."""
    for chart in _charts(study, ranking):
        yield replace(chart, name=chart.name + suffix)


def _charts(study: Study, ranking: Ranking) -> Iterator[Chart]:
    for draw in (_box_plots, _gaps, _convergence, taylor.diagrams, predictions.charts):
        yield from draw(ranking)
    yield from winner.diagram(ranking.winner)
    yield from winner.losses(ranking.winner, study)
    record = ranking.winner.record
    run = f"From the run of {ranking.winner.label} with seed {record.config['seed']}."
    for drawer, source in (
        (network.training, "curves.csv"),
        (positions.methods, "convergence.csv"),
    ):
        for chart in drawer(record):
            yield replace(chart, footnote=run, data=record.table(source))


def _box_plots(ranking: Ranking) -> Iterator[Chart]:
    samples = {entry.label: entry.values for entry in ranking.shown}
    naive = next((entry.label for entry in ranking.shown if entry.model == "mean"), "")
    shown, footnote = without_far_naive(
        samples, {name: v.mean() for name, v in samples.items()}, naive
    )
    searched = [entry.label for entry in ranking.shown if entry.role != "baseline"]
    figure = score_boxes(ranking.record, shown, searched)
    caption = f"A dot for each of {ranking.runs_in_words}; boxes are quartiles and the median."
    rows = [
        {"model": entry.label, "seed": key.seed, "repeat": key.repeat, ranking.metric: value}
        for entry in ranking.shown
        for key, value in entry.headline.items()
    ]
    title = f"{ranking.split.capitalize()} scores"
    yield Chart("box-plots", title, caption, figure, footnote, pd.DataFrame(rows))


def _gaps(ranking: Ranking) -> Iterator[Chart]:
    """Yield the alternatives' gaps to the first, which leave out the luck of the split."""
    contrasts = [
        c for c in ranking.contrasts if c.test.alone.paired and c.ours.role == c.theirs.role
    ]
    if not contrasts:
        return
    firsts = list(dict.fromkeys(contrast.ours for contrast in contrasts))
    samples = [
        {c.theirs.label: c.theirs.gaps_to(c.ours) for c in contrasts if c.ours is first}
        for first in firsts
    ]
    heights = [0.2 + len(sample) for sample in samples]
    size = WIDE, 0.5 + 0.35 * len(firsts) + 0.26 * sum(heights)
    figure, grid = panels(*size, len(firsts), sharex=True, height_ratios=heights)
    for axes, first, sample in zip(grid, firsts, samples, strict=True):
        boxes(axes, sample, sample)
        axes.axvline(0, **DASHED)
        axes.set_title(f"Against {first.label}")
    side = "right" if ranking.metric in HIGHER_IS_BETTER else "left"
    score = mid_sentence(ranking.record.score_label)
    grid[-1].set_xlabel(f"Difference in {score}; {side} of the line is better")
    caption = f"Each dot is a difference in {in_prose(ranking.metric)} on the same split."
    rows = [
        {"model": contrast.theirs.label, "against": contrast.ours.label, "difference": gap}
        for contrast in contrasts
        for gap in contrast.theirs.gaps_to(contrast.ours)
    ]
    yield Chart(
        "paired-differences", "Paired differences", caption, figure, data=pd.DataFrame(rows)
    )


def _convergence(ranking: Ranking) -> Iterator[Chart]:
    curves: dict[str, pd.DataFrame] = {}
    for net in (nets := ranking.searches):
        table = net.group.best_fitness
        if not (net.arm.without and any(map(table.equals, curves.values()))):
            curves[net.label] = table
    if not any(len(table) > 1 for table in curves.values()):
        return
    shown = list(curves)[: 2 * len(COLOURS)]
    figure = mean_convergence_figure({n: curves[n] for n in shown}, nets[0].record.fitness_label)
    caption = "The best fitness so far. The CSV file has its SD too."
    footnote = f"Means over {ranking.runs_in_words}."
    footnote += f" The first {len(shown)} of {len(curves)} searches." * (len(shown) < len(curves))
    data = pd.concat(
        {
            name: pd.DataFrame({"mean": t.mean(axis=1), "sd": t.std(axis=1)})
            for name, t in curves.items()
        },
        names=["model", "iteration"],
    )
    yield Chart("convergence", "Convergence", caption, figure, footnote, data.reset_index())
