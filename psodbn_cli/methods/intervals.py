"""Fitting prediction intervals on the out-of-fold errors of a model and its alternatives."""

import math
from collections.abc import Mapping

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import FLOORED, Transform
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.conformal import fit_conformal
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.heads import CHUNK_CELLS
from psodbn_cli.model.intervals import (
    ErrorModel,
    PredictionIntervals,
    local_scale,
    log_terms,
    relative_distances,
)

FEWEST_ROWS, MOST_ROWS = 1000, 16_000  # of the sample that a wide or a long table is cut to
MOST_POWERS = (2, 2, 1, 1)
SHRINKAGE = 3.0  # of the powers towards 0, so that a few rows give nearly one width
LIMIT_SHARE, LIMIT_ROWS = 0.01, 5  # of the rows at a target's extreme, which make it a limit
LARGEST = float(np.finfo(float).max)  # JSON has no infinity


def fit_intervals(
    data: TrainingData, out_of_fold: Mapping[str, np.ndarray], domain: Domain, threads: int = 1
) -> dict[str, PredictionIntervals]:
    """Return each model's intervals by name. Classes have none, nor has an unvalidated model.

    All share the estimators of `model`'s errors. Each has its own powers and conformal scores.
    """
    rows = np.flatnonzero(np.isfinite(sum(out_of_fold.values(), np.zeros(1))).all(axis=1))
    rows = sample(rows, int(np.clip(CHUNK_CELLS // len(data.features), FEWEST_ROWS, MOST_ROWS)))
    if data.classes or np.isnan(data.y[rows]).all(axis=0).any():
        return {}
    # That module imports scikit-learn, which is slow to load.
    from psodbn_cli.methods.error_sizes import ErrorEstimators, gamma_regression, relative_sizes

    x, y, groups = data.x[rows], data.y[rows], _groups(data, rows)
    transforms, distances = _transforms(data), relative_distances(domain, x)

    def residuals(outputs: np.ndarray) -> np.ndarray:
        if data.signals:
            return np.linalg.norm(y - outputs, axis=1, keepdims=True)
        columns = zip(transforms, y.T, outputs.T, strict=True)
        return np.stack([t.forward(actual) - t.forward(guess) for t, actual, guess in columns], 1)

    def error_model(
        target: int, errors: np.ndarray, estimates: np.ndarray, predicted: np.ndarray
    ) -> ErrorModel:
        size = LARGEST if data.signals else float(np.abs(predicted).mean()) or 1.0
        known = ~np.isnan(errors)
        logs = log_terms(estimates, predicted / size, distances)[known]
        sizes = relative_sizes(errors[known])
        powers, _ = gamma_regression(logs, sizes, SHRINKAGE, [(0, most) for most in MOST_POWERS])
        scores = errors[known] / local_scale(logs, powers)
        sides = (fit_conformal(sign * scores, groups[known]) for sign in (-1, 1))
        return ErrorModel(transforms[target], _limits(data, target), size, powers, *sides)

    main, intervals = out_of_fold[MAIN][rows], {}
    estimators = ErrorEstimators(data, x, main, residuals(main), groups, threads)
    for name, every_output in out_of_fold.items():
        outputs = every_output[rows]
        columns = zip(residuals(outputs).T, estimators.held_out(outputs), outputs.T, strict=False)
        errors = tuple(error_model(target, *column) for target, column in enumerate(columns))
        highest = min(side.highest_level for e in errors for side in (e.below, e.above))
        highest = highest if data.signals else max(0.0, 2 * highest - 1)
        intervals[name] = PredictionIntervals(*estimators.members, domain, errors, highest)
    return intervals


def _groups(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Return the number of each row's group or, in time order, of its block of consecutive rows."""
    if data.splitter.chronological:
        return data.splitter.steps[rows].argsort().argsort() // math.isqrt(len(rows))
    return np.unique(data.splitter.groups[rows], return_inverse=True)[1]


def _transforms(data: TrainingData) -> list[Transform]:
    """Return each target's transform if it is learnt on a log scale, where errors are relative."""
    fitted = data.target_scale(np.arange(len(data.y))).transforms or [Transform()] * data.outputs
    return [transform if transform.name == "log" else Transform() for transform in fitted]


def _limits(data: TrainingData, target: int) -> tuple[float, float]:
    """Return the least and the greatest value that a target can have, as far as they are known.

    They are 0 if its predictions stop there, and an extreme that many rows share, such as a cap.
    """
    y = data.y[~np.isnan(data.y[:, target]), target]
    many = max(LIMIT_ROWS, LIMIT_SHARE * len(y))
    floored = data.transforms[target : target + 1] in ((FLOORED,), ("log",)) and y.min() >= 0
    low = y.min() if np.sum(y == y.min()) >= many else 0 if floored else -LARGEST
    return float(low), float(y.max() if np.sum(y == y.max()) >= many else LARGEST)
