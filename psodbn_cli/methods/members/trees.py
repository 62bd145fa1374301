"""Gradient-boosted and extremely randomised trees, grown by scikit-learn and kept as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble

from psodbn_cli.methods.members.fitting import Examples, Fitting, target_groups, unseen_logits
from psodbn_cli.methods.members.screening import useful_units
from psodbn_cli.methods.members.sizes import BoostingSize, ForestSize, boosting_size, forest_size
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.model.trees import Trees, TreesHead
from psodbn_cli.nets.net import Arrays

MOST_DEPTH = 24  # of a randomised tree; every row is moved down as many levels


class Tree(NamedTuple):
    """One tree's nodes, the root first."""

    leaves: np.ndarray  # whether each node is one
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray
    depth: int


def fit_boosting(data: MemberData, seed: int, effort: float, deep: bool) -> Arrays:
    """Boost each target, or the classes, for the number of rounds that does best on the folds."""
    fitting, size = Fitting(data), boosting_size(data.shape, effort, deep)
    outputs = np.arange(data.shape.outputs)
    groups = [outputs] if data.classes else list(outputs[:, None])

    def boost(
        rounds: list[int], rows: np.ndarray, validation: np.ndarray
    ) -> Iterator[tuple[Trees, np.ndarray]]:
        read, train = _screened(fitting.examples(rows, size.rows), size.units, seed)
        units, targets = fitting.examples(validation, size.rows)
        for columns, count in zip(groups, rounds, strict=True):
            check, limited = (units[:, read], targets), size._replace(rounds=count)
            trees, losses = _boosted(train, check, columns, bool(data.classes), limited, seed)
            yield _reading(trees, read), losses

    fits = [list(boost([size.rounds] * len(groups), *fold)) for fold in data.folds]
    rounds = [1 + int(np.argmin(sum(loss for _, loss in fit))) for fit in zip(*fits, strict=True)]
    for fit, (_, validation) in zip(fits, data.folds, strict=True):
        parts = [_first_rounds(trees, n) for (trees, _), n in zip(fit, rounds, strict=True)]
        fitting.validate(parts, validation)
    final = boost(rounds, fitting.rows, fitting.rows[:0])
    return fitting.result(TreesHead, lambda: [trees for trees, _ in final], logits=True)


def _boosted(
    train: Examples,
    check: Examples,
    columns: np.ndarray,
    classes: bool,
    size: BoostingSize,
    seed: int,
) -> tuple[Trees, np.ndarray]:
    """Return trees for these outputs, and the summed loss of the `check` rows after each round.

    Boosting stops once that loss no longer falls; the later rounds then repeat its last value.
    """
    outputs, losses = train[1].shape[1], np.zeros(size.rounds)
    units, y = _labelled(train, columns, classes)
    offset = unseen_logits(train[1]) if classes else np.zeros(outputs)
    if len(np.unique(y)) < 2:
        offset[columns] += 0 if classes else y[:1].sum()
        return _constant(offset), losses
    check_units, check_y = _labelled(check, columns, classes)
    usable = np.isin(check_y, y) if classes else np.ones(len(check_y), bool)
    stopping = {"X_val": check_units[usable], "y_val": check_y[usable]} if usable.any() else {}
    kind = "Classifier" if classes else "Regressor"
    learner = getattr(ensemble, f"HistGradientBoosting{kind}")(
        learning_rate=size.rate,
        max_iter=size.rounds,
        max_leaf_nodes=size.leaves,
        max_depth=size.depth,
        min_samples_leaf=size.leaf_rows,
        l2_regularization=1.0,
        max_features=size.feature_share,
        early_stopping=bool(stopping),
        n_iter_no_change=size.patience,
        random_state=seed,
    )
    learner.fit(units, y, **stopping)
    if stopping:
        curve = -learner.validation_score_[1:] * len(stopping["y_val"])
        losses = curve.take(np.arange(size.rounds), mode="clip")
    if classes:  # of two classes, the first scores 0
        columns = learner.classes_[-learner.n_trees_per_iteration_ :]
    return from_boosting(learner, np.eye(outputs)[columns], offset), losses


def _labelled(examples: Examples, columns: np.ndarray, classes: bool) -> Examples:
    """Return the rows that have the target, and its values or class codes."""
    units, targets = examples
    if classes:
        return units, targets.argmax(1)
    known = ~np.isnan(targets[:, columns[0]])
    return units[known], targets[known, columns[0]]


