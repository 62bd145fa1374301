"""A classifier's ROC, precision-recall and calibration curves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from psodbn_cli.evaluation.confidence import wilson
from psodbn_cli.evaluation.roc import curves, ranking_scores
from psodbn_cli.evaluation.scoreboard import ranked_baselines
from psodbn_cli.formatting import number
from psodbn_cli.report.drawing import (
    Chart,
    legend_above,
    legend_entries,
    log_if_wide,
    panels,
    spaced_indices,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, DASHED, GREY, NARROW, series_style

MOST_CURVES, MOST_POINTS = 6, 2000
BIN_ROWS, FEWEST_BINS, MOST_BINS = 100, 5, 10
UNIT = (-0.02, 1.02)


class Detector(NamedTuple):
    """One model's probabilities of one class, and which rows are of that class."""

    label: str
    probabilities: np.ndarray
    positive: np.ndarray


def roc(record: Record) -> Iterator[Chart]:
    detectors, caption, footnote = _detectors(record)
    if not detectors:
        return
    figure, (axes,) = panels(NARROW, 4.0)
    for index, (label, *rows) in enumerate(detectors):
        rates, recall, _ = curves(*rows)
        auc = ranking_scores(*rows)["auc"]
        _curve(axes, np.r_[0, rates], np.r_[0, recall], index, f"{label} (AUC {auc:.4f})")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    caption += " The dotted line is chance."
    if (predicted := _predicted_positive(record)) is not None:
        positive = detectors[0].positive
        _mark(axes, record, predicted[~positive].mean(), predicted[positive].mean())
    axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=UNIT, ylim=UNIT)
    axes.legend(*legend_entries(axes), loc="lower right")
    yield Chart("roc", "ROC curves", caption, figure, footnote)


def precision_recall(record: Record) -> Iterator[Chart]:
    detectors, caption, footnote = _detectors(record)
    if not detectors:
        return
    figure, (axes,) = panels(NARROW, 4.6)
    for index, (label, *rows) in enumerate(detectors):
        _, recall, precision = curves(*rows)
        label += f" (AP {ranking_scores(*rows)['average_precision']:.4f})"
        _curve(axes, np.r_[0, recall], np.r_[precision[0], precision], index, label, "steps-pre")
    caption += " AP is the average precision."
    if (predicted := _predicted_positive(record)) is not None:
        positive = detectors[0].positive
        axes.axhline(positive.mean(), color=GREY, linewidth=0.8, linestyle=":")
        caption += " The dotted line is chance."
        if predicted.any():
            _mark(axes, record, predicted[positive].mean(), positive[predicted].mean())
    axes.set(xlabel="Recall", ylabel="Precision", xlim=UNIT, ylim=UNIT)
    legend_above(figure, axes, columns=2)  # any corner may hold a curve
    yield Chart("precision-recall", "Precision and recall", caption, figure, footnote)


