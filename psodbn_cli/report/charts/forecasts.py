"""Forecasts of several steps: some over the actual values, and the error by step."""

from collections.abc import Iterator

import numpy as np

from psodbn_cli.evaluation.scoreboard import label, model_scores, naive_baselines, ranked_baselines
from psodbn_cli.report.drawing import Chart, legend_above, panels, time_axis, whole_ticks
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.record import Record
from psodbn_cli.report.style import BLUE, INK, WIDE, series_style

MOST_PANELS, MOST_PATHS, LEAST_STEPS = 4, 7, 100


def paths(record: Record) -> Iterator[Chart]:
    if not record.has_paths:
        return
    scored, horizon = record.scored, int(record.horizon or 1)
    groups = list(scored.groupby("series", sort=False)) if "series" in scored else [("", scored)]
    shown = [(name, rows, target) for name, rows in groups for target in record.targets]
    count, shown = len(shown), shown[:MOST_PANELS]
    figure, grid = panels(WIDE, 0.9 + 2.1 * len(shown), len(shown))
    place = "time" if "time" in scored else "row"
    for axes, (name, rows, target) in zip(grid, shown, strict=True):
        rows = rows.assign(x=time_axis(axes, rows[place]))
        actual = rows.drop_duplicates("x").sort_values("x")
        actual = actual[-max(LEAST_STEPS, MOST_PATHS * horizon) :]
        style = {"color": INK, "linewidth": 2.6, "alpha": 0.35, "label": "Actual"}
        axes.plot(actual["x"], actual[f"actual_{target}"], **style)  # type: ignore[arg-type]
        # From the latest origin backwards, each forecast that ends before the next begins.
        begins, legend = None, record.labels.model("model")
        for _, path in reversed(list(rows.groupby("forecast_from", sort=False))):
            if path["x"].min() < actual["x"].iloc[0]:
                break
            if begins is None or path["x"].max() < begins:
                line = {"marker": "o", "markevery": [0], "markersize": 3, "linewidth": 1.1}
                axes.plot(path["x"], path[f"predicted_{target}"], c=BLUE, label=legend, **line)  # type: ignore[arg-type]
                begins, legend = path["x"].min(), ""
        axes.set(ylabel=shortened(record.labels.column(target)), title=shortened(str(name), 60))
    grid[-1].set_xlabel(place.capitalize())
    legend_above(figure, grid[0])
    caption = f"The latest {record.split} forecasts, end to end. Each begins at a dot."
    note = f"These are the first {len(shown)} of {count:,} panels." * (count > len(shown))
    yield Chart("samples", "Forecast and actual", caption, figure, note)


def by_step(record: Record) -> Iterator[Chart]:
    result = record.result
    if not result or len(model_scores(result).get("by_step", ())) < 2:
        return
    metric, ranked = result["metric"], ranked_baselines(result)
    rivals = dict.fromkeys([naive_baselines(result)[0], "smoothing", ranked[0]])
    scores = {"model": model_scores(result)} | {name: result["baselines"][name] for name in rivals}
    figure, (axes,) = panels(WIDE, 3)
    for index, (name, entry) in enumerate(scores.items()):
        steps = sorted(map(int, entry["by_step"]))
        errors = np.array([entry["by_step"][str(step)][metric] for step in steps], float)
        axes.plot(steps, errors, label=record.labels.model(name), **series_style(index))
    axes.set(xlabel="Steps ahead", ylabel=label(metric))
    axes.update_datalim([(1, 0)])  # so that the margin above is a share of the whole height
    axes.set_ylim(bottom=0)
    whole_ticks(axes.xaxis)
    legend_above(figure, axes)
    caption = f"The {record.split} error at each step, beside the strongest baselines."
    yield Chart("steps", "Error by step", caption, figure)
