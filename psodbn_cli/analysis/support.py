"""Where the data supports a model: near a training row, and on the rows' linear relations."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.errors import InputError
from psodbn_cli.model.clusters import RIDGE, Clusters, fit_clusters
from psodbn_cli.model.domain import Domain, Standardiser
from psodbn_cli.model.heads import slices

MOST_ROWS, MOST_CELLS = 4000, 2_000_000  # that stand for a long table
NEIGHBOUR, SHARE = 3, 0.9  # the reach: so many of the rows have this many others within it
MOST_RELATIONS = 12
DEVIATIONS = 3  # of a relation, on each side, if there are no rows to give its range
BLOCK_ROWS = 500


@dataclass(frozen=True, eq=False)
class Relations:
    """Linear combinations of the features that hardly vary, such as the sum of a mixture's parts.

    Distances allow a little room in every direction, which would let parts add up to 103%.
    """

    weights: np.ndarray  # (relations, features)
    limits: np.ndarray  # (2, relations)


@dataclass(frozen=True, eq=False)
class Support:
    domain: Domain
    standardiser: Standardiser
    anchors: Clusters  # its centres are the training rows, or else the domain's cluster centres
    reach: float  # the greatest supported distance from an anchor
    relations: Relations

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
        return cls(domain, standardiser, anchors, reach, _fit_relations(standardiser(x[complete])))

    def distances(self, x: np.ndarray) -> np.ndarray:
        """Return how far rows lie from the data. Up to 1 they are supported, and get no warning."""
        parts = [
            self.anchors.distances(self.standardiser(x[rows]))
            for rows in slices(len(x), BLOCK_ROWS)
        ]
        return np.maximum(
            np.concatenate(parts) / self.reach, self.domain.distances(x) / (self.domain.radius or 1)
        )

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
    values = features @ weights.T
    return Relations(
        weights, np.array([values.min(0, initial=np.inf), values.max(0, initial=-np.inf)])
    )


def _stored_relations(clusters: Clusters) -> Relations:
    variances = np.maximum(clusters.variances[:-1] - RIDGE, 0)
    thin = np.flatnonzero(variances < RIDGE)[-MOST_RELATIONS:]
    weights, room = clusters.components[thin], DEVIATIONS * np.sqrt(variances[thin])
    return Relations(weights, weights @ clusters.mean + np.outer([-1, 1], room))


def _whitened(clusters: Clusters, features: np.ndarray) -> np.ndarray:
    return (features - clusters.mean) @ clusters.components.T / np.sqrt(clusters.variances[:-1])


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(points).sum(1)[:, None] - 2 * points @ others.T + np.square(others).sum(1)
