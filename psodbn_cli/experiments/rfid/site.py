"""The fingerprints that training may see, and their folds. Test rows are not among them."""

from dataclasses import dataclass

import numpy as np

from psodbn_cli.data.rfid.signals import SignalScale
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.experiments.dbn.problem import Part


@dataclass(frozen=True, eq=False)
class Site:
    """What every worker is given, once: the reference rows, then those without a position."""

    strengths: np.ndarray
    positions: np.ndarray  # of the reference rows only
    points: np.ndarray  # the reference point of each of those
    parts: list[Part]
    scale: SignalScale
    centre: np.ndarray  # of the inputs
    axes: TargetScale

    @property
    def length(self) -> float:
        """A net's output of 1, in the coordinates' units."""
        return float(self.axes.scale[0])


def fit_axes(positions: np.ndarray) -> TargetScale:
    """All axes share one scale, so that a net's loss is a distance."""
    spread = np.sqrt(positions.var(0).mean())
    return TargetScale(positions.mean(0), np.full(positions.shape[1], spread))
