"""The model beside its baselines: with intervals, over repeats, and class by class."""

from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from psodbn_cli.evaluation.metrics import HIGHER_IS_BETTER
from psodbn_cli.evaluation.scoreboard import repeat_scores
from psodbn_cli.formatting import aligned, number
from psodbn_cli.report.drawing import Chart, log_if_wide, named_rows, panels
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREY, INK, NARROW, WIDE
from psodbn_cli.report.wording import confusion_counts

MOST_CLASSES = 25


def boxes(axes: Axes, samples: Mapping[str, np.ndarray], marked: Container[str]) -> None:
    """Draw a horizontal box per sample with its values as dots; the `marked` ones are blue."""
    lines, rng = {"color": INK, "linewidth": 0.8}, np.random.default_rng(0)
    axes.boxplot(
        list(samples.values()),
        tick_labels=list(samples),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        boxprops=lines,
        whiskerprops=lines,
        capprops=lines,
        medianprops=lines | {"linewidth": 1.8},
    )
    for place, (name, values) in enumerate(samples.items(), 1):
        heights = place + rng.uniform(-0.2, 0.2, len(values))
        colour = BLUE if name in marked else GREY
        axes.plot(values, heights, "o", color=colour, alpha=0.6, markeredgewidth=0)
    axes.invert_yaxis()
    axes.grid(False, axis="y")


def score_boxes(
    record: Record, samples: Mapping[str, np.ndarray], marked: Container[str], width: float = WIDE
) -> Figure:
    """Return a box plot of each labelled sample of the headline score."""
    figure, (axes,) = panels(width, 1.0 + 0.3 * len(samples))
    boxes(axes, samples, marked)
    log_if_wide(axes, "x", np.concatenate(list(samples.values())))
    axes.set_xlabel(_directed_label(record))
    return figure


def baselines(record: Record) -> Iterator[Chart]:
    if not record.result or not (found := record.confidence):
        return
    higher = record.result["metric"] in HIGHER_IS_BETTER
    scores = _distinct(record, found.scores)
    centres = {name: estimate.value for name, estimate in scores.items()}
    shown, remark = without_far_naive(scores, centres, "mean", record.labels.model)
    ordered = sorted(shown.items(), key=lambda item: item[1].value, reverse=higher)
    figure, axes = named_rows([record.labels.model(name) for name, _ in ordered], NARROW, 0.31)
    for place, (name, estimate) in enumerate(ordered):
        colour = BLUE if name in ("model", "pso-dbn") else GREY
        axes.plot([estimate.low, estimate.high], [place, place], color=colour, linewidth=2)
        axes.plot(estimate.value, place, "o", color=colour, markersize=6, markeredgecolor="white")
        weight, across = "bold" if name == "model" else "normal", axes.get_yaxis_transform()
        text = aligned(estimate.value, found.scores["model"].value)
        axes.text(1.02, place, text, transform=across, va="center", size=8, weight=weight)
    axes.grid(True, axis="y")
    log_if_wide(axes, "x", list(shown.values()))
    axes.set_xlabel(_directed_label(record))
    caption = f"Lines are 95% intervals, from {found.method}."
    caption += found.scope and f" These are the scores {found.scope}."
    yield Chart("baselines", "The model and the baselines", caption, figure, remark)


def repeats(record: Record) -> Iterator[Chart]:
    if len(record.result.get("repeats") or []) < 2:
        return
    higher = record.result["metric"] in HIGHER_IS_BETTER
    scores = _distinct(record, repeat_scores(record.result))
    centres = {name: values.mean() for name, values in scores.items()}
    shown, remark = without_far_naive(scores, centres, "mean", record.labels.model)
    samples = sorted(shown.items(), key=lambda item: item[1].mean(), reverse=higher)
    label = record.labels.model
    marked = label("model"), label("pso-dbn")
    figure = score_boxes(record, {label(name): each for name, each in samples}, marked, NARROW)
    caption = f"A dot for each of {record.splits}; boxes are quartiles and the median."
    yield Chart("repeats", "Spread over repeats", caption, figure, remark)


def confusion(record: Record) -> Iterator[Chart]:
    if not record.classes:
        return
    figure, footnote = confusion_figure(record, confusion_counts(record.result))
    caption = f"{record.split.capitalize()} rows by class"
    caption += f", summed over {record.splits}." if record.result.get("repeats") else "."
    yield Chart("confusion", "Confusion matrix", caption, figure, footnote)


def confusion_figure(record: Record, counts: np.ndarray) -> tuple[Figure, str]:
    """Return the figure of a confusion matrix, and a sentence on any classes that it leaves out."""
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    kept = np.sort(np.argsort(-counts.sum(1), kind="stable")[:MOST_CLASSES])
    counts, shares = counts[np.ix_(kept, kept)], shares[np.ix_(kept, kept)]
    side = float(np.clip(2.6 + 0.3 * len(kept), 4.0, WIDE))
    figure, (axes,) = panels(side, side - 0.8)
    edges = np.arange(len(kept) + 1) - 0.5
    cells = axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        if count or len(kept) <= 10:
            colour, size = "white" if shares[row, column] > 0.55 else INK, 9 - len(kept) // 7
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=size)
    names = [record.labels.on_axis(record.classes[index], 18) for index in kept]
    slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, names)) * len(names) > 30
    axes.set_xticks(range(len(kept)), names, **slanted if crowded else {})  # type: ignore[arg-type]
    axes.set_yticks(range(len(kept)), names)
    target = record.labels.on_axis(record.targets[0])
    axes.set(xlabel=f"Predicted {target}", ylabel=f"Actual {target}", ylim=edges[[-1, 0]])
    axes.grid(False)
    figure.colorbar(cells, label="Share of the actual class")
    cut = len(kept) < len(record.classes)
    return figure, f"The {len(kept)} commonest of {len(record.classes)} classes." * cut


def _directed_label(record: Record) -> str:
    direction = "higher" if record.result["metric"] in HIGHER_IS_BETTER else "lower"
    return f"{record.score_label}; {direction} is better"


def _distinct(record: Record, scores: dict[str, Any]) -> dict[str, Any]:
    """Return the scores without those of `pso-dbn`, if it is the model."""
    return {name: each for name, each in scores.items() if name != "pso-dbn" or record.is_mixed}


def without_far_naive(
    scores: dict[str, Any], centres: dict[str, float], naive: str, label: Callable[[str], str] = str
) -> tuple[dict[str, Any], str]:
    """Return the scores without the `naive` one if it would squeeze the others, and a remark."""
    others = {name: values for name, values in scores.items() if name != naive}
    values, mean = np.concatenate(list(others.values())), centres.get(naive)
    if mean is None or np.abs(values - mean).min() <= np.ptp(values):
        return scores, ""
    return others, f"{label(naive)}, at {number(mean)}, is off the scale."