def from_boosting(learner: Any, mixing: np.ndarray, offset: np.ndarray) -> Trees:
    """Return a fitted histogram booster as arrays. scikit-learn has no public view of its trees."""
    rounds = [
        [
            Tree(
                nodes["is_leaf"].astype(bool),
                nodes["feature_idx"],
                nodes["num_threshold"],
                np.stack([nodes["left"], nodes["right"]], 1),
                nodes["value"][:, None],
                nodes["depth"].max(),
            )
            for nodes in (predictor.nodes for predictor in predictors)
        ]
        for predictors in learner._predictors
    ]
    return _joined(rounds, mixing, offset + learner._baseline_prediction.ravel() @ mixing)


def fit_forest(data: MemberData, seed: int, effort: float) -> Arrays:
    """Fit extremely randomised trees (Geurts et al. 2006)."""
    fitting, size = Fitting(data), forest_size(data.shape, effort)

    def grow(rows: np.ndarray, size: ForestSize) -> list[Trees]:
        read, train = _screened(fitting.examples(rows, size.rows), size.units, seed)
        return [_reading(trees, read) for trees in _forests(*train, bool(data.classes), size, seed)]

    for train, validation in data.folds:
        fitting.validate(grow(train, size._replace(trees=size.fold_trees)), validation)
    return fitting.result(TreesHead, lambda: grow(fitting.rows, size))


def _forests(
    units: np.ndarray, targets: np.ndarray, classes: bool, size: ForestSize, seed: int
) -> list[Trees]:
    """Return a forest for each set of targets that the same rows have."""
    forests, identity = [], np.eye(targets.shape[1])
    for rows, columns in target_groups(targets):
        y = targets[np.ix_(rows, columns)]
        learner = (ensemble.ExtraTreesClassifier if classes else ensemble.ExtraTreesRegressor)(
            size.trees,
            max_depth=MOST_DEPTH,
            max_features=size.feature_share,
            min_samples_leaf=size.leaf_rows,
            random_state=seed,
        )
        learner.fit(units[rows], y.argmax(1) if classes else y[:, 0] if y.shape[1] == 1 else y)
        forests.append(from_forest(learner, identity[learner.classes_ if classes else columns]))
    return forests or [_constant(np.zeros(len(identity)))]


def from_forest(learner: Any, mixing: np.ndarray) -> Trees:
    """Return a fitted forest as arrays."""
    rounds = [
        [
            Tree(
                tree.children_left < 0,
                tree.feature,
                tree.threshold,
                np.stack([tree.children_left, tree.children_right], 1),
                tree.value.reshape(tree.node_count, -1),
                tree.max_depth,
            )
        ]
        for tree in (estimator.tree_ for estimator in learner.estimators_)
    ]
    return _joined(rounds, mixing / len(rounds), np.zeros(mixing.shape[1]))


def _joined(rounds: Sequence[Sequence[Tree]], mixing: np.ndarray, offset: np.ndarray) -> Trees:
    trees = [tree for trees in rounds for tree in trees]
    sizes = np.array([len(tree.leaves) for tree in trees])
    roots = sizes.cumsum() - sizes
    leaves, features, thresholds, children, values = (
        np.concatenate([tree[field] for tree in trees]) for field in range(5)
    )
    children = children + roots.repeat(sizes)[:, None]
    children[leaves] = np.flatnonzero(leaves)[:, None]
    narrow = thresholds.astype(np.float32)  # rounded down, it splits float32 units as before
    narrow = np.where(narrow > thresholds, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    return Trees(
        roots.reshape(len(rounds), -1).astype(np.int32),
        np.array([max(tree.depth for tree in trees) for trees in rounds], np.int32),
        np.where(leaves, 0, features).astype(np.int32),
        narrow,
        children.astype(np.int32),
        values.astype(np.float32),
        mixing,
        offset,
    )


def _constant(offset: np.ndarray) -> Trees:
    zero = np.zeros(1, int)
    leaf = Tree(zero == 0, zero, zero, np.zeros((1, 2), int), np.zeros((1, 1)), 0)
    return _joined([[leaf]], np.zeros((1, len(offset))), offset)


def _screened(examples: Examples, most: int, seed: int) -> tuple[np.ndarray, Examples]:
    """Return the indices of the units to read, and the examples with only those."""
    units, targets = examples
    if units.shape[1] <= most:
        return np.arange(units.shape[1]), examples
    read, _ = useful_units(units, targets, most, seed)
    return read, (units[:, read], targets)


def _reading(trees: Trees, read: np.ndarray) -> Trees:
    """Return trees that were grown on these units alone, made to take all the units."""
    return replace(trees, features=read[trees.features].astype(np.int32))


def _first_rounds(trees: Trees, count: int) -> Trees:
    return replace(trees, roots=trees.roots[:count], depths=trees.depths[:count])
