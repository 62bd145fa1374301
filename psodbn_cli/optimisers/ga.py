"""A real-coded genetic algorithm with blend crossover (Eshelman & Schaffer 1993, BLX-α)."""

import numpy as np

from psodbn_cli.optimisers.base import Optimiser

BLEND = 0.5  # α: how far beyond its parents a gene may fall, as a share of the gap between them


class GeneticAlgorithm(Optimiser):
    """Parents and children compete for survival, so no evaluation goes to re-scoring an elite."""

    def _begin(self) -> None:
        self.parents = np.empty((0, len(self.low)))  # best first
        self.parent_fitness = np.empty(0)

    def _learn(self, costs: np.ndarray) -> None:
        members = np.vstack([self.parents, self.positions])
        fitness = np.concatenate([self.parent_fitness, costs[:, 0]])
        survivors = np.argsort(fitness, kind="stable")[: self.population]
        survivors = survivors[np.isfinite(fitness[survivors])]
        self.parents, self.parent_fitness = members[survivors], fitness[survivors]

    def _propose(self) -> np.ndarray:
        if len(self.parents) == 0:
            return self._uniform()
        children = self._mutate(self._cross(self._select(), self._select()))
        self._bounce(children)
        return children

    def _select(self) -> np.ndarray:
        ranks = self.rng.integers(len(self.parents), size=(self.population, self.config.tournament))
        return self.parents[ranks.min(axis=1)]

    def _cross(self, mothers: np.ndarray, fathers: np.ndarray) -> np.ndarray:
        crossed = self.rng.random((self.population, 1)) < self.config.crossover_rate
        blend = self.rng.uniform(-BLEND, 1 + BLEND, mothers.shape)
        return mothers + crossed * blend * (fathers - mothers)

    def _mutate(self, children: np.ndarray) -> np.ndarray:
        draws = self.rng.random(children.shape)
        # One gene always mutates: a copy of a parent would waste an evaluation.
        surest = draws.min(axis=1, keepdims=True, initial=1)
        mutated = draws <= np.maximum(self.config.mutation_rate, surest)
        steps = self.rng.normal(0, self.config.mutation_scale, children.shape)
        return children + mutated * steps * self.span