def calibration(record: Record) -> Iterator[Chart]:
    if not record.classes or record.scored.empty:
        return
    table = record.scored[[f"probability_{name}" for name in record.classes]].to_numpy(float)
    if (positive := _positive(record)) is not None:
        stated, true = table[:, record.classes.index(positive)], _actual(record) == positive
        name = record.labels.on_axis(positive)
        across, up = f"Predicted probability of {name}", f"Share of rows that are {name}"
    else:
        stated, true = table.max(1), _actual(record) == np.array(record.classes)[table.argmax(1)]
        across, up = "Probability of the predicted class", "Share of rows that are right"
    count = int(np.clip(len(stated) // BIN_ROWS, FEWEST_BINS, MOST_BINS))
    bins = np.minimum(stated * count, count - 1).astype(int)
    figure, (axes, below) = panels(NARROW, 4.6, 2, sharex=True, height_ratios=[4, 1])
    axes.plot([0, 1], [0, 1], **DASHED)
    for rows in (bins == index for index in np.unique(bins)):
        share, low, high = wilson(true[rows].sum(), rows.sum())
        axes.plot([stated[rows].mean()] * 2, [low, high], color=BLUE, linewidth=1, alpha=0.6)
        axes.plot(stated[rows].mean(), share, "o", color=BLUE, markersize=5)
    axes.set(ylabel=up, xlim=UNIT, ylim=UNIT)
    sizes = np.bincount(bins, minlength=count)
    below.bar((np.arange(count) + 0.5) / count, sizes, 0.9 / count, color=GREY)
    if log_if_wide(below, "y", [1, sizes.max()], 50):
        below.set_ylim(bottom=0.5)
    else:
        whole_ticks(below.yaxis)
    below.set(xlabel=across, ylabel="Rows")
    caption = (
        f"The {record.split} rows in {count} bins, with 95% intervals. Calibrated probabilities "
        "lie on the dashed line."
    )
    yield Chart("calibration", "Calibration", caption, figure)


def _detectors(record: Record) -> tuple[list[Detector], str, str]:
    """Return each model of two classes, or else each class, with a caption and a footnote."""
    if not record.classes or record.scored.empty:
        return [], "", ""
    scored, actual = record.scored, _actual(record)
    if (positive := _positive(record)) is not None:
        rivals = [name for name in ranked_baselines(record.result) if name != "mean"]
        rivals = ["pso-dbn"] * record.is_mixed + rivals
        columns = {"model": ""} | {name: f"{name}_" for name in rivals}
        found = [
            Detector(record.labels.model(name), scored[column].to_numpy(float), actual == positive)
            for name, prefix in columns.items()
            if (column := f"{prefix}probability_{positive}") in scored
            and scored[column].notna().all()
        ]
        caption = f"Finding {record.labels.on_axis(positive)} among the {record.split} rows."
        footnote = f"{len(found) - MOST_CURVES} weaker baseline(s) are left out."
    else:
        found = [
            Detector(
                record.labels.on_axis(n, 18), scored[f"probability_{n}"].to_numpy(), actual == n
            )
            for n in record.classes
        ]
        caption = f"Each class against the rest, on the {record.split} rows."
        footnote = f"The {MOST_CURVES} classes with the lowest AUC, of {len(found)}."
    found = [each for each in found if each.positive.any() and not each.positive.all()]
    if positive is None and len(found) > MOST_CURVES:
        found.sort(key=lambda each: ranking_scores(*each[1:])["auc"] or 0)
    caption += " These are the first repeat's." * (
        bool(record.result.get("repeats")) and "window" not in scored
    )
    return found[:MOST_CURVES], caption, footnote * (len(found) > MOST_CURVES)


def _positive(record: Record) -> str | None:
    """Return the class of interest among two. A result of format 1 names none."""
    return record.result.get("positive", record.classes[1]) if len(record.classes) == 2 else None


def _actual(record: Record) -> np.ndarray:
    return record.values(record.scored, "actual")[:, 0]


def _predicted_positive(record: Record) -> np.ndarray | None:
    """Return whether each scored row was given the positive class, if there is one."""
    positive = _positive(record)
    return None if positive is None else record.values(record.scored, "model")[:, 0] == positive


def _curve(
    axes: Axes, x: np.ndarray, y: np.ndarray, index: int, label: str, steps: str = "default"
) -> None:
    shown = spaced_indices(len(x), MOST_POINTS)
    style = series_style(index)
    style.update(linewidth=1.1 if index else 1.8, zorder=2 if index else 3)
    axes.plot(x[shown], y[shown], label=label, drawstyle=steps, **style)


def _mark(axes: Axes, record: Record, x: float, y: float) -> None:
    label = f"At its threshold, {number(record.result.get('threshold') or 0.5, 3)}"
    axes.plot(x, y, "o", color=BLUE, markersize=7, markeredgecolor="white", zorder=4, label=label)
