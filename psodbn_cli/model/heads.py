"""What the kernel, trees and ridge members share: their inputs, calibration and storage.

Each is a `Head`: a sum of parts, such as Gaussian processes, which map encoded inputs to scaled
targets.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.model.ensemble import prefixed, under
from psodbn_cli.model.nets import NetEnsemble
from psodbn_cli.model.plain import field_values, from_plain, to_plain
from psodbn_cli.nets.inference import map_rows
from psodbn_cli.nets.net import Arrays

if TYPE_CHECKING:
    from psodbn_cli.model.graph import Graph

BLOCK_ROWS = 48  # of a kernel's covariances at a time
CHUNK_CELLS = 4_000_000  # encoded at a time


class Part(Protocol):
    """A dataclass of arrays that maps float32 (rows, units) to float64 (rows, outputs)."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __call__(self, units: np.ndarray) -> np.ndarray: ...

    def write(self, graph: Graph, units: str) -> str:
        """Add the operators of a call to an ONNX graph, and return the name of their result."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """Maps raw columns to a head's units: the encoded features, then a DBN's top layer if any."""

    encoder: Encoder
    dbn: NetEnsemble | None = None

    def __len__(self) -> int:
        top = self.dbn.members[0].preprocessing.targets.outputs if self.dbn else 0
        return len(self.encoder.centre) + top

    def __call__(self, x: np.ndarray) -> np.ndarray:
        units = self.encoder(x)
        return np.hstack([units, self.dbn(x)], dtype=np.float32) if self.dbn else units

    @property
    def chunk_rows(self) -> int:
        """The most rows to encode at once."""
        return max(1, CHUNK_CELLS // len(self))

    def chunks(self, rows: int) -> list[slice]:
        """Return slices that cover so many rows, each small enough to encode at once."""
        return slices(rows, self.chunk_rows)


@dataclass(frozen=True)
class Calibration:
    """Turns the sum of a head's parts into what its `TargetScale` decodes."""

    slope: float = 1.0
    floor: float = 0.0  # if positive, the sum estimates probabilities, and this bounds their logs

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * (np.log(np.maximum(scores, 0) + self.floor) if self.floor else scores)

    def write(self, graph: Graph, scores: str) -> str:
        if self.floor:
            positive = graph("Max", scores, np.array(0.0))
            scores = graph("Log", graph("Add", positive, np.array(self.floor)))
        return graph("Mul", scores, np.array(self.slope))


@dataclass(frozen=True, eq=False)
class Head:
    """An ensemble member made of parts. Each subclass names its kind and the parts' type."""

    kind: ClassVar[str]
    part_type: ClassVar[type[Part]]
    holds_training_rows: ClassVar[bool] = False

    inputs: Inputs
    parts: Sequence[Part]
    calibration: Calibration
    targets: TargetScale

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        """Map raw (rows, columns) to the targets in their units, or to class probabilities.

        A row's result depends neither on the other rows nor on the number of threads.
        """
        return map_rows(self._outputs, x, threads, self.inputs.chunk_rows)

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return self.targets.decode(self.calibration(summed(self.parts, self.inputs(x))))

    def write(self, graph: Graph, units: str) -> str:
        """Add the operators from the float32 units to the float64 that `targets` decodes."""
        total, *others = (part.write(graph, units) for part in self.parts)
        for other in others:
            total = graph("Add", total, other)
        return self.calibration.write(graph, total)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        dbn, arrays = self.inputs.dbn.store() if self.inputs.dbn else (None, {})
        arrays = prefixed("dbn", arrays)
        for number, part in enumerate(self.parts):
            # safetensors writes an array's memory as it lies, whatever its strides.
            named = {name: np.ascontiguousarray(a) for name, a in field_values(part).items()}
            arrays |= prefixed(str(number), named)
        description = {
            "encoder": to_plain(self.inputs.encoder),
            "dbn": dbn,
            "parts": len(self.parts),
            "calibration": to_plain(self.calibration),
            "targets": to_plain(self.targets),
        }
        return description, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        dbn = description["dbn"] and NetEnsemble.restore(description["dbn"], under("dbn", arrays))
        return cls(
            Inputs(from_plain(Encoder, description["encoder"]), dbn),
            [cls.part_type(**under(str(n), arrays)) for n in range(description["parts"])],
            from_plain(Calibration, description["calibration"]),
            from_plain(TargetScale, description["targets"]),
        )


def summed(parts: Sequence[Part], units: np.ndarray) -> np.ndarray:
    """Return the sum of the parts' outputs."""
    return sum((part(units) for part in parts[1:]), parts[0](units))


def slices(count: int, step: int) -> list[slice]:
    """Return the slices that cover `count` items, `step` at a time."""
    return [slice(start, start + step) for start in range(0, count, step)]
