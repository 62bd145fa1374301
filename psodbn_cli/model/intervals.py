"""Prediction intervals: conformal bounds on a model's errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from psodbn_cli.model.conformal import Conformal
from psodbn_cli.model.ensemble import prefixed, under
from psodbn_cli.nets.net import Arrays


@dataclass(frozen=True, eq=False)
class Intervals:
    """Bounds for each target. A position has one bound, on the distance."""

    errors: Sequence[Conformal]

    @property
    def highest_level(self) -> float:
        """The level above which the validation rows were too few, so that bounds are estimates."""
        return min(errors.highest_level for errors in self.errors)

    def radius(self, level: float) -> float:
        """Return the distance from a predicted position within which this share of tags lie."""
        return self.errors[0].quantile(level)

    def bounds(self, x: np.ndarray, outputs: np.ndarray, level: float) -> np.ndarray:
        """Return (2, rows, targets): the lower and upper bounds of a member's outputs for `x`."""
        margins = np.array([errors.quantile(level) for errors in self.errors])
        return np.array([outputs - margins, outputs + margins])

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description and named arrays, from which `restore` rebuilds them."""
        arrays: Arrays = {}
        for number, errors in enumerate(self.errors):
            arrays |= prefixed(str(number), vars(errors))
        return {"targets": len(self.errors)}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        return cls([Conformal(**under(str(n), arrays)) for n in range(description["targets"])])
