"""Pseudo-labels for rows without a class, by spreading labels over a graph of neighbouring rows.

The spreading is that of Zhou et al. (2004), with centred labels as in Calder et al. (2020). It is
done twice, as the first pseudo-labels show in which directions the rows of one class vary.
"""

from typing import NamedTuple

import numpy as np

from psodbn_cli.methods.pca import principal_axes
from psodbn_cli.threads import one_thread

ENCODING = "minmax"  # standardising would let a column that is nearly constant pick neighbours
MOST_ROWS, MOST_CELLS = 5000, 2_000_000
COMPONENTS, NEIGHBOURS = 48, 8
CARRIED, STEPS = 0.97, 80  # the share of a score that is passed on at each step
SHARPNESS = 8  # turns scores of length 1 into logits
SHRINKAGE = 0.3  # of the covariance within classes, towards a multiple of the identity


class Spread(NamedTuple):
    probabilities: np.ndarray  # (rows, classes); those of labelled rows are their labels
    mapping: np.ndarray  # (units, directions), under which the rows of a class vary evenly


def spreading_rows(units: int, effort: float = 1.0) -> int:
    """Return the most labelled rows, and the most others, over which labels are spread."""
    return max(500, min(int(MOST_ROWS * effort**0.5), MOST_CELLS // units))


def spread_labels(units: np.ndarray, labels: np.ndarray) -> Spread:
    """Return class probabilities for all rows, given one-hot `labels` for the first ones."""
    centred = units - units.mean(0, dtype=float)
    axes = principal_axes(centred)[1][:, -COMPONENTS:]
    if not axes.size:  # all rows are equal
        axes = np.eye(units.shape[1], 1)
    points, mapping = centred @ axes, np.eye(axes.shape[1])
    for _ in range(2):
        probabilities = _probabilities(_scores(points @ mapping, labels), labels)
        mapping = _within_class_whitening(points, probabilities.argmax(1))
    return Spread(probabilities, axes @ mapping)


def _scores(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the sum of what reaches each row from the labelled ones, (rows, classes)."""
    from scipy import sparse
    from sklearn.neighbors import NearestNeighbors

    count = min(NEIGHBOURS, len(points) - 1)
    with one_thread():  # the caller could not limit a library that was loaded only now
        distances, nearest = NearestNeighbors(n_neighbors=count).fit(points).kneighbors()
    weights = np.exp(-4 * np.square(distances / np.maximum(distances[:, -1:], 1e-9)))
    ends = np.arange(len(points)).repeat(count), nearest.ravel()
    graph = sparse.csr_array((weights.ravel(), ends), (len(points),) * 2)
    graph += graph.T
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    step = CARRIED * scale @ graph @ scale
    scores = sources = np.zeros((len(points), labels.shape[1]))
    sources[: len(labels)] = labels - labels.mean(0)
    for _ in range(STEPS):
        scores = step @ scores + sources
    return scores


def _probabilities(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return probabilities whose class shares are within two standard errors of the labels'."""
    lengths = np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-30)
    probabilities, shares = np.exp(SHARPNESS * scores / lengths), labels.mean(0)
    probabilities /= probabilities.sum(1, keepdims=True)
    margin = 2 * np.sqrt(shares * (1 - shares) / len(labels))
    for _ in range(30):
        found = np.maximum(probabilities.mean(0), 1e-30)
        probabilities *= np.clip(found, shares - margin, shares + margin) / found
        probabilities /= probabilities.sum(1, keepdims=True)
    probabilities[: len(labels)] = labels
    return probabilities


def _within_class_whitening(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    residuals = points.copy()
    for code in np.unique(classes):
        residuals[classes == code] -= points[classes == code].mean(0)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(points))
    floor = SHRINKAGE * variances.mean() + 1e-9 * (points.var(0).mean() or 1)
    return axes / np.sqrt((1 - SHRINKAGE) * variances + floor)
