"""A forecast's scores by step and in MASE, its naive baselines, and its columns of predictions."""

from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.forecasting.samples import PERSISTENCE, SMOOTHING, Samples
from psodbn_cli.evaluation.metrics import Scores, forecast_scores
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.model.series import ORIGIN, STEP
from psodbn_cli.model.table import target_columns


def sample_scores(split: PreparedSplit, rows: np.ndarray, predicted: np.ndarray) -> Scores:
    """Score forecasts of these samples, overall and `by_step`. Targets are averaged."""
    samples, names = _samples(split), split.dataset.schema.targets
    actual, steps = split.actual[rows], samples.steps[rows]
    runs = samples.history.starts[samples.origins[rows]] * (steps.max() + 1) + steps
    scores = forecast_scores(actual, predicted, names, split.spans, runs)
    errors, units = np.abs(predicted - actual), samples.naive_error[rows]
    terms = {"mae": errors, "rmse": errors**2, "mase": errors / np.where(units > 0, units, np.nan)}
    tables = {key: pd.DataFrame(values, columns=list(names)) for key, values in terms.items()}
    for name, entry in scores.get("per_target", {}).items():
        entry["mase"] = _number(tables["mase"][name].mean())
    by_step = pd.DataFrame({k: t.groupby(steps).mean().mean(axis=1) for k, t in tables.items()})
    by_step["rmse"] **= 0.5
    return scores | {
        "mase": _number(tables["mase"].mean().mean()),
        "by_step": {
            str(step): {key: _number(value) for key, value in row.items()}
            for step, row in by_step.to_dict("index").items()
        },
    }


def simple_baselines(samples: Samples) -> list[str]:
    """Return the names of the forecasts that every result stands beside."""
    drift = ["drift"] * samples.design.windows.difference
    return ["mean", PERSISTENCE, *drift, *samples.design.seasonal_names.values(), SMOOTHING]


def simple_outputs(
    name: str, split: PreparedSplit, train: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return a simple baseline's outputs for some samples, given those to learn from."""
    samples = _samples(split)
    last, steps = samples.naive[PERSISTENCE], samples.steps[:, None]
    series = samples.history.starts[samples.origins]

    def mean_of_series(values: np.ndarray, unseen: np.ndarray | float) -> np.ndarray:
        means = pd.DataFrame(values[train]).groupby(series[train]).mean().reindex(series[rows])
        return np.where(means.isna(), unseen, means)

    if name == "mean":
        values = mean_of_series(split.actual, last[rows])
    elif name == "drift":
        values = last[rows] + steps[rows] * mean_of_series((split.actual - last) / steps, 0)
    else:
        values = (samples.smoothing if name == SMOOTHING else samples.naive[name])[rows]
    return samples.outputs(values, rows)


def sample_columns(split: PreparedSplit, rows: np.ndarray) -> dict[str, Any]:
    """Return the columns of predictions.csv that say which forecast a row is."""
    samples, series, times = _samples(split), split.dataset.series, split.dataset.times
    assert series
    origins, columns = samples.origins[rows], dict[str, Any]()
    if series.keys.series:
        columns["series"] = series.labels[series.history.series[origins]]
    made = series.source_rows[origins]
    if series.time and times is not None:
        columns["time"], made = times[rows], series.history.times[origins]
        made = as_datetimes(made) if series.time.kind == "date" else made
    units = target_columns(series.schema, "mase_unit", samples.naive_error[rows])
    return columns | {ORIGIN: made, STEP: samples.steps[rows]} | units


def _samples(split: PreparedSplit) -> Samples:
    assert split.dataset.samples
    return split.dataset.samples


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
