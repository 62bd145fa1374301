"""The ask/tell cycle that every optimiser follows."""

import math
from abc import ABC, abstractmethod

import numpy as np

from psodbn_cli.config.optimiser import SwarmConfig


def clamp(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Clip in place, four times as fast as `np.clip` does when its bounds are arrays."""
    return np.minimum(np.maximum(values, low, out=values), high, out=values)


def diversity(positions: np.ndarray, span: np.ndarray | float) -> np.ndarray:
    """Return the mean distance of (..., members, dim) from their centroid, in a unit box."""
    offsets = positions - positions.mean(axis=-2, keepdims=True)
    offsets /= np.where(span > 0, span, np.inf).astype(offsets.dtype)
    return np.sqrt(np.einsum("...d,...d", offsets, offsets)).mean(axis=-1)


class Optimiser(ABC):
    """Minimises a function over the box [low, high], one generation at a time.

    The state follows from the generator and the fitness told so far, so a run resumes by replay.
    While `best_fitness` is infinite nothing has succeeded and `best_position` means nothing.
    Positions are float64, unless the bounds are float32.
    """

    def __init__(
        self,
        config: SwarmConfig,
        low: np.ndarray,
        high: np.ndarray,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
        levels: np.ndarray | None = None,
    ) -> None:
        """The config's size must be filled in. `start`, (k, dim), replaces the first k random
        members. `levels`, (dim,), counts each dimension's distinct values; 0 is continuous."""
        self.config, self.levels = config, levels
        self.population, self.iterations = config.size
        precision = np.result_type(np.asarray(low), np.float32)
        self.low, self.high = np.asarray(low, precision), np.asarray(high, precision)
        self.span = self.high - self.low
        self.rng = rng
        self.positions = self._uniform()  # (population, dim)
        if start is not None and len(start):
            self.positions[: len(start)] = np.clip(start[: self.population], self.low, self.high)
        self.best_position: np.ndarray = self.positions[0].copy()
        self.best_fitness = math.inf
        self.generation = 0  # how many have been told
        self._told = False
        self._begin()

    def ask(self) -> np.ndarray:
        """Return the positions to evaluate, (population, dim); the same ones until `tell`."""
        if self._told:
            self.positions = self._propose()
            clamp(self.positions, self.low, self.high)
            self._told = False
        return self.positions.copy()

    def tell(self, fitness: np.ndarray) -> None:
        """Take the fitness of the positions last asked for: lower is better, not finite is failed.

        The shape is (population,) or (population, objectives); the first objective picks the best.
        """
        costs = np.array(fitness, dtype=float)
        if len(costs) != self.population:
            raise ValueError(f"{len(costs)} fitness values for {self.population} positions")
        costs = costs.reshape(self.population, -1)
        costs[~np.isfinite(costs).all(axis=1)] = np.inf
        best = costs[:, 0].argmin()
        if costs[best, 0] < self.best_fitness:
            self.best_fitness = float(costs[best, 0])
            self.best_position = self.positions[best].copy()
        self._learn(costs)
        self.generation += 1
        self._told = True

    @property
    def diversity(self) -> float:
        return float(diversity(self.positions, self.span))

    @abstractmethod
    def _propose(self) -> np.ndarray:
        """Return the next generation's positions."""

    def _begin(self) -> None:  # noqa: B027 (random search has no state)
        """Set up the method's own state, once the first positions are drawn."""

    def _learn(self, costs: np.ndarray) -> None:  # noqa: B027 (blind searches learn nothing)
        """Take in the costs of `positions`, (population, objectives); failed rows are infinite."""

    def _uniform(self) -> np.ndarray:
        shares = self.rng.random((self.population, len(self.low)), self.low.dtype)
        return np.minimum(self.low + shares * self.span, self.high)

    def _in_unit_box(self, positions: np.ndarray) -> np.ndarray:
        return (positions - self.low) / np.where(self.span > 0, self.span, 1)

    def _bounce(self, positions: np.ndarray) -> np.ndarray:
        """Mirror in the bounds whatever lies beyond them, in place. Returns its flat indices."""
        outside = np.flatnonzero((positions < self.low) | (positions > self.high))
        axes, beyond = outside % len(self.low), positions.take(outside)
        walls = clamp(beyond.copy(), self.low[axes], self.high[axes])
        positions.put(outside, 2 * walls - beyond)
        return outside
