"""The predictions of a study's leading models: as a scatter, a confusion matrix or distances."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from psodbn_cli.formatting import counted
from psodbn_cli.report.charts.fit import MOST_DOTS, MOST_TARGETS, parity
from psodbn_cli.report.charts.labels import column_label
from psodbn_cli.report.charts.positions import MOST_STEPS
from psodbn_cli.report.charts.scores import confusion_figure
from psodbn_cli.report.drawing import (
    NARROW,
    WIDE,
    Chart,
    evenly,
    legend_above,
    panels,
    series_style,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.study.ranking import Entry, Ranking


def charts(ranking: Ranking) -> Iterator[Chart]:
    record = ranking.record
    yield (_confusion if record.classes else _distances if record.locates else _scatter)(ranking)


def scored_rows(entry: Entry) -> Iterator[pd.DataFrame]:
    """Yield each run's scored rows of its first repeat. Only one run's are held at a time."""
    for run in entry.group.runs:
        yield Record.read(run.listed.path, run.listed.result).scored


def predicted(rows: pd.DataFrame, entry: Entry, target: str) -> pd.Series:
    """Return an entry's predictions, with blanks where it diverged."""
    name, model = f"{entry.model}_{target}", rows[f"predicted_{target}"]
    if entry.model == "model":
        return model
    column = rows.reindex(columns=[name])[name]
    if entry.role == "baseline" or entry.model == "pso-dbn":
        return column
    return model.where(column.isna(), column)  # it is left blank where it is the whole model


def pooled(ranking: Ranking) -> str:
    """Return which rows `scored_rows` gives."""
    first = "the first repeat of " * (ranking.record.config["repeats"] > 1)
    return f"{ranking.split.capitalize()} rows of {first}{counted(ranking.winner.seeds, 'seed')}"


def pairs(rows: pd.DataFrame, entry: Entry, target: str) -> np.ndarray:
    """Return (rows, actual and predicted). A forecast's are changes from the last known value."""
    both = pd.concat([rows[f"actual_{target}"], predicted(rows, entry, target)], axis=1)
    return both.sub(rows.get(f"persistence_{target}", 0), axis=0).dropna().to_numpy(float)


def _leaders(ranking: Ranking) -> list[Entry]:
    """Return the winning net, its alternative's ensemble and the best baseline."""
    winner = ranking.winner
    ensembles = [entry for entry in ranking.of("ensemble") if entry.arm is winner.arm]
    return [winner, *ensembles, *ranking.of("baseline")[:1]]


def _scatter(ranking: Ranking) -> Chart:
    record, leaders, split = ranking.record, _leaders(ranking), ranking.split
    tables = {entry: next(scored_rows(entry)) for entry in leaders}
    targets, forecast = record.targets[:MOST_TARGETS], bool(record.horizon)
    size = min(WIDE, 0.6 + 2.4 * len(leaders)), 2.65 * len(targets)
    figure, grid = panels(*size, len(targets), len(leaders), sharex="row", sharey="row")
    data = []
    for start, target in zip(range(0, len(grid), len(leaders)), targets, strict=True):
        what = "change in " * forecast + column_label(record, target, 14 if forecast else 22)
        found = {entry: pairs(rows, entry, target) for entry, rows in tables.items()}
        for axes, (entry, points) in zip(grid[start:], found.items(), strict=False):
            axes.set(title=textwrap.fill(entry.label, 26), xlabel=f"Actual {what}")
            if not len(points):
                continue
            parity(axes, points, target, forecast)
            columns = {"model": entry.label, "target": target, "actual": points[:, 0]}
            data.append(pd.DataFrame(columns | {"predicted": points[:, 1]}))
        if len(values := np.concatenate([*found.values()])):
            margin = 0.05 * np.ptp(values) or 1
            span = values.min() - margin, values.max() + margin
            grid[start].set(xlim=span, ylim=span, ylabel=f"Predicted {what}")
            grid[start].locator_params(nbins=3 if np.abs(span).max() >= 1e4 else 6)
    count = len(tables[leaders[0]])
    excerpt = f"{MOST_DOTS:,} of the" if count > MOST_DOTS else "The"
    unit, seed = "forecasts" if forecast else "rows", leaders[0].record.config["seed"]
    excerpt += f" {count:,} {split} {unit} of seed {seed}"
    excerpt += ", first repeat." if record.config["repeats"] > 1 else "."
    if len(targets) < len(record.targets):
        excerpt += f" The first {len(targets)} of {len(record.targets)} targets."
    caption = "A perfect prediction lies on the dashed line."
    caption += " These are changes from the last known value." * forecast
    return Chart(
        "predictions", "Predicted against actual", caption, figure, excerpt, pd.concat(data)
    )


def _confusion(ranking: Ranking) -> Chart:
    record, winner = ranking.record, ranking.winner
    target, classes = record.targets[0], record.classes
    counts = np.zeros((len(classes),) * 2, int)
    for rows in scored_rows(winner):
        sides = rows[f"actual_{target}"], predicted(rows, winner, target)
        actual, chosen = (pd.Index(classes).get_indexer(side) for side in sides)
        known = (actual >= 0) & (chosen >= 0)
        np.add.at(counts, (actual[known], chosen[known]), 1)
    figure, excerpt = confusion_figure(record, counts)
    figure.axes[0].set_title(winner.label)
    excerpt = f"{pooled(ranking)}, summed. {excerpt}"
    data = pd.DataFrame(
        counts, pd.Index(classes, name="actual"), [f"predicted {c}" for c in classes]
    )
    caption = "Rows by their actual and their predicted class."
    return Chart("confusion", "Confusion matrix", caption, figure, excerpt, data.reset_index())


def _distances(ranking: Ranking) -> Chart:
    record = ranking.record
    figure, (axes,) = panels(NARROW, 3.6)
    data, reach = [], []
    entries = dict.fromkeys([*_leaders(ranking), *ranking.of("baseline")])
    for place, entry in enumerate(entries):
        offsets = [
            np.column_stack(
                [rows[f"actual_{t}"] - predicted(rows, entry, t) for t in record.targets]
            )
            for rows in scored_rows(entry)
        ]
        errors = np.sort(np.linalg.norm(np.concatenate(offsets), axis=1))
        errors = errors[~np.isnan(errors)]
        shown = evenly(len(errors), MOST_STEPS)
        curve = {
            "error": np.append(0, errors[shown]),
            "percent": 100 * np.append(0, shown + 1) / len(errors),
        }
        axes.step(*curve.values(), where="post", label=entry.label, **series_style(place))
        data.append(pd.DataFrame({"model": entry.label, **curve}))
        reach.append(np.quantile(errors, 0.97))
    axes.set(xlim=(0, 1.1 * max(reach[0], np.median(reach)) or 1), ylim=(0, 101))
    axes.set_xlabel(f"Position error ({record.distance_unit})")
    axes.set_ylabel(f"{ranking.split.capitalize()} rows within it (%)")
    legend_above(figure, axes, columns=3)
    caption = "Further up and to the left is better."
    excerpt = f"{pooled(ranking)}. The longest errors are off the scale."
    return Chart(
        "error-cdf", "Distribution of the error", caption, figure, excerpt, pd.concat(data)
    )
