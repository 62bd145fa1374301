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
    """An optimiser over the box [low, high], for a config whose size is filled in.

    `start`, (k, dim), replaces the first k random members; the grid ignores it. `levels`, (dim,),
    tells the grid how many distinct values each dimension has, 0 where it is continuous. Of several
    objectives PSO pursues all, and the other methods the first.
    """
    match config.method:
        case "pso":
            swarm = ParticleSwarm if objectives == 1 else ParetoSwarm
            return swarm(config, low, high, rng, start)
        case "ga":
            return GeneticAlgorithm(config, low, high, rng, start)
        case "cbo" | "ecbo":
            return CollidingBodies(config, low, high, rng, start)
        case "random":
            return RandomSearch(config.size[0], low, high, rng, start)
        case "grid":
            return GridSearch(config, low, high, rng, levels)
