"""The usual k-NN of Wi-Fi fingerprinting (Torres-Sospedra et al. 2015), as a baseline.

Strengths are raised to the power e, and compared by the Sørensen distance Σ|a − b| / Σ(a + b).
"""

import math

import numpy as np

from psodbn_cli.model.neighbours import Matches
from psodbn_cli.model.scan import BARRED


class SorensenNeighbours:
    """Finds references as `Neighbours` does, by another distance."""

    def __init__(self, strengths: np.ndarray, positions: np.ndarray) -> None:
        self.positions, self._unit = positions, strengths.max()
        self._by_reader = np.ascontiguousarray(self._powed(strengths).T)
        self._totals = self._by_reader.sum(axis=0)

    def match(
        self, queries: np.ndarray, k: int, barred: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Matches:
        """Return the k nearest references of each query, never one with its `barred` label."""
        k = min(k, len(self.positions))
        distances, nearest = np.empty((len(queries), k)), np.empty((len(queries), k), int)
        for row, query in enumerate(self._powed(queries)):
            # Σ|a − b| = Σa + Σb − 2·Σmin(a, b), and only readers that heard the query add to that.
            heard = np.flatnonzero(query)
            shared = np.minimum(self._by_reader[heard], query[heard, None]).sum(axis=0)
            apart = 1 - 2 * shared / np.maximum(self._totals + query.sum(), 1e-30)
            if barred:
                apart[barred[1] == barred[0][row]] = np.inf
            listed = np.flatnonzero(apart <= np.partition(apart, k - 1)[k - 1])
            nearest[row] = listed[apart[listed].argsort(kind="stable")[:k]]
            distances[row] = apart[nearest[row]]
        return Matches(distances.clip(0, BARRED), self.positions[nearest])

    def _powed(self, strengths: np.ndarray) -> np.ndarray:
        return ((strengths / self._unit) ** math.e).astype(np.float32)
