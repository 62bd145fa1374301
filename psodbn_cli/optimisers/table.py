"""The optimiser that a config names."""

import numpy as np

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.base import Optimiser
from psodbn_cli.optimisers.colliding import CollidingBodies
from psodbn_cli.optimisers.ga import GeneticAlgorithm
from psodbn_cli.optimisers.grid import GridSearch
from psodbn_cli.optimisers.mopso import ParetoSwarm
from psodbn_cli.optimisers.pso import ParticleSwarm
from psodbn_cli.optimisers.random_search import RandomSearch

METHODS: dict[str, type[Optimiser]] = {
    "pso": ParticleSwarm,
    "ga": GeneticAlgorithm,
    "cbo": CollidingBodies,
    "ecbo": CollidingBodies,
    "random": RandomSearch,
    "grid": GridSearch,
}


def make_optimiser(
    config: SwarmConfig,
    low: np.ndarray,
    high: np.ndarray,
    rng: np.random.Generator,
    *,
    start: np.ndarray | None = None,
    levels: np.ndarray | None = None,
    objectives: int = 1,
) -> Optimiser:
    """Of several objectives PSO pursues all, and the other methods the first."""
    kind = ParetoSwarm if config.method == "pso" and objectives > 1 else METHODS[config.method]
    return kind(config, low, high, rng, start, levels)
