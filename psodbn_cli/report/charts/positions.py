"""Estimated positions: how large the errors are, and where."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.report.charts.error_maps import error_map
from psodbn_cli.report.drawing import (
    Chart,
    legend_above,
    log_if_wide,
    panels,
    spaced_indices,
    whole_ticks,
)
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, GREEN, GREY, INK, NARROW, WIDE, series_style

MOST_STEPS = 1000
MOST_TAGS = 120
MOST_REFERENCES = 3000


def error_cdf(record: Record) -> Iterator[Chart]:
    """Yield the distribution of each method's distances from the true positions."""
    if not record.locates or not len(record.scored):
        return
    names = [name for name in _methods(record) if name == "model" or record.predicts(name)]
    actual = record.values(record.scored, "actual")
    offsets = [(record.labels.model(n), record.values(record.scored, n) - actual) for n in names]
    figure, _ = cdf_figure(record, offsets)
    caption = "A curve further up and to the left is better. The longest errors are off the scale."
    yield Chart("error-cdf", "Distribution of the error", caption, figure)


def cdf_figure(
    record: Record, offsets: Sequence[tuple[str, np.ndarray]]
) -> tuple[Figure, pd.DataFrame]:
    """Return the cumulative distribution of each labelled (rows, axes) array's lengths.

    The first is drawn in bold. The table holds the curves' points.
    """
    figure, (axes,) = panels(NARROW, 3.6)
    curves, reach = [], []
    for number, (label, misses) in enumerate(offsets):
        errors = np.linalg.norm(misses, axis=1)
        errors = np.sort(errors[~np.isnan(errors)])
        shown = spaced_indices(len(errors), MOST_STEPS)
        x, y = np.append(0, errors[shown]), 100 * np.append(0, shown + 1) / len(errors)
        style = series_style(number)
        style |= {} if number else {"linewidth": 2, "zorder": 3}
        axes.step(x, y, where="post", label=label, **style)
        curves.append(pd.DataFrame({"model": label, "error": x, "percent": y}))
        reach.append(np.quantile(errors, 0.97))
    # The poorest methods' tails would squeeze the others into a corner.
    axes.set(xlim=(0, 1.1 * max(reach[0], np.median(reach)) or 1), ylim=(0, 101))
    axes.set_xlabel(f"Position error ({record.distance_unit})")
    axes.set_ylabel(f"{record.split.capitalize()} rows within it (%)")
    legend_above(figure, axes, columns=3)
    return figure, pd.concat(curves)


def floor_plan(record: Record) -> Iterator[Chart]:
    if not record.locates or not len(record.scored) or len(record.targets) < 2:
        return
    rng = np.random.default_rng(0)
    drawn = record.scored.iloc[rng.permutation(len(record.scored))[:MOST_TAGS]]
    actual, estimated = record.values(drawn, "actual"), record.values(drawn, "model")
    references = record.first_repeat("predictions.csv").query("split != 'test'")
    points = np.unique(record.values(references, "actual"), axis=0)
    known = rng.permutation(points)[:MOST_REFERENCES]
    readers = _readers(record)[1]
    views = [(1, "From above"), (2, "From the side")][: len(record.targets) - 1]
    everything = np.vstack([known, actual, estimated, readers])
    spans = np.nanmax(everything, axis=0) - np.nanmin(everything, axis=0)
    spans[spans == 0] = 1
    scale = min((WIDE - 0.8) / spans[0], 3.9 / spans[1])  # inches per unit
    inches = [np.clip(scale * spans[up], 1.3, 3.9 / up) for up, _ in views]
    height = sum(inches) + 0.3 + 0.7 * len(views)
    figure, grid = panels(
        max(NARROW, scale * spans[0] + 0.8), height, len(views), height_ratios=inches
    )
    names = _axis_names(record)
    for axes, (up, title) in zip(grid, views, strict=True):
        pairs = np.stack([actual[:, [0, up]], estimated[:, [0, up]]], axis=1)
        axes.plot(*known[:, [0, up]].T, ".", color="#c8c8c8", markersize=3, label="Reference point")
        axes.add_collection(LineCollection(list(pairs), colors=GREY, linewidths=0.6, zorder=2))
        axes.plot(*pairs[:, 0].T, "o", color=INK, markersize=5.5, mew=0.7, mfc="none", label="True")
        axes.plot(*pairs[:, 1].T, "o", color=BLUE, markersize=3, label="Estimated")
        if len(readers):
            axes.plot(*readers[:, [0, up]].T, "^", color=GREEN, markersize=7, label="Reader")
        axes.set(xlabel=names[0], ylabel=names[up])
        axes.set_title(title if len(views) > 1 else "")
        if up == 1:
            axes.set_aspect("equal")
    legend_above(figure, grid[0])
    caption = "A line joins each true position to its estimate."
    footnote = f"{len(drawn)} of the {len(record.scored):,} rows, drawn at random."
    footnote *= len(drawn) < len(record.scored)
    yield Chart("positions", "True and estimated positions", caption, figure, footnote)


def validation_map(record: Record) -> Iterator[Chart]:
    if not record.locates or len(record.targets) < 2:
        return
    if not len(rows := record.rows_of("validation")):
        return
    actual = record.values(rows, "actual")
    errors = np.linalg.norm(record.values(rows, "model") - actual, axis=1)
    names, readers = _readers(record)
    figure = error_map(actual, errors, readers, names, _axis_names(record), record.distance_unit)
    caption = (
        "The mean error of the validation rows nearby, at any height. Each was placed by nets that "
        "never saw its point."
    )
    yield Chart("error-map", "Where the errors are", caption, figure)


def methods(record: Record) -> Iterator[Chart]:
    curves = record.table("convergence.csv")
    if not record.locates or not len(curves):
        return
    figure, (axes,) = panels(NARROW, 3.3)
    for name, curve in curves.groupby("method", sort=False):
        label = record.labels.model(
            "nets_alone" if name == "model" and record.is_mixed else str(name)
        )
        style = series_style(_methods(record).index(str(name)))
        style["marker"] = "." if len(curve) < 30 else ""
        axes.plot(curve["iteration"], curve["validation_error"], label=label, **style)
    log_if_wide(axes, "y", curves["validation_error"])
    whole_ticks(axes.xaxis)
    axes.set(xlabel="Iteration", ylabel=f"Validation mean error ({record.distance_unit})")
    legend_above(figure, axes)
    caption = "The nets alone, averaged over the folds. A baseline's iteration may be an epoch."
    yield Chart("methods", "Convergence of each method", caption, figure)


def _axis_names(record: Record) -> list[str]:
    return [
        record.labels.on_axis(name)
        + " (m)" * (record.distance_unit == "m" and not record.labels.unit(name))
        for name in record.targets
    ]


def _readers(record: Record) -> tuple[list[str], np.ndarray]:
    """Return the names and (readers, axes) positions of the readers whose places are known."""
    dataset, axes = record.config["dataset"], len(record.targets)
    places = dataset.get("reader_positions") or {}
    if dataset.get("builtin") and record.targets == [*"xyz"[:axes]]:
        simulated = WarehouseConfig(**record.config["simulator"]).places
        places = {str(number): place for number, place in enumerate(simulated, 1)}
    padded = [[*place, np.nan][:axes] for place in places.values()]
    return list(places), np.array(padded, float).reshape(-1, axes)


def _methods(record: Record) -> list[str]:
    """Return the methods in the order that gives each its colour."""
    return ["model", *record.result["baselines"], "noise_floor"]
