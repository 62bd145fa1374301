"""Predicted against actual numbers: row by row, as a scatter, and the residuals."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from psodbn_cli.evaluation.metrics import regression_scores
from psodbn_cli.evaluation.scoreboard import ranked_baselines
from psodbn_cli.formatting import aligned, counted, number
from psodbn_cli.report.drawing import (
    Chart,
    legend_above,
    panels,
    spaced_indices,
    time_axis,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, COLOURS, DASHED, INK, MARKERS, WIDE, series_style

MOST_TARGETS = 4
MOST_DOTS = 5000
MOST_SAMPLES = 80
MOST_STEPS = 120


def samples(record: Record) -> Iterator[Chart]:
    targets, count, split = drawn_targets(record), len(record.scored), record.split
    if not targets or record.has_paths:
        return
    figure, grid = panels(WIDE, 0.9 + 2.1 * len(targets), len(targets))
    baselines = ranked_baselines(record.result)
    rivals = [name for name in baselines if record.predicts(name)][:2]
    if "persistence" in baselines:
        rivals = ["persistence"]
    for axes, target in zip(grid, targets, strict=True):
        (_in_time if record.in_time_order else _by_value)(axes, record, target, rivals)
        axes.set_ylabel(record.labels.on_axis(target))
    legend_above(figure, grid[0])
    if record.in_time_order:
        caption = f"The {split} rows in time order."
        footnote = f"The last {MOST_STEPS} of the {count:,} {split} rows." * (count > MOST_STEPS)
    else:
        caption = f"The {split} rows, sorted by actual value."
        footnote = f"{MOST_SAMPLES} of the {count:,} {split} rows, evenly spaced by actual value."
        footnote *= count > MOST_SAMPLES
    title = "Forecast and actual" if "persistence" in baselines else "Predictions by sample"
    yield Chart("samples", title, caption, figure, footnote + more_targets(record))


def scatter(record: Record) -> Iterator[Chart]:
    """Yield predicted against actual values, for the training, validation and test rows."""
    targets = drawn_targets(record)
    if not targets:
        return
    train, validation = record.rows_of("train"), record.rows_of("validation")
    crossed = validation.empty and record.predicts("out_of_fold")
    splits = {
        "Train": (train, "predicted"),
        "Validation": (train, "out_of_fold") if crossed else (validation, "predicted"),
        "Test": (record.rows_of("test"), "predicted"),
    }
    splits = {name: panel for name, panel in splits.items() if len(panel[0])}
    points: dict[str, dict[str, np.ndarray]] = {target: {} for target in targets}
    for target, (name, (rows, prefix)) in product(targets, splits.items()):
        pairs = parity_points(rows, rows[f"{prefix}_{target}"], target)
        points[target][f"{name}, {counted(len(pairs), 'row')}"] = pairs
    figure = parity_figure(record, points)
    caption = "A perfect prediction lies on the dashed line."
    if record.horizon:
        caption += " These are changes from the last known value, as any trend flatters levels."
    if crossed or not record.result["test"]:
        caption += " Each validation row is predicted by models that did not train on it."
    footnote = f"A panel shows at most {MOST_DOTS:,} rows, drawn at random; its scores are of all."
    footnote *= max(len(rows) for rows, _ in splits.values()) > MOST_DOTS
    yield Chart(
        "scatter", "Predicted against actual", caption, figure, footnote + more_targets(record)
    )


def residuals(record: Record) -> Iterator[Chart]:
    targets = drawn_targets(record)
    if not targets:
        return
    height = 0.4 + 2.4 * len(targets)
    figure, grid = panels(WIDE, height, len(targets), 2, sharey="row", width_ratios=[3, 1])
    for left, right, target in zip(grid[::2], grid[1::2], targets, strict=True):
        rows = _known(record, target)
        predicted = rows[f"predicted_{target}"].to_numpy(float)
        errors = rows[f"actual_{target}"].to_numpy(float) - predicted
        _dots(left, predicted, errors)
        left.set_xlabel(f"Predicted {record.labels.on_axis(target)}")
        left.set_ylabel(f"Residual ({record.labels.unit_or_name(target, 20)})")
        counts, edges = np.histogram(errors, int(np.clip(len(errors) ** 0.5, 7, 60)))
        right.stairs(counts, edges, orientation="horizontal", fill=True, color=BLUE)
        right.set_xlabel(f"{record.split.capitalize()} rows")
        whole_ticks(right.xaxis)
        for axes in (left, right):
            axes.axhline(0, **DASHED)
    caption = (
        f"Actual minus predicted, on the {record.split} rows. "
        "A bend or a fan shows what the model misses."
    )
    count = len(record.scored)
    footnote = f"The dots are {MOST_DOTS:,} of {count:,} rows, drawn at random."
    footnote *= count > MOST_DOTS
    yield Chart("residuals", "Residuals", caption, figure, footnote + more_targets(record))


def drawn_targets(record: Record) -> list[str]:
    """Return the numeric targets to draw."""
    if record.scored.empty or record.classes or record.locates:
        return []
    known = (name for name in record.targets if record.scored[f"actual_{name}"].notna().any())
    return list(known)[:MOST_TARGETS]


def _known(record: Record, target: str) -> pd.DataFrame:
    """Return the scored rows that have a value of the target."""
    return record.scored.dropna(subset=f"actual_{target}")


def more_targets(record: Record) -> str:
    """Return a sentence on the targets that are not drawn, if there are any."""
    count = len(record.targets)
    return f" The first {MOST_TARGETS} of {count} targets." if count > MOST_TARGETS else ""


def parity_points(rows: pd.DataFrame, predicted: pd.Series, target: str) -> np.ndarray:
    """Return (actual, predicted) pairs. A forecast's are changes from the last known value."""
    both = pd.concat([rows[f"actual_{target}"], predicted], axis=1)
    return both.sub(rows.get(f"persistence_{target}", 0), axis=0).dropna().to_numpy(float)


