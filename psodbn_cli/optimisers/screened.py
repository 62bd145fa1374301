"""A particle swarm whose moves are screened by a surrogate model (after Regis 2014)."""

import math

import numpy as np

from psodbn_cli.optimisers.pso import ParticleSwarm
from psodbn_cli.optimisers.surrogate import RankSurrogate

ROUNDS = 4  # each after the first draws some coordinates of the best move again
JITTERED, REDRAWN = 0.3, 0.3  # shares of a move's coordinates
COST_WEIGHT = 0.05  # standard deviations of score that an e-fold cost must promise to gain


class ScreenedSwarm(ParticleSwarm):
    """Each particle draws many moves by the usual rule, and takes the most promising one.

    A second column of what it is told is the logarithm of each evaluation's cost. Of two moves
    that promise the same, it then takes the cheaper.
    """

    def _begin(self) -> None:
        super()._begin()
        self.tried: list[np.ndarray] = []
        self.outcomes: list[np.ndarray] = []

    def _learn(self, costs: np.ndarray) -> None:
        super()._learn(costs[:, :1])
        self.tried.append(self._cell_centres(self.positions))
        self.outcomes.append(costs)

    def _propose(self) -> np.ndarray:
        if math.isinf(self.best_fitness):
            return self._uniform()
        tried, outcomes = np.concatenate(self.tried), np.concatenate(self.outcomes)
        surrogate = RankSurrogate(tried, outcomes[:, 0], self.rng)
        slopes = _cost_slopes(tried, outcomes)
        particles, taken = range(self.population), None
        for _ in range(ROUNDS):
            moves = self._draw_moves()
            if taken is not None:
                moves = np.where(self.rng.random(moves.shape) < REDRAWN, moves, taken)
                moves[0] = taken
            points = self._cell_centres(self.positions + moves)
            bounds = np.stack([surrogate.lower_bound(points[:, p], p) for p in particles], 1)
            taken = moves[(bounds + COST_WEIGHT * points @ slopes).argmin(0), particles]
        self.velocities = taken
        return self.positions + taken

    def _draw_moves(self) -> np.ndarray:
        """Return (moves, particles, dim) velocities, each of which ends within the bounds."""
        count = math.ceil((self.config.moves or 1) / ROUNDS)
        moves = np.tile(self.velocities, (count, 1, 1))
        self._accelerate(moves)
        jitter = self.rng.normal(0, self.config.mutation_scale, moves.shape) * self.span
        ends = self.positions + moves + jitter * (self.rng.random(moves.shape) < JITTERED)
        if self.config.walls == "bounce":
            self._bounce(ends)
        moves[:] = np.clip(ends, self.low, self.high) - self.positions
        self._limit(moves)
        return moves

    def _cell_centres(self, positions: np.ndarray) -> np.ndarray:
        """Return the points in the unit box, at the centre of their cell in discrete dimensions."""
        shares = self._in_unit_box(positions)
        if self.levels is None:
            return shares
        cells = np.maximum(self.levels, 1)
        centres = (np.minimum(np.floor(shares * cells), cells - 1) + 0.5) / cells
        return np.where(self.levels > 0, centres, shares)


def _cost_slopes(points: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Return how the log cost grows along each dimension, by ridge regression; 0 if unknown."""
    known = np.isfinite(outcomes[:, 0])
    x, y = points[known] - points[known].mean(0), outcomes[known, 1:].sum(1)
    return np.linalg.solve(x.T @ x + 0.1 * np.eye(x.shape[1]), x.T @ y)
