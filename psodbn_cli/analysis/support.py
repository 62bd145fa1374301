"""Where the data supports a model: near a training row, and on the rows' linear relations."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.errors import InputError
from psodbn_cli.model.clusters import RIDGE, Clusters, fit_clusters
from psodbn_cli.model.domain import Domain, Standardiser
from psodbn_cli.model.heads import slices
from psodbn_cli.model.intervals import relative_distances

MOST_ROWS, MOST_CELLS = 4000, 2_000_000  # that stand for a long table
NEIGHBOUR, SHARE = 3, 0.9  # this share of the rows has so many neighbours within `reach`
MOST_RELATIONS = 12
CORRELATED = 0.25  # the share of a number's variance that the other inputs must explain
DEVIATIONS = 3  # of a relation, on each side, if there are no rows to give its range
BLOCK_ROWS = 500


@dataclass(frozen=True, eq=False)
class Relations:
    """Linear combinations of the features, and the range of each among the training rows."""

    weights: np.ndarray  # (relations, features)
    limits: np.ndarray  # (2, relations)

    @classmethod
    def of(cls, weights: np.ndarray, features: np.ndarray) -> Self:
        values = features @ weights.T
        return cls(
            weights, np.array([values.min(0, initial=np.inf), values.max(0, initial=-np.inf)])
        )

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return each row's greatest distance from the middle of a range, where its end is 1."""
        offsets = np.abs(features @ self.weights.T - self.limits.mean(0))
        return (2 * offsets / np.ptp(self.limits, axis=0)).max(1, initial=0)


@dataclass(frozen=True, eq=False)
class Support:
    """Measures how far rows of inputs lie from the training rows."""

    domain: Domain
    standardiser: Standardiser
    anchors: Clusters  # its centres are the training rows, or else the domain's cluster centres
    reach: float  # the greatest supported distance from an anchor
    # Those that hardly vary, such as the sum of a mixture's parts. Distances allow a little room
    # in every direction, which would let the parts add up to 103%.
    relations: Relations
    residuals: Relations | None = None  # of the numbers that the other inputs partly predict

    @classmethod
    def of(cls, domain: Domain, x: np.ndarray | None) -> Self:
        """Describe the training rows `x`. Without them, the domain must have clusters."""
        standardiser, clusters = domain.standardiser, domain.clusters
        assert standardiser
        if x is None:
            assert clusters
            return cls(domain, standardiser, clusters, domain.reach, _stored_relations(clusters))
        x = sample(x, int(np.clip(MOST_CELLS // x.shape[1], 300, MOST_ROWS)))
        features = np.unique(standardiser(x), axis=0)
        if len(features) <= NEIGHBOUR:
            raise InputError(f"optimise needs more than {NEIGHBOUR} different training rows.")
        clusters = clusters or fit_clusters(features)
        points = _whitened(clusters, features)
        anchors = replace(clusters, centres=points)
        squares = [
            np.partition(_squared_distances(points[rows], points), NEIGHBOUR)[:, NEIGHBOUR]
            + anchors.distances(features[rows]) ** 2  # off the components of a wide table
            for rows in slices(len(points), BLOCK_ROWS)
        ]
        reach = float(np.sqrt(np.quantile(np.concatenate(squares), SHARE)))
        complete = ~np.isnan(standardiser.unscaled(x)).any(axis=1)
        relations = _fit_relations(standardiser(x[complete]))
        residuals = _fit_residuals(features, len(standardiser.numeric))
        return cls(domain, standardiser, anchors, reach, relations, residuals)

    def distances(self, x: np.ndarray) -> np.ndarray:
        """Return how far rows lie from the data. Up to 1 they are supported, and get no warning."""
        distances = relative_distances(self.domain, x)
        for rows in slices(len(x), BLOCK_ROWS):
            features = self.standardiser(x[rows])
            measures = [distances[rows], self.anchors.distances(features) / self.reach]
            measures += [self.residuals.distances(features)] if self.residuals else []
            distances[rows] = np.max(measures, axis=0)
        return distances

    def nearest(self, x: np.ndarray, training: np.ndarray) -> np.ndarray:
        """Return the position of the training row that is nearest to each row."""
        points, best = _whitened(self.anchors, self.standardiser(x)), np.zeros(len(x), int)
        least = np.full(len(x), np.inf)
        for rows in slices(len(training), 20 * BLOCK_ROWS):
            others = _whitened(self.anchors, self.standardiser(training[rows]))
            squares = _squared_distances(points, others)
            best = np.where(squares.min(1) < least, rows.start + squares.argmin(1), best)
            least = np.minimum(least, squares.min(1))
        return best

    def centres(self) -> np.ndarray:
        """Return the anchors as rows of inputs, with NaN for a category that is no common one."""
        anchors, scaling = self.anchors, self.standardiser
        features = (
            anchors.mean + (anchors.centres * np.sqrt(anchors.variances[:-1])) @ anchors.components
        )
        unscaled = scaling.mean + features * np.where(np.isfinite(scaling.scale), scaling.scale, 0)
        x = np.full((len(features), len(self.domain.names)), np.nan)
        x[:, scaling.numeric] = unscaled[:, : len(scaling.numeric)]
        rows, indicators = np.nonzero(unscaled[:, len(scaling.numeric) :] > 0.5)
        x[rows, scaling.indicated[indicators]] = scaling.codes[indicators]
        return x


def _fit_relations(features: np.ndarray) -> Relations:
    """Find the relations among rows without blanks. Too few rows would show some by chance."""
    rows, width = features.shape
    varies = np.flatnonzero(np.ptp(features, axis=0) > 0) if rows > width + 2 else np.arange(0)
    centred = features[:, varies] - features[:, varies].sum(0) / max(1, rows)
    variances, axes = np.linalg.eigh(centred.T @ centred / max(1, rows))
    weights = np.zeros((min(MOST_RELATIONS, int((variances < RIDGE).sum())), width))
    weights[:, varies] = axes.T[: len(weights)]
    return Relations.of(weights, features)


def _fit_residuals(features: np.ndarray, numbers: int) -> Relations | None:
    """Regress each of the first features, which are numbers, on all the others."""
    rows, width = features.shape
    if rows <= 2 * width or width == 1:
        return None
    covariance = np.cov(features.T)
    precision = np.linalg.inv(covariance + RIDGE * np.eye(width))
    inflation = (precision.diagonal() * covariance.diagonal())[:numbers]  # 1 / (1 − R²)
    strongest = np.argsort(-inflation, kind="stable")[:MOST_RELATIONS]
    kept = strongest[inflation[strongest] * (rows - width) / rows > 1 / (1 - CORRELATED)]
    return Relations.of(precision[kept], features)


def _stored_relations(clusters: Clusters) -> Relations:
    """Return the relations that a model's stored components show, for use without the rows."""
    variances = np.maximum(clusters.variances[:-1] - RIDGE, 0)
    thin = np.flatnonzero(variances < RIDGE)[-MOST_RELATIONS:]
    weights, room = clusters.components[thin], DEVIATIONS * np.sqrt(variances[thin])
    return Relations(weights, weights @ clusters.mean + np.outer([-1, 1], room))


def _whitened(clusters: Clusters, features: np.ndarray) -> np.ndarray:
    return (features - clusters.mean) @ clusters.components.T / np.sqrt(clusters.variances[:-1])


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(points).sum(1)[:, None] - 2 * points @ others.T + np.square(others).sum(1)
