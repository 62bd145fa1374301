"""Scores, in the target's own units.

They use NumPy alone: importing scikit-learn's metrics would slow `predict` by a third or more.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.roc import ranking_scores

Scores = dict[str, Any]

LABELS = {
    "rmse": "RMSE",
    "mse": "MSE",
    "relative_mse": "MSE / variance",
    "mae": "MAE",
    "mase": "MASE",
    "mape": "MAPE %",
    "r2": "R²",
    "rpd": "RPD",
    "scaled_mse": "Scaled MSE",
    "pcd": "PCD",
    "mean_error": "Mean error",
    "median_error": "Median",
    "p90_error": "90th pct",
    "auc": "AUC",
    "positive_recall": "Recall",
    "positive_precision": "Precision",
    "positive_f1": "F1",
    "average_precision": "Avg precision",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "log_loss": "Log loss",
}
CLASS_SHARES = {"auc", "average_precision", "accuracy"} | {
    prefix + key for prefix in ("", "positive_") for key in ("precision", "recall", "f1")
}
HIGHER_IS_BETTER = {"r2", "rpd", "pcd", *CLASS_SHARES}
POSITIVE_SCORES = ("auc", "positive_recall", "positive_precision", "average_precision", "accuracy")
FORECAST_SCORES = ("mae", "rmse", "mase")  # R² is left out: any trend flatters it
STOCK_SCORES = ("scaled_mse", "mse", "rmse", "pcd")  # those of Pu & Lin (2014)
HEADLINES = (
    ("mean_error", "median_error", "p90_error"),
    ("accuracy", "f1", "auc", "log_loss"),
    ("relative_mse", "r2"),
    ("rmse", "mae", "r2"),
)


def headline(scores: Mapping[str, Any], metric: str | None = None) -> list[str]:
    """Return the keys of the few scores that a short table shows, given the deciding one."""
    keys: Sequence[str] = next((keys for keys in HEADLINES if keys[0] in scores), ())
    if "positive_recall" in scores:
        keys = POSITIVE_SCORES
    if "scaled_mse" in scores:
        keys = STOCK_SCORES if metric == "rmse" else FORECAST_SCORES
    return [key for key in keys if key in scores]


def score_outputs(schema: Schema, actual: np.ndarray, outputs: np.ndarray) -> Scores:
    """Score a member's outputs against target values or class codes."""
    if schema.classes:
        return class_scores(actual, outputs, schema)
    return regression_scores(actual, outputs, schema.targets)


def regression_scores(actual: np.ndarray, predicted: np.ndarray, names: Sequence[str]) -> Scores:
    """Score (rows, targets) arrays. Several targets are scored each and, averaged, overall.

    NaN in `actual` leaves that row out for that target. A target with no value at all is left out.
    """
    per_target = {
        name: _one_target(values[known], predictions[known])
        for name, values, predictions in zip(names, actual.T, predicted.T, strict=True)
        if (known := ~np.isnan(values)).any()
    }
    scores = summarise(list(per_target.values()), np.mean)
    scores["rmse"] = scores["mse"] ** 0.5
    if scores["mape"] is None:
        scores["mape_undefined"] = "the target holds 0"
    if len(names) > 1:
        for key in ("r2", "rpd"):  # a constant target has neither, and does not count
            defined = [entry[key] for entry in per_target.values() if entry["r2"] is not None]
            scores[key] = float(np.mean(defined)) if defined and None not in defined else None
        for entry in (scores, *per_target.values()):  # no target counts more for larger units
            entry["relative_mse"] = None if entry["r2"] is None else 1 - entry["r2"]
        scores["per_target"] = per_target
    return scores


def forecast_scores(
    actual: np.ndarray,
    predicted: np.ndarray,
    names: Sequence[str],
    spans: np.ndarray,
    runs: np.ndarray | None = None,
) -> Scores:
    """Score rows in time order, as `regression_scores` does and in two more ways.

    `scaled_mse` is the MSE on the scale where each target's span is 1. `pcd` is the share of
    consecutive pairs of rows in which forecast and target move the same way. Only rows with the
    same number in `runs`, such as those of one series and step, make a pair.
    """
    scores = regression_scores(actual, predicted, names)
    runs = np.zeros(len(actual)) if runs is None else runs
    order = np.argsort(runs, kind="stable")
    actual, predicted, runs = actual[order], predicted[order], runs[order]
    extras = {
        name: _one_forecast(values[known], forecasts[known], span, runs[known])
        for name, values, forecasts, span in zip(names, actual.T, predicted.T, spans, strict=True)
        if (known := ~np.isnan(values)).any()
    }
    for name, entry in scores.get("per_target", {}).items():
        entry |= extras[name]
    return scores | summarise(list(extras.values()), np.mean)


