"""Scores, in the target's own units."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Scores = dict[str, Any]

LABELS = {
    "rmse": "RMSE",
    "mse": "MSE",
    "relative_mse": "MSE / variance",
    "mae": "MAE",
    "mape": "MAPE %",
    "r2": "R²",
    "rpd": "RPD",
    "scaled_mse": "Scaled MSE",
    "pcd": "PCD",
    "mean_error": "Mean error",
    "median_error": "Median",
    "p90_error": "90th pct",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "log_loss": "Log loss",
}
HIGHER_IS_BETTER = {"r2", "rpd", "pcd", "accuracy", "precision", "recall", "f1"}
HEADLINES = (
    ("mean_error", "median_error", "p90_error"),
    ("accuracy", "f1", "log_loss"),
    ("scaled_mse", "mse", "rmse", "pcd"),  # R² is left out: any trend flatters it
    ("relative_mse", "r2"),
    ("rmse", "mae", "r2"),
)


def headline(scores: Mapping[str, Any]) -> list[str]:
    """The few keys that a table shows."""
    keys = next((keys for keys in HEADLINES if keys[0] in scores), ())
    return [key for key in keys if key in scores]


def regression_scores(actual: np.ndarray, predicted: np.ndarray, names: Sequence[str]) -> Scores:
    """Of (rows, targets) arrays. Several targets are scored each and, averaged, overall."""
    each = [_one_target(*pair) for pair in zip(actual.T, predicted.T, strict=True)]
    scores = summarise(each, np.mean)
    scores["rmse"] = scores["mse"] ** 0.5
    if scores["mape"] is None:
        scores["mape_undefined"] = "the target holds 0"
    if len(names) > 1:
        for own in (scores, *each):  # so that no target counts more for having larger units
            own["relative_mse"] = None if own["r2"] is None else 1 - own["r2"]
        scores["per_target"] = dict(zip(names, each, strict=True))
    return scores


def forecast_scores(
    actual: np.ndarray, predicted: np.ndarray, names: Sequence[str], spans: np.ndarray
) -> Scores:
    """Of rows in time order. Adds the MSE on the scale where each target's span is 1, and PCD:
    the share of consecutive pairs in which forecast and target move the same way."""
    scores = regression_scores(actual, predicted, names)
    scaled = np.mean(((predicted - actual) / spans) ** 2, axis=0)
    # Rounded, so that a constant forecast does not move by its last bit.
    ours, theirs = (np.diff(own, axis=0) / spans for own in (predicted, actual))
    alike = np.sign(ours.round(12)) == np.sign(theirs.round(12))
    each = [
        {"scaled_mse": float(error), "pcd": float(pairs.mean()) if len(pairs) else None}
        for error, pairs in zip(scaled, alike.T, strict=True)
    ]
    for own, more in zip(scores.get("per_target", {}).values(), each, strict=False):
        own |= more
    return scores | summarise(each, np.mean)


def diebold_mariano(ours: np.ndarray, theirs: np.ndarray, horizon: int) -> float:
    """The one-sided p-value that `ours`, a loss per step, is lower only by chance.

    Forecasts `horizon` ahead overlap, so the variance includes autocovariances up to that lag.
    The small-sample correction is that of Harvey, Leybourne & Newbold (1997).
    """
    from scipy.special import stdtr

    gain, steps = theirs - ours, len(ours)
    if steps <= 2 * horizon or not gain.any():
        return 1.0
    centred = gain - gain.mean()
    overlap = sum(centred[lag:] @ centred[:-lag] for lag in range(1, horizon))
    variance = (centred @ centred + 2 * max(overlap, 0)) / steps**2
    correction = (steps - horizon) * (steps - horizon + 1) / steps**2
    with np.errstate(divide="ignore"):
        return float(stdtr(steps - 1, -gain.mean() * np.sqrt(correction / variance)))


def position_scores(actual: np.ndarray, predicted: np.ndarray, axes: Sequence[str]) -> Scores:
    """Of (tags, axes) arrays: statistics of the distances, and the mean error along each axis."""
    offsets = np.abs(predicted - actual)
    distances = np.linalg.norm(offsets, axis=1)
    return {
        "mean_error": float(distances.mean()),
        "median_error": float(np.median(distances)),
        "p90_error": float(np.quantile(distances, 0.9)),
        "per_axis": dict(zip(axes, offsets.mean(0).tolist(), strict=True)),
    }


def class_scores(actual: np.ndarray, chances: np.ndarray, classes: Sequence[str]) -> Scores:
    """Of class codes (rows, 1) and probabilities (rows, classes). A code of -1 is always missed.

    Precision, recall and F1 are unweighted means over the classes that occur or are predicted.
    """
    codes, guesses, count = actual[:, 0].astype(int), chances.argmax(1), len(classes)
    known = codes >= 0
    confusion = np.bincount((codes * count + guesses)[known], minlength=count**2).reshape(count, -1)
    hits, rows, guessed = np.diag(confusion), confusion.sum(1), np.bincount(guesses, None, count)
    each = {
        "precision": hits / np.maximum(guessed, 1),
        "recall": hits / np.maximum(rows, 1),
        "f1": 2 * hits / np.maximum(rows + guessed, 1),
    }
    present = np.flatnonzero(rows + guessed).tolist()
    return {
        "accuracy": float(hits.sum() / len(codes)),
        **{key: float(values[present].mean()) for key, values in each.items()},
        "log_loss": log_loss(actual, chances),
        "per_class": {
            classes[c]: {key: float(values[c]) for key, values in each.items()} for c in present
        },
        "confusion": confusion.tolist(),  # a row per actual class
    }


def log_loss(actual: np.ndarray, chances: np.ndarray) -> float:
    codes = actual[:, 0].astype(int)
    given = np.where(codes >= 0, chances[np.arange(len(codes)), codes], 0)
    return float(-np.log(np.maximum(given, 1e-15)).mean())


def summarise(runs: Sequence[Mapping[str, Any]], statistic: Any) -> Scores:
    """A statistic of each number in like-shaped scores; None where any run has None."""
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
    """The standard deviation of a sample; NaN for a single value."""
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
