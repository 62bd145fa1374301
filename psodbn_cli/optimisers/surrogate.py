"""A Gaussian-process model of the trials so far, which says where a good trial is likely."""

from statistics import NormalDist

import numpy as np

DRAWS, KEPT = 192, 12  # sets of length scales that are tried, and those that are used
MOST_TRIALS = 96  # of more, the best are modelled
EXPLORATION = 1.5  # standard deviations below the mean


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the normal quantile of each value's rank. Equal values share their mean rank."""
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return np.array([NormalDist().inv_cdf(rank / (2 * len(values))) for rank in ranks])


class RankSurrogate:
    """Models the ranks of the fitness over the unit box, so its scale and outliers do not matter.

    A few dozen trials cannot tell which dimensions matter. So length scales are drawn from a
    prior, and the likeliest sets are all kept, each as a model of its own.
    """

    def __init__(self, points: np.ndarray, fitness: np.ndarray, rng: np.random.Generator) -> None:
        best = np.argsort(fitness, kind="stable")[:MOST_TRIALS]
        self.points, scores = points[best], normal_scores(fitness[best])
        dim = points.shape[1]
        weights = rng.lognormal(np.log(3 / max(1, dim)), 1.5, (DRAWS, dim))  # 1 / length scale²
        noise = rng.lognormal(np.log(0.05), 1, (DRAWS, 1, 1))
        covariance = self._covariance(self.points, weights) + noise * np.eye(len(best))
        roots = np.linalg.cholesky(covariance)
        whitened = np.linalg.solve(roots, scores[:, None])[..., 0]
        deviance = np.square(whitened).sum(1) + 2 * np.log(roots.diagonal(0, 1, 2)).sum(1)
        kept = np.argsort(deviance, kind="stable")[:KEPT]
        self.weights, self.whitened = weights[kept], whitened[kept]
        self.whitening = np.linalg.inv(roots[kept])

    def lower_bound(self, points: np.ndarray, model: int) -> np.ndarray:
        """Return the lower confidence bound of each point's score under one of the models."""
        model %= KEPT
        cross = self._covariance(points, self.weights[model, None])[0] @ self.whitening[model].T
        variance = np.maximum(0, 1 - np.square(cross).sum(1))
        return cross @ self.whitened[model] - EXPLORATION * np.sqrt(variance)

    def _covariance(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the Matérn 3/2 covariances with the trials, (weights, points, trials)."""
        squares = np.square(points[:, None] - self.points) @ weights.T
        distances = np.sqrt(3 * np.moveaxis(squares, 2, 0))
        return (1 + distances) * np.exp(-distances)