def position_scores(actual: np.ndarray, predicted: np.ndarray, axes: Sequence[str]) -> Scores:
    """Score (tags, axes) arrays by their distances, and by the mean error along each axis."""
    offsets = np.abs(predicted - actual)
    distances = np.linalg.norm(offsets, axis=1)
    return {
        "mean_error": float(distances.mean()),
        "median_error": float(np.median(distances)),
        "p90_error": float(np.quantile(distances, 0.9)),
        "per_axis": dict(zip(axes, offsets.mean(0).tolist(), strict=True)),
    }


def class_scores(actual: np.ndarray, probabilities: np.ndarray, schema: Schema) -> Scores:
    """Score probabilities (rows, classes) against class codes (rows, 1). -1 is always missed.

    Precision, recall and F1 are unweighted means over the classes that occur or are predicted.
    AUC and average precision are those of the positive class or, without one, means over the
    classes that occur, each against the rest. With a threshold, the positive class's scores are
    also given as `positive_recall` and so on.
    """
    codes, predicted = actual[:, 0].astype(int), schema.predicted_classes(probabilities)
    confusion = confusion_matrix(codes, predicted, count := len(schema.classes))
    hits, rows, claimed = np.diag(confusion), confusion.sum(1), np.bincount(predicted, None, count)
    each = {
        "precision": hits / np.maximum(claimed, 1),
        "recall": hits / np.maximum(rows, 1),
        "f1": 2 * hits / np.maximum(rows + claimed, 1),
    }
    present = np.flatnonzero(rows + claimed).tolist()
    ranking = {c: ranking_scores(probabilities[:, c], codes == c) for c in range(count)}
    ranked = np.flatnonzero(rows).tolist() if schema.positive is None else [schema.positive]
    scores = {
        "accuracy": float(hits.sum() / len(codes)),
        **{key: float(values[present].mean()) for key, values in each.items()},
        **summarise([ranking[c] for c in ranked or [0]], np.mean),
        "log_loss": log_loss(actual, probabilities),
        "per_class": {
            schema.classes[c]: {key: float(values[c]) for key, values in each.items()} | ranking[c]
            for c in present
        },
        "confusion": confusion.tolist(),  # a row per actual class
    }
    if schema.positive is not None and schema.threshold is not None:
        scores |= {f"positive_{key}": float(each[key][schema.positive]) for key in each}
    return scores


def confusion_matrix(codes: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Count the predicted classes, with a row per actual class. A code of -1 is left out."""
    pairs = (codes * classes + predicted)[codes >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def log_loss(actual: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the mean negative log probability of the actual class codes (rows, 1)."""
    codes = actual[:, 0].astype(int)
    given = np.where(codes >= 0, probabilities[np.arange(len(codes)), codes], 0)
    return float(-np.log(np.maximum(given, 1e-15)).mean())


def summarise(runs: Sequence[Mapping[str, Any]], statistic: Any) -> Scores:
    """Return a statistic of each number in like-shaped scores; None where any run has None."""
    summary: Scores = {}
    for key in dict.fromkeys(key for run in runs for key in run):
        values = [run[key] for run in runs if key in run]
        if any(value is None for value in values):
            summary[key] = None
        elif isinstance(values[0], Mapping):
            summary[key] = summarise(values, statistic)
        elif isinstance(values[0], str):
            summary[key] = values[0]
        else:
            summary[key] = np.asarray(statistic(values, axis=0)).tolist()
    return summary


def sample_sd(values: Sequence[Any], axis: int = 0) -> Any:
    """Return the standard deviation of a sample, or NaN for a single value."""
    return np.std(values, axis, ddof=1) if len(values) > 1 else np.nan


def _one_target(actual: np.ndarray, predicted: np.ndarray) -> Scores:
    errors = np.abs(predicted - actual)
    mse = float(np.mean(errors**2))
    variance = float(actual.var()) if np.ptp(actual) else 0.0  # rounding gives 0.1, 0.1, 0.1 some
    return {
        "rmse": mse**0.5,
        "mse": mse,
        "mae": float(errors.mean()),
        "mape": float(100 * np.mean(errors / np.abs(actual))) if actual.all() else None,
        "r2": 1 - mse / variance if variance else None,
        "rpd": float(actual.std(ddof=1)) / mse**0.5 if mse and variance else None,
    }


def _one_forecast(
    actual: np.ndarray, predicted: np.ndarray, span: float, runs: np.ndarray
) -> Scores:
    # Rounded, so that a constant forecast does not move by its last bit.
    forecast_moves, moves = np.sign(
        (np.diff([predicted, actual])[:, np.diff(runs) == 0] / span).round(12)
    )
    return {
        "scaled_mse": float(np.mean(((predicted - actual) / span) ** 2)),
        "pcd": float(np.mean(forecast_moves == moves)) if len(moves) else None,
    }
