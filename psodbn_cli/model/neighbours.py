"""Weighted k-nearest neighbours (WKNN) among reference fingerprints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

BLOCK_CELLS = 2_000_000  # distances held at a time
TOUCHING = 1e-6  # added to a distance, so that an exact match has a finite weight


@dataclass(frozen=True)
class Matches:
    """The nearest references of each query, nearest first."""

    distances: np.ndarray  # (queries, k), in the signals' units
    positions: np.ndarray  # (queries, k, axes)

    def of(self, rows: np.ndarray) -> "Matches":
        return Matches(self.distances[rows], self.positions[rows])

    def wknn(self, k: int) -> np.ndarray:
        """The mean of the first k positions, weighted by inverse distance."""
        weights = 1 / (self.distances[:, :k, None] + TOUCHING)
        return (weights * self.positions[:, :k]).sum(1) / weights.sum(1)


@dataclass(frozen=True, eq=False)
class Neighbours:
    strengths: np.ndarray  # (references, readers), float32
    positions: np.ndarray

    def match(
        self, queries: np.ndarray, k: int, barred: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Matches:
        """`barred` labels the queries and the references; equal labels are never matched."""
        k, step = min(k, len(self.positions)), max(1, BLOCK_CELLS // len(self.positions))
        distances, nearest = np.empty((len(queries), k)), np.empty((len(queries), k), int)
        doubled, norms = self._terms
        for start in range(0, len(queries), step):
            rows = slice(start, start + step)
            block = queries[rows].astype(np.float32).astype(float)  # rounded as the references
            squares = block @ doubled
            squares += norms
            if barred:
                squares[barred[0][rows, None] == barred[1]] = 1e300
            found = np.argpartition(squares, k - 1)[:, :k]
            squares = np.take_along_axis(squares, found, 1) + np.square(block).sum(1)[:, None]
            order = np.lexsort((found, squares))
            nearest[rows] = np.take_along_axis(found, order, 1)
            distances[rows] = np.sqrt(np.take_along_axis(squares, order, 1).clip(0))
        return Matches(distances, self.positions[nearest])

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Of |q − r|² = |q|² − 2·q·r + |r|², in float64, as the sum cancels for a close match."""
        references = self.strengths.astype(float)
        return -2 * references.T, np.square(references).sum(1)


@dataclass(frozen=True)
class Blend:
    """A share of WKNN's position; but the nearest reference's own, if that is within `reach`."""

    k: int = 1
    share: float = 0.0
    reach: float = 0.0

    def __call__(self, estimates: np.ndarray, matches: Matches) -> np.ndarray:
        mixed = estimates + self.share * (matches.wknn(self.k) - estimates)
        return np.where(matches.distances[:, :1] < self.reach, matches.positions[:, 0], mixed)