def parity_figure(record: Record, points: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """Return a row of panels for each target, given its `parity_points` by each panel's title."""
    across, forecast = max(map(len, points.values())), bool(record.horizon)
    size = min(WIDE, 0.6 + 2.4 * across), 2.65 * len(points)
    figure, grid = panels(*size, len(points), across, sharex="row", sharey="row")
    for row, (target, titled) in enumerate(points.items()):
        what = "change in " * forecast + record.labels.on_axis(target, 14 if forecast else 22)
        for axes, (title, pairs) in zip(grid[row * across :], titled.items(), strict=False):
            axes.set(title=title, xlabel=f"Actual {what}")
            if not len(pairs):
                continue
            _dots(axes, *pairs.T)
            scores = regression_scores(pairs[:, :1], pairs[:, 1:], [target])
            text = f"RMSE {number(scores['rmse'])}"
            text += "" if forecast else f"\nR² {aligned(scores['r2'], like=0.5)}"
            axes.text(0.04, 0.98, text, transform=axes.transAxes, va="top", size=8)
            axes.axline((pairs[0, 0],) * 2, slope=1, **DASHED)
        if len(values := np.concatenate([*titled.values()])):
            margin = 0.05 * np.ptp(values) or 1
            span = values.min() - margin, values.max() + margin
            grid[row * across].set(xlim=span, ylim=span, ylabel=f"Predicted {what}")
            grid[row * across].locator_params(nbins=3 if np.abs(span).max() >= 1e4 else 6)
    return figure


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:MOST_DOTS]
    crowd = np.log10(len(shown))
    size, alpha = np.interp(crowd, [1.5, 3.6], [4.5, 2]), np.interp(crowd, [1.5, 3.6], [0.85, 0.3])
    axes.plot(x[shown], y[shown], "o", color=BLUE, markersize=size, alpha=alpha, markeredgewidth=0)


def _by_value(axes: Axes, record: Record, target: str, rivals: list[str]) -> None:
    scored, label = _known(record, target), record.labels.model
    ranks = spaced_indices(len(scored), MOST_SAMPLES)
    rows = scored.sort_values(f"actual_{target}", kind="stable").iloc[ranks]
    axes.plot(ranks + 1, rows[f"actual_{target}"], "-", color=INK, linewidth=1, label="Actual")
    axes.plot(
        ranks + 1, rows[f"predicted_{target}"], "o", color=BLUE, zorder=3, label=label("model")
    )
    for index, name in enumerate(rivals, 1):
        hollow = {"color": COLOURS[index], "fillstyle": "none", "markeredgewidth": 0.8}
        axes.plot(ranks + 1, rows[f"{name}_{target}"], MARKERS[index], label=label(name), **hollow)  # type: ignore[arg-type]
    axes.set_xlabel("Row, in order of actual value")
    whole_ticks(axes.xaxis)


def _in_time(axes: Axes, record: Record, target: str, rivals: list[str]) -> None:
    scored, label = _known(record, target), record.labels.model
    rows = scored[-MOST_STEPS:]
    numbers = np.arange(len(scored))[-MOST_STEPS:] + 1
    times = time_axis(axes, rows["time"]) if "time" in rows else numbers
    axes.set_xlabel("Time" if "time" in rows else "Row")
    axes.plot(times, rows[f"actual_{target}"], color=INK, linewidth=2.6, alpha=0.35, label="Actual")
    axes.plot(
        times,
        rows[f"predicted_{target}"],
        color=BLUE,
        linewidth=1.1,
        zorder=3,
        label=label("model"),
    )
    for index, name in enumerate(rivals, 1):
        axes.plot(
            times, rows[f"{name}_{target}"], linewidth=0.9, label=label(name), **series_style(index)
        )
