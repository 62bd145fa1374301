"""The `ridge` member: a linear or logistic regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from psodbn_cli.model.heads import Head
from psodbn_cli.model.products import product

if TYPE_CHECKING:
    from psodbn_cli.model.graph import Graph


@dataclass(frozen=True, eq=False)
class Linear:
    """An affine map from units to scores."""

    weights: np.ndarray  # (units, outputs)
    offset: np.ndarray  # (outputs,)

    def __call__(self, units: np.ndarray) -> np.ndarray:
        return product(units, self.weights) + self.offset

    def write(self, graph: Graph, units: str) -> str:
        scores = graph("MatMul", graph.cast(units, np.float64), self.weights)
        return graph("Add", scores, self.offset)


class LinearHead(Head):
    kind = "ridge"
    part_type = Linear
