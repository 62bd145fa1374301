"""The members that only a forecast has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from psodbn_cli.errors import InputError
from psodbn_cli.model.heads import Head
from psodbn_cli.model.plain import field_values
from psodbn_cli.model.products import product
from psodbn_cli.nets.net import Arrays

if TYPE_CHECKING:
    from psodbn_cli.model.graph import Graph


class _WithoutArrays:
    """Stores a member whose fields are all JSON values."""

    def store(self) -> tuple[dict[str, Any], Arrays]:
        return field_values(self), {}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        return cls(**description)


@dataclass(frozen=True, eq=False)
class SimpleForecast(_WithoutArrays):
    """Outputs a naive forecast, which these input `columns` hold.

    Outputs are relative to the samples' base forecast, so without columns it outputs 0.
    """

    kind: ClassVar[str] = "simple"

    outputs: int
    columns: list[int]

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        return x[:, self.columns] if self.columns else np.zeros((len(x), self.outputs))


@dataclass(frozen=True, eq=False)
class StepPowers(_WithoutArrays):
    """Outputs each target's growth of errors: a power of the step, which `column` holds if any."""

    kind: ClassVar[str] = "step-powers"

    column: int | None
    powers: list[float]

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        steps = np.ones((len(x), 1)) if self.column is None else x[:, [self.column]]
        return steps ** np.array(self.powers)


@dataclass(frozen=True, eq=False)
class StepLinear:
    """A linear model whose weights change with the step, in straight lines between knots."""

    knots: np.ndarray  # values of the step's unit
    step_unit: np.ndarray  # (1,)
    weights: np.ndarray  # (knots × units, outputs)
    offset: np.ndarray

    def __call__(self, units: np.ndarray) -> np.ndarray:
        return product(by_step(units, self.step_unit, self.knots), self.weights) + self.offset

    def write(self, graph: Graph, units: str) -> str:
        raise InputError("A forecast cannot be exported to ONNX.")


class StepLinearHead(Head):
    kind = "step-ridge"
    part_type = StepLinear


def by_step(units: np.ndarray, step_unit: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return a copy of the units for each knot, weighted by how near the row's step is to it."""
    shares = (np.interp(units[:, step_unit], knots, hat) for hat in np.eye(len(knots)))
    return np.hstack([share * units for share in shares], dtype=np.float32)
