"""Particle swarm optimisation (Kennedy & Eberhart 1995) with inertia (Shi & Eberhart 1998)."""

import math

import numpy as np

from psodbn_cli.optimisers.base import Optimiser, clamp


class ParticleSwarm(Optimiser):
    """Each particle is drawn to the best place that it has seen and to the swarm's best."""

    def _begin(self) -> None:
        shares = self.rng.uniform(-1, 1, self.positions.shape).astype(self.low.dtype)
        self.velocities = shares * (self.config.initial_velocity * self.span)
        self.personal_best = self.positions.copy()
        self.personal_costs = np.full((self.population, 1), np.inf)

    @property
    def inertia(self) -> float:
        """The w of the coming move: `start` for the first move and `end` for the last."""
        if not isinstance(self.config.inertia, tuple):
            return self.config.inertia
        last_move = max(self.iterations - 1, 2)
        return float(np.interp(self.generation, (1, last_move), self.config.inertia))

    def _learn(self, costs: np.ndarray) -> None:
        # A particle that has only ever failed has nowhere to return to, so its best follows it.
        replace = self._improves(costs) | np.isinf(self.personal_costs[:, 0])
        self.personal_best[replace] = self.positions[replace]
        self.personal_costs = np.where(replace[:, None], costs, self.personal_costs)

    def _improves(self, costs: np.ndarray) -> np.ndarray:
        return costs[:, 0] < self.personal_costs[:, 0]

    def _leaders(self) -> np.ndarray:
        return self.best_position

    def _propose(self) -> np.ndarray:
        if math.isinf(self.best_fitness):
            return self._uniform()
        x, v = self.positions, self.velocities
        self._accelerate(v)
        x += v
        if self.config.walls == "bounce":
            v.reshape(-1)[self._bounce(x)] *= -1
        return x

    def _accelerate(self, v: np.ndarray) -> None:
        """Update (..., particles, dim) velocities, in place as they may be of a net's weights."""
        # v ← w·v + c1·r1·(pbest − x) + c2·r2·(gbest − x)
        v *= self.inertia
        for c, best in (self.config.c1, self.personal_best), (self.config.c2, self._leaders()):
            pull = self.rng.random(v.shape, v.dtype)
            pull *= best - self.positions
            pull *= c
            v += pull
        self._limit(v)

    def _limit(self, v: np.ndarray) -> None:
        # No step is longer than the range, so v stays finite and one bounce is enough.
        limit = (self.config.max_velocity or 1) * self.span
        clamp(v, -limit, limit)
