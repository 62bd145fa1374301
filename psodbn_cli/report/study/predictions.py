"""The predictions of a study's leading models: as a scatter, a confusion matrix or distances."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from psodbn_cli.formatting import counted
from psodbn_cli.report.charts.fit import (
    MOST_DOTS,
    MOST_TARGETS,
    more_targets,
    parity_figure,
    parity_points,
)
from psodbn_cli.report.charts.positions import cdf_figure
from psodbn_cli.report.charts.scores import confusion_figure
from psodbn_cli.report.drawing import Chart
from psodbn_cli.report.record import Record
from psodbn_cli.report.study.entries import Entry
from psodbn_cli.report.study.ranking import Ranking


def charts(ranking: Ranking) -> Iterator[Chart]:
    record = ranking.record
    yield (_confusion if record.classes else _distances if record.locates else _scatter)(ranking)


def scored_rows(entry: Entry) -> Iterator[pd.DataFrame]:
    """Yield each run's scored rows of its first repeat. Only one run's are held at a time."""
    for run in entry.group.runs:
        yield Record.read(run.path, run.result).scored


def predicted(rows: pd.DataFrame, entry: Entry, target: str) -> pd.Series:
    """Return an entry's predictions, with blanks where it diverged."""
    name, model = f"{entry.model}_{target}", rows[f"predicted_{target}"]
    if entry.model == "model":
        return model
    column = rows.reindex(columns=[name])[name]
    if entry.role == "baseline" or entry.model == "pso-dbn":
        return column
    return model.where(column.isna(), column)  # it is left blank where it is the whole model


def pooled_in_words(ranking: Ranking) -> str:
    """Return words for the rows that `scored_rows` yields, such as `Test rows of 5 seeds`."""
    first = "the first repeat of " * (ranking.record.config["repeats"] > 1)
    return f"{ranking.split.capitalize()} rows of {first}{counted(ranking.winner.seeds, 'seed')}"


def _leaders(ranking: Ranking) -> list[Entry]:
    """Return the winning net, its alternative's ensemble and the best baseline."""
    winner = ranking.winner
    ensembles = [entry for entry in ranking.of("ensemble") if entry.arm is winner.arm]
    return [winner, *ensembles, *ranking.of("baseline")[:1]]


def _scatter(ranking: Ranking) -> Chart:
    record, leaders, split = ranking.record, _leaders(ranking), ranking.split
    tables = {entry: next(scored_rows(entry)) for entry in leaders}
    targets, forecast = record.targets[:MOST_TARGETS], bool(record.horizon)
    points = {
        target: {
            entry.label: parity_points(rows, predicted(rows, entry, target), target)
            for entry, rows in tables.items()
        }
        for target in targets
    }
    figure = parity_figure(record, points)
    for axes in figure.axes:
        axes.set_title(textwrap.fill(axes.get_title("left"), 26))
    data = pd.concat(
        pd.DataFrame({"model": label, "target": target, "actual": xy[:, 0], "predicted": xy[:, 1]})
        for target in targets
        for label, xy in points[target].items()
    )
    count = len(tables[leaders[0]])
    footnote = f"{MOST_DOTS:,} of the" if count > MOST_DOTS else "The"
    unit, seed = "forecasts" if forecast else "rows", leaders[0].record.config["seed"]
    footnote += f" {count:,} {split} {unit} of seed {seed}"
    footnote += ", first repeat." if record.config["repeats"] > 1 else "."
    footnote += more_targets(record)
    caption = "A perfect prediction lies on the dashed line."
    caption += " These are changes from the last known value." * forecast
    return Chart("predictions", "Predicted against actual", caption, figure, footnote, data)


def _confusion(ranking: Ranking) -> Chart:
    record, winner = ranking.record, ranking.winner
    target, classes = record.targets[0], record.classes
    counts = np.zeros((len(classes),) * 2, int)
    for rows in scored_rows(winner):
        sides = rows[f"actual_{target}"], predicted(rows, winner, target)
        actual, chosen = (pd.Index(classes).get_indexer(side) for side in sides)
        known = (actual >= 0) & (chosen >= 0)
        np.add.at(counts, (actual[known], chosen[known]), 1)
    figure, footnote = confusion_figure(record, counts)
    figure.axes[0].set_title(winner.label)
    footnote = f"{pooled_in_words(ranking)}, summed. {footnote}"
    data = pd.DataFrame(
        counts, pd.Index(classes, name="actual"), [f"predicted {c}" for c in classes]
    )
    caption = "Rows by their actual and their predicted class."
    return Chart("confusion", "Confusion matrix", caption, figure, footnote, data.reset_index())


def _distances(ranking: Ranking) -> Chart:
    record = ranking.record

    def offsets(entry: Entry, rows: pd.DataFrame) -> np.ndarray:
        estimates = np.column_stack([predicted(rows, entry, axis) for axis in record.targets])
        return estimates - record.values(rows, "actual")

    entries = dict.fromkeys([*_leaders(ranking), *ranking.of("baseline")])
    misses = [(e.label, np.vstack([offsets(e, rows) for rows in scored_rows(e)])) for e in entries]
    figure, data = cdf_figure(record, misses)
    caption = "Further up and to the left is better."
    footnote = f"{pooled_in_words(ranking)}. The longest errors are off the scale."
    return Chart("error-cdf", "Distribution of the error", caption, figure, footnote, data)
