"""Makes the optimiser that a config names in `OPTIMISERS`."""

from pkgutil import resolve_name

import numpy as np

from psodbn_cli.config.optimiser import OPTIMISERS, SwarmConfig
from psodbn_cli.optimisers.base import Optimiser
from psodbn_cli.optimisers.mopso import ParetoSwarm
from psodbn_cli.optimisers.screened import ScreenedSwarm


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
    """Return a new optimiser. PSO pursues all of several objectives, other methods the first."""
    kind = resolve_name(OPTIMISERS[config.method])
    if config.method == "pso" and objectives > 1:
        kind = ParetoSwarm
    elif config.screens:
        kind = ScreenedSwarm
    return kind(config, low, high, rng, start, levels)
