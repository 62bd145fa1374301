"""Multi-objective PSO with leaders picked by crowding distance (Sierra & Coello Coello 2005)."""

import numpy as np

from psodbn_cli.optimisers.pareto import crowding_distance, dominates, pareto_front
from psodbn_cli.optimisers.pso import ParticleSwarm

ARCHIVE_SIZE = 100


class ParetoSwarm(ParticleSwarm):
    """Each particle follows a member of the front so far, most likely one in a sparse stretch."""

    archive: np.ndarray  # (members, dim), from the first `tell` on
    archive_costs: np.ndarray  # (members, objectives)

    def _learn(self, costs: np.ndarray) -> None:
        super()._learn(costs)
        positions = self.positions
        if self.generation > 0:
            positions = np.vstack([self.archive, positions])
            costs = np.vstack([self.archive_costs, costs])
        kept = pareto_front(costs)
        while len(kept) > ARCHIVE_SIZE:
            kept = np.delete(kept, crowding_distance(costs[kept]).argmin())
        self.archive, self.archive_costs = positions[kept], costs[kept]

    def _improves(self, costs: np.ndarray) -> np.ndarray:
        return ~dominates(self.personal_costs, costs)

    def _leaders(self) -> np.ndarray:
        room = crowding_distance(self.archive_costs)
        one, other = self.rng.integers(len(room), size=(2, self.population))
        return self.archive[np.where(room[one] >= room[other], one, other)]
