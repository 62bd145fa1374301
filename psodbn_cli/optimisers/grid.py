"""Grid search, in farthest-first order (Gonzalez 1985) so that any first part covers the box."""

import itertools
import math
from bisect import bisect_left

import numpy as np

from psodbn_cli.optimisers.base import Optimiser

OVERSAMPLING = 16  # points considered for each one visited
LISTED_CELLS = 100_000  # a larger grid is sampled, whatever the number of evaluations
SPARE_CELLS = 10_000  # at most, in a sample, beyond those that will be visited


class GridSearch(Optimiser):
    """Visits the centres of a grid's cells, each as far as possible from those before.

    A grid that can be listed has no cell visited twice until all have been. The search
    ignores `start`.
    """

    def _begin(self) -> None:
        levels = np.zeros(len(self.low)) if self.levels is None else np.asarray(self.levels)
        self.evaluations = self.population * self.iterations
        self.shape = grid_shape(np.where(self.span > 0, levels, 1), self.evaluations)
        self.visited = np.empty((0, len(self.low)))  # in the unit box
        self.positions = self._propose()

    def _propose(self) -> np.ndarray:
        points = (self._cells() + 0.5) / self.shape
        gaps = np.full(len(points), np.inf)  # squared distance to the nearest visited point
        for point in self.visited:
            gaps = np.minimum(gaps, np.square(points - point).sum(axis=1))
        chosen = []
        for _ in range(self.population):
            chosen.append(gaps.argmax())
            gaps = np.minimum(gaps, np.square(points - points[chosen[-1]]).sum(axis=1))
        self.visited = np.vstack([self.visited, points[chosen]])
        return self.low + points[chosen] * self.span

    def _cells(self) -> np.ndarray:
        """Return the cells to choose among, shuffled: all of a small grid, else a sample."""
        if math.prod(self.shape) <= min(2 * self.evaluations, LISTED_CELLS):
            return self.rng.permutation(list(itertools.product(*map(range, self.shape))))
        count = min(OVERSAMPLING * self.population, self.population + SPARE_CELLS)
        return self.rng.integers(self.shape, size=(count, len(self.shape)))


def grid_shape(levels: np.ndarray, evaluations: int) -> list[int]:
    """Return the sides of the coarsest even grid that varies every axis and fills the budget."""
    most = [int(count) or math.inf for count in levels]

    def even(side: int) -> list[int]:
        return [int(min(side, count)) for count in most]

    side = bisect_left(range(evaluations), evaluations, key=lambda side: math.prod(even(side)))
    shape = even(max(2, side - 1))
    while math.prod(shape) < evaluations:
        coarse = [axis for axis, count in enumerate(shape) if count < most[axis]]
        if not coarse:
            break
        shape[min(coarse, key=shape.__getitem__)] += 1
    return shape
