"""Prediction intervals on the test rows, and whether narrow and wide ones hold alike."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from psodbn_cli.evaluation.confidence import wilson
from psodbn_cli.formatting import number
from psodbn_cli.report.charts.fit import drawn_targets, more_targets
from psodbn_cli.report.drawing import Chart, legend_above, panels, spaced_indices, whole_ticks
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, DASHED, INK, RED, WIDE

MOST_ROWS, BINS, BIN_ROWS = 80, 4, 10


def intervals(record: Record) -> Iterator[Chart]:
    scores = record.result.get("intervals")
    if not scores or not (targets := drawn_targets(record)):
        return
    figure, grid = panels(WIDE, 0.6 + 2.4 * len(targets), len(targets), 2, width_ratios=[5, 2])
    for left, right, target in zip(grid[::2], grid[1::2], targets, strict=True):
        names = [f"{prefix}_{target}" for prefix in ("predicted", "lower", "upper", "actual")]
        rows = record.scored[names].dropna().sort_values(names[0], kind="stable").to_numpy(float)
        _by_prediction(left, rows, f"{scores['level']:.0%} interval")
        left.set_ylabel(record.labels.on_axis(target))
        if len(rows):
            _by_width(right, rows, scores["level"])
        right.set_xlabel(f"Mean width ({record.labels.unit_or_name(target, 14)})")
    legend_above(figure, grid[0])
    caption = (
        "Left: the test rows with their intervals. Right: the coverage of the narrowest to the "
        "widest intervals, with 95% limits; it should lie near the dashed line for all."
    )
    footnote = f"Left: {MOST_ROWS} of {scores['rows']:,} test rows, evenly spaced by prediction."
    footnote = footnote * (scores["rows"] > MOST_ROWS) + more_targets(record)
    yield Chart("intervals", "Prediction intervals", caption, figure, footnote)


def _by_prediction(axes: Axes, rows: np.ndarray, label: str) -> None:
    ranks = spaced_indices(len(rows), MOST_ROWS)
    (predicted, low, high, actual), places = rows[ranks].T, ranks + 1
    inside = (low <= actual) & (actual <= high)
    axes.vlines(places, low, high, color=BLUE, alpha=0.35, linewidth=2.5, label=label)
    axes.plot(places, predicted, color=BLUE, linewidth=1, label="Predicted")
    axes.plot(places[inside], actual[inside], "o", color=INK, markersize=2, label="Actual, inside")
    axes.plot(places[~inside], actual[~inside], "x", color=RED, label="Actual, outside")
    axes.set_xlabel("Row, in order of prediction")
    whole_ticks(axes.xaxis)


def _by_width(axes: Axes, rows: np.ndarray, level: float) -> None:
    _, low, high, actual = rows.T
    inside, widths = (low <= actual) & (actual <= high), high - low
    count = int(np.clip(len(rows) // BIN_ROWS, 1, BINS))
    bins = np.array_split(widths.argsort(kind="stable"), count)
    shares = [wilson(inside[members].sum(), len(members)) for members in bins]
    for place, share in enumerate(shares):
        axes.plot([place, place], [share.low, share.high], color=BLUE, linewidth=1.5)
        axes.plot(place, share.value, "o", color=BLUE, markersize=5)
    axes.axhline(level, **DASHED)
    axes.set_xticks(range(count), [number(widths[members].mean(), 2) for members in bins])
    bottom = min(0.5, *(share.low for share in shares))
    axes.set(ylabel="Rows inside", xlim=(-0.5, count - 0.5), ylim=(bottom, 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
