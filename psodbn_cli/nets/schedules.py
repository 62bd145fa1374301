"""Learning-rate schedules: the factor on a net's rate at each step."""

import numpy as np

WARM_UP = 0.05  # share of the steps
DROP_AT, DROP_TO = 0.25, 0.1  # the classic recipe: a tenth of the rate after 50 of 200 epochs


def schedule(name: str, steps: int) -> np.ndarray:
    done = np.arange(steps) / steps
    if name == "cosine":
        warm = np.minimum(1, (done + 1 / steps) / WARM_UP)
        return warm * (1 + np.cos(np.pi * done)) / 2
    if name == "step":
        return np.where(done < DROP_AT, 1, DROP_TO)
    return np.ones(steps)
