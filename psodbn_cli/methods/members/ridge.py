"""Ridge or logistic regression, with the penalty that does best on the folds."""

import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import softmax

from psodbn_cli.methods.members.fitting import (
    Examples,
    Fitting,
    target_groups,
    unseen_logits,
)
from psodbn_cli.methods.members.sizes import ridge_rows
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.methods.pca import principal_axes
from psodbn_cli.model.linear import Linear, LinearHead
from psodbn_cli.nets.net import Arrays

RIDGE_PENALTIES = np.logspace(3, -9, 37)  # per row
LOGISTIC_PENALTIES = np.logspace(0, -12, 13)
OVERFIT = 1.1  # times the lowest error ends the path; collinear inputs give a plateau first
NEWTON_WEIGHTS = 420  # for more, a Hessian costs more than it saves


def fit_ridge(data: MemberData, seed: int, effort: float) -> Arrays:
    """Fit the `ridge` member. It draws nothing at random."""
    fitting = Fitting(data)
    most = ridge_rows(data.shape, effort)
    trains = [fitting.examples(train, most) for train, _ in data.folds]
    checks = [fitting.examples(validation, most) for _, validation in data.folds]
    fit = _fit_logistic if data.classes else fit_least_squares
    *models, final = fit(trains, checks, fitting.examples(fitting.rows, most))
    for model, (_, validation) in zip(models, data.folds, strict=True):
        fitting.validate([model], validation)
    return fitting.result(LinearHead, lambda: [final], logits=True)


def fit_least_squares(
    trains: list[Examples], checks: list[Examples], everything: Examples
) -> list[Linear]:
    """Return a model of each fold and one of all rows. Each target has its own penalty."""
    paths = [ridge_path(*examples, RIDGE_PENALTIES) for examples in (*trains, everything)]
    errors = sum(
        np.array([np.nansum(np.square(model(units) - targets), 0) for model in path])
        for path, (units, targets) in zip(paths, checks, strict=False)
    )
    best = list(enumerate(np.argmin(errors, axis=0)))
    return [
        Linear(
            np.stack([path[penalty].weights[:, target] for target, penalty in best], 1),
            np.array([path[penalty].offset[target] for target, penalty in best]),
        )
        for path in paths
    ]


def ridge_path(units: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> list[Linear]:
    """Return, for each penalty, the model that minimises MSE + penalty × |weights|²."""
    weights = np.zeros((len(penalties), units.shape[1], targets.shape[1]))
    offsets = np.zeros((len(penalties), targets.shape[1]))
    for rows, columns in target_groups(targets):
        centre, known = units[rows].mean(0, dtype=float), targets[np.ix_(rows, columns)]
        centred = units[rows] - centre
        variances, axes = principal_axes(centred)
        along = axes.T @ (centred.T @ (known - known.mean(0))) / len(rows)
        weights[..., columns] = axes @ (along / (variances + penalties[:, None])[..., None])
        offsets[:, columns] = known.mean(0) - centre @ weights[..., columns]
    return [*map(Linear, weights, offsets)]


def _fit_logistic(
    trains: list[Examples], checks: list[Examples], everything: Examples
) -> list[Linear]:
    """Return a model of each fold and one of all rows, weakening the penalty while that helps.

    The measure is the Brier score: one confident miss far out could decide the log loss.
    """
    paths = [logistic_path(*examples, LOGISTIC_PENALTIES) for examples in trains]
    steps, errors = [], []
    for models in zip(*paths, strict=True):
        steps.append(models)
        errors.append(
            sum(
                np.square(softmax(model(units), axis=1) - targets).sum()
                for model, (units, targets) in zip(models, checks, strict=True)
            )
        )
        if errors[-1] > OVERFIT * min(errors):
            break
    best = int(np.argmin(errors))
    return [*steps[best], next(islice(logistic_path(*everything, LOGISTIC_PENALTIES), best, None))]


def logistic_path(
    units: np.ndarray, targets: np.ndarray, penalties: np.ndarray
) -> Iterator[Linear]:
    """Yield, for each penalty, the model that minimises log loss + penalty × |weights|² / 2."""
    from sklearn.linear_model import LogisticRegression

    seen, labels = np.flatnonzero(targets.any(0)), targets.argmax(1)
    scored = seen[1:] if len(seen) <= 2 else seen  # of two classes, the first scores 0
    small = units.shape[1] * len(scored) <= NEWTON_WEIGHTS
    learner = LogisticRegression(
        solver="newton-cholesky" if small else "lbfgs",
        tol=1e-8 if small else 1e-4,
        max_iter=40,
        warm_start=True,
    )
    for penalty in penalties:
        weights = np.zeros((units.shape[1], targets.shape[1]))
        offset = unseen_logits(targets)
        if len(scored):
            with warnings.catch_warnings(action="ignore"):  # validation judges an unfinished fit
                learner.set_params(C=1 / (penalty * len(units))).fit(units.astype(float), labels)
            weights[:, scored], offset[scored] = learner.coef_.T, learner.intercept_
        yield Linear(weights, offset)
