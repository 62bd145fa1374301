"""Fitting prediction intervals on the out-of-fold errors of a model and its alternatives."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import fit_features, sample
from psodbn_cli.data.targets import FLOORED, TargetScale, Transform
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.conformal import fit_conformal
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.heads import CHUNK_CELLS, Calibration, Inputs
from psodbn_cli.model.intervals import (
    ErrorModel,
    PredictionIntervals,
    local_scale,
    log_terms,
    relative_distances,
)
from psodbn_cli.model.trees import Trees, TreesHead
from psodbn_cli.nets.inference import on_threads
from psodbn_cli.threads import one_thread

FEWEST_ROWS, MOST_ROWS = 1000, 16_000  # of the sample that a wide or a long table is cut to
FOLDS, TREES, DEPTH, LEAF_ROWS, MOST_LEAVES, MOST_TRIED = 4, 12, 16, 3, 1000, 16
CLIPPED = 0.995  # the quantile of the absolute errors up to which they teach the scale
MOST_POWERS = (2, 1, 1)
SHRINKAGE = 3.0  # of the powers towards 0, so that a few rows give nearly one width
LIMIT_SHARE, LIMIT_ROWS = 0.01, 5  # of the rows at a target's extreme, which make it a limit
LARGEST = float(np.finfo(float).max)  # JSON has no infinity


def fit_intervals(
    data: TrainingData, out_of_fold: Mapping[str, np.ndarray], domain: Domain, threads: int = 1
) -> dict[str, PredictionIntervals]:
    """Return each model's intervals by name. Classes have none, nor has an unvalidated model.

    All share the forest of `model`'s errors, and each has its own powers and conformal scores.
    """
    rows = np.flatnonzero(np.isfinite(sum(out_of_fold.values(), np.zeros(1))).all(axis=1))
    rows = sample(rows, int(np.clip(CHUNK_CELLS // len(data.features), FEWEST_ROWS, MOST_ROWS)))
    if data.classes or np.isnan(data.y[rows]).all(axis=0).any():
        return {}
    x, y, groups = data.x[rows], data.y[rows], _groups(data, rows)
    transforms, distances = _transforms(data), relative_distances(domain, x)

    def residuals(outputs: np.ndarray) -> np.ndarray:
        if data.signals:
            return np.linalg.norm(y - outputs, axis=1, keepdims=True)
        columns = zip(transforms, y.T, outputs.T, strict=True)
        return np.stack([t.forward(actual) - t.forward(guess) for t, actual, guess in columns], 1)

    def error_model(target: int, errors: np.ndarray, *terms: np.ndarray) -> ErrorModel:
        estimates, predicted = terms
        size = LARGEST if data.signals else float(np.abs(predicted).mean()) or 1.0
        known = ~np.isnan(errors)
        logs = log_terms(estimates, predicted / size, distances)[known]
        powers = _fit_powers(logs, _relative_sizes(errors)[known])
        scores = errors[known] / local_scale(logs, powers)
        sides = (fit_conformal(sign * scores, groups[known]) for sign in (-1, 1))
        return ErrorModel(transforms[target], _limits(data, target), size, powers, *sides)

    main, intervals = out_of_fold[MAIN][rows], {}
    forest = _CrossFittedForest(data, x, main, residuals(main), groups, threads)
    for name, every_output in out_of_fold.items():
        outputs = every_output[rows]
        columns = zip(residuals(outputs).T, forest.held_out(outputs).T, outputs.T, strict=False)
        errors = tuple(error_model(target, *column) for target, column in enumerate(columns))
        highest = min(side.highest_level for e in errors for side in (e.below, e.above))
        highest = highest if data.signals else max(0.0, 2 * highest - 1)
        intervals[name] = PredictionIntervals(forest.member, domain, errors, highest)
    return intervals


class _CrossFittedForest:
    """Randomised trees of the absolute errors. Each fold's trees never see its groups."""

    def __init__(
        self,
        data: TrainingData,
        x: np.ndarray,
        outputs: np.ndarray,
        residuals: np.ndarray,
        groups: np.ndarray,
        threads: int,
    ) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        from psodbn_cli.methods.members.trees import from_forest

        table, count = np.hstack([x, outputs]), residuals.shape[1]
        categorical = [column.kind == "category" for column in data.schema.inputs]
        features = fit_features(table, categorical + [False] * outputs.shape[1])
        self._x, self._inputs = x, Inputs(fit_encoder(table, features, "quantile"))
        self._folds = stream(data.seed("intervals")).permutation(groups.max() + 1)[groups] % FOLDS
        # A prediction says more of its error than most inputs do, so splits try it more often.
        predictions = np.flatnonzero(features.numeric >= x.shape[1])
        read = np.r_[: len(features), np.resize(predictions, len(features) // 4)]
        units = self._inputs(table)[:, read]
        sizes = np.nan_to_num(np.stack([*map(_relative_sizes, residuals.T)], 1), nan=1)
        parts: dict[int, Trees] = {}

        def grow(fold: slice) -> None:
            rows = self._folds != fold.start
            rows = rows if rows.any() else ~rows  # there is only one group
            learner = ExtraTreesRegressor(
                TREES,
                max_depth=DEPTH,
                min_samples_leaf=max(LEAF_ROWS, len(x) // MOST_LEAVES),
                max_features=min(MOST_TRIED, math.ceil(0.6 * len(read))),
                random_state=data.seed("intervals", fold.start) % 2**32,
            )
            learner.fit(units[rows], sizes[rows] if count > 1 else sizes[rows, 0])
            trees = from_forest(learner, np.eye(count))
            parts[fold.start] = replace(trees, features=read[trees.features].astype(np.int32))

        on_threads(grow, [slice(fold, fold + 1) for fold in range(FOLDS)], threads)
        self._parts = [parts[fold] for fold in range(FOLDS)]
        unscaled = TargetScale(np.zeros(count), np.ones(count))
        self.member = TreesHead(self._inputs, self._parts, Calibration(1 / FOLDS), unscaled)

    def held_out(self, outputs: np.ndarray) -> np.ndarray:
        """Return each row's estimates from the trees that did not learn from it."""
        units = self._inputs(np.hstack([self._x, outputs]))
        estimates = np.empty((len(units), self.member.targets.outputs))
        for fold, trees in enumerate(self._parts):
            estimates[self._folds == fold] = trees(units[self._folds == fold])
        return estimates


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


def _relative_sizes(errors: np.ndarray) -> np.ndarray:
    """Return the absolute errors over their mean, with the few largest clipped."""
    sizes = np.minimum(np.abs(errors), np.nanquantile(np.abs(errors), CLIPPED, method="lower"))
    return sizes / (np.nanmean(sizes) or 1)


def _fit_powers(terms: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the powers of the terms, by a gamma regression of the errors' sizes on their logs."""
    from scipy.optimize import minimize

    design = np.column_stack([terms - terms.mean(axis=0), np.ones(len(terms))])
    penalties = np.append(np.full(terms.shape[1], SHRINKAGE), 0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = design @ weights
        ratios = (sizes + 1e-3) * np.exp(-logs)
        value = np.sum(logs + ratios) + penalties @ weights**2 / 2
        return value / len(logs), (design.T @ (1 - ratios) + penalties * weights) / len(logs)

    bounds = [*((0, most) for most in MOST_POWERS), (-10, 10)]
    with one_thread():
        return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[:-1]
