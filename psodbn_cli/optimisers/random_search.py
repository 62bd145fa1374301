"""Random search (Bergstra & Bengio 2012)."""

import numpy as np

from psodbn_cli.optimisers.base import Optimiser


class RandomSearch(Optimiser):
    """Draws every generation afresh: the yardstick that a cleverer search has to beat."""

    def _propose(self) -> np.ndarray:
        return self._uniform()
