"""Learning how large a row's error is from its inputs and its prediction."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import ExtraTreesRegressor

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import fit_features
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.methods.members.trees import from_forest
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.heads import Calibration, Inputs
from psodbn_cli.model.intervals import LEAST_ERROR
from psodbn_cli.model.linear import Linear, LinearHead
from psodbn_cli.model.trees import Trees, TreesHead
from psodbn_cli.nets.inference import on_threads
from psodbn_cli.threads import one_thread

FOLDS = 4
TREES, DEPTH, LEAF_ROWS, MOST_LEAVES, MOST_TRIED = 16, 16, 3, 1000, 16  # of each fold's forest
PENALTY = 5.0  # of the log-linear weights, times their number
CLIPPED = 0.995  # the quantile at which errors are clipped, so that no typo sets the scale


class ErrorEstimators:
    """Randomised trees and a log-linear model of the absolute errors, cross-fitted by group.

    `members` are the means over the folds. They read the inputs and the outputs side by side.
    """

    def __init__(
        self,
        data: TrainingData,
        x: np.ndarray,
        outputs: np.ndarray,
        residuals: np.ndarray,
        groups: np.ndarray,
        threads: int,
    ) -> None:
        table, count = np.hstack([x, outputs]), residuals.shape[1]
        categorical = [column.kind == "category" for column in data.schema.inputs]
        features = fit_features(table, categorical + [False] * outputs.shape[1])
        encoder = fit_encoder(table, features, "quantile")
        # Its knots are stored as text, which a model reads even to predict without intervals.
        self._x, self._inputs = x, Inputs(replace(encoder, knots=encoder.knots.round(4)))
        self._folds = stream(data.seed("intervals")).permutation(groups.max() + 1)[groups] % FOLDS
        units, predictions = self._inputs(table), np.flatnonzero(features.numeric >= x.shape[1])
        sizes = np.nan_to_num(np.stack([*map(relative_sizes, residuals.T)], 1), nan=1)

        def fit(fold: int) -> tuple[Trees, Linear]:
            rows = self._folds != fold
            rows = rows if rows.any() else ~rows  # there is only one group
            forest = _fit_forest(
                units[rows], sizes[rows], predictions, data.seed("intervals", fold)
            )
            return forest, _fit_linear(units[rows], sizes[rows])

        # scikit-learn swaps the process's warning filters, and threads put them back out of turn.
        with warnings.catch_warnings():
            self._parts = on_threads(fit, range(FOLDS), threads)
        forests, lines = zip(*self._parts, strict=True)
        mean, unscaled = Calibration(1 / FOLDS), TargetScale(np.zeros(count), np.ones(count))
        self.members = (
            TreesHead(self._inputs, forests, mean, unscaled),
            LinearHead(self._inputs, lines, mean, unscaled),
        )

    def held_out(self, outputs: np.ndarray) -> np.ndarray:
        """Return (errors, 2, rows): each row's two estimates by fits that never saw its group."""
        units = self._inputs(np.hstack([self._x, outputs]))
        estimates = np.empty((len(units), 2, self.members[0].targets.outputs))
        for fold, parts in enumerate(self._parts):
            rows = self._folds == fold
            with one_thread():
                estimates[rows] = np.stack([part(units[rows]) for part in parts], axis=1)
        return estimates.T


def relative_sizes(errors: np.ndarray) -> np.ndarray:
    """Return the absolute errors over their mean, with the few largest clipped."""
    sizes = np.minimum(np.abs(errors), np.nanquantile(np.abs(errors), CLIPPED, method="lower"))
    return sizes / (np.nanmean(sizes) or 1)


def gamma_regression(
    terms: np.ndarray,
    sizes: np.ndarray,
    penalty: float,
    bounds: Sequence[tuple[float | None, float | None]],
) -> tuple[np.ndarray, float]:
    """Return the bounded weights and the offset of a ridge-penalised model of log(mean size)."""
    centre = terms.mean(axis=0, dtype=float)
    design = np.column_stack([terms - centre, np.ones(len(terms))])
    penalties = np.append(np.full(terms.shape[1], penalty), 0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = design @ weights
        ratios = (sizes + LEAST_ERROR) * np.exp(-logs)
        value = np.sum(logs + ratios) + penalties @ weights**2 / 2
        return value / len(logs), (design.T @ (1 - ratios) + penalties * weights) / len(logs)

    start, options = np.zeros(len(penalties)), {"ftol": 1e-5, "maxiter": 50}
    with one_thread(), np.errstate(over="ignore"):
        found = minimize(loss, start, jac=True, bounds=[*bounds, (None, None)], options=options).x
        return found[:-1], float(found[-1] - centre @ found[:-1])


def _fit_forest(units: np.ndarray, sizes: np.ndarray, predictions: np.ndarray, seed: int) -> Trees:
    """Fit randomised trees. The units of `predictions` say the most, so splits try them oftener."""
    read = np.r_[: units.shape[1], np.resize(predictions, units.shape[1] // 4)]
    learner = ExtraTreesRegressor(
        TREES,
        max_depth=DEPTH,
        min_samples_leaf=max(LEAF_ROWS, len(units) // MOST_LEAVES),
        max_features=min(MOST_TRIED, math.ceil(0.6 * len(read))),
        random_state=seed,
    )
    learner.fit(units[:, read], sizes if sizes.shape[1] > 1 else sizes[:, 0])
    trees = from_forest(learner, np.eye(sizes.shape[1]))
    return replace(trees, features=read[trees.features].astype(np.int32))


def _fit_linear(units: np.ndarray, sizes: np.ndarray) -> Linear:
    penalty, free = PENALTY * units.shape[1], [(None, None)] * units.shape[1]
    fits = [gamma_regression(units, column, penalty, free) for column in sizes.T]
    weights, offsets = zip(*fits, strict=True)
    return Linear(np.stack(weights, axis=1), np.array(offsets))
