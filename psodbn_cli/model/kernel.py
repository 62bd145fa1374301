"""The `kernel` member: the mean of Gaussian processes, each with a learned metric."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike

from psodbn_cli.model.heads import BLOCK_ROWS, Head, slices
from psodbn_cli.model.plain import field_values
from psodbn_cli.model.products import product, product_room, squared_lengths

if TYPE_CHECKING:
    from psodbn_cli.model.graph import Graph

MARGIN = 0.25  # length scales beyond the training rows, after which a prediction stays level
TOLERANCE = 1e-4  # of the rounding error in a prediction, in the target's standard deviations
TILE_ROWS = 2400  # training rows at a time; with fewer, threads would wait for the interpreter
VECTOR = 32  # the most values in a step of torch's loops, which round any remainder differently


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance v₀ + v₁ exp(−r₁) + v₂ (1 + r₂ + r₂²/3) exp(−r₂), with noise of variance v₃.

    r₁ is the distance between two rows with each unit scaled, and r₂ the distance after a linear
    map. The first term that varies is rough; the second, a Matérn 5/2 kernel, is smooth.
    """

    columns: np.ndarray  # the units that it reads
    scales: np.ndarray  # (columns,)
    mapping: np.ndarray  # (columns, directions)
    variances: np.ndarray  # v₀ to v₃

    def points(self, inputs: np.ndarray) -> np.ndarray:
        """Return the scaled, then the mapped coordinates of (rows, columns)."""
        return np.hstack([inputs * self.scales, product(inputs, self.mapping)])

    def factors(self, points: np.ndarray) -> list[np.ndarray]:
        """Return what `covariance` needs of its second set of points."""
        return [distance_factor(half) for half in np.hsplit(points, [len(self.scales)])]

    def covariance(
        self,
        points: np.ndarray,
        factors: list[np.ndarray],
        dtype: DTypeLike = float,
        buffers: Buffers | None = None,
    ) -> np.ndarray:
        """Return the covariances between two sets of points, without the noise, in `buffers`.

        Squared distances are differences of large numbers, so they are always found in float64.
        """
        width, (constant, rough, smooth, _) = len(self.scales), self.variances.tolist()
        room, matrices = buffers or Buffers.of(len(points), factors[0].shape[1], dtype)
        total, matern, distances = matrices[:, : len(points)]
        squared_distances(points[:, width:], factors[1], room, out=matern)
        np.sqrt(matern, out=distances)
        matern *= 1 / 3
        matern += distances
        matern += 1
        matern *= _decay(distances)
        matern *= smooth
        squared_distances(points[:, :width], factors[0], room, out=total)
        _decay(np.sqrt(total, out=total))
        total *= rough
        total += matern
        total += constant
        return total


class Buffers(NamedTuple):
    """Room for `Kernel.covariance`. Fresh memory for each block would double its time."""

    room: np.ndarray  # for a `product`
    matrices: np.ndarray  # (3, points, others), in the type of the result

    @classmethod
    def of(cls, points: int, others: int, dtype: DTypeLike) -> Buffers:
        return cls(product_room(points, others), np.empty((3, points, others), dtype))


@dataclass(frozen=True, eq=False)
class GaussianProcess(Kernel):
    """The posterior mean. A row is predicted from the training rows of the nearest cell.

    With one cell it is exact. Several overlap, so a row near a border has neighbours all round.
    Coordinates are held near their training range, beyond which it would fall back to the mean.
    """

    rows: np.ndarray  # (training rows, columns) float32
    centres: np.ndarray  # (cells, coordinates), among the `points`
    cells: np.ndarray  # (cells, rows in a cell): indices into `rows`
    weights: np.ndarray  # (cells, rows in a cell, outputs)
    offset: np.ndarray  # (outputs,)

    __getstate__ = field_values

    def __call__(self, units: np.ndarray) -> np.ndarray:
        points = np.clip(self.points(units[:, self.columns]), *self._limits)
        nearest = squared_distances(points, self._centre_factor).argmin(1)
        outputs = np.empty((len(units), len(self.offset)))
        for cell in np.unique(nearest).tolist():
            inside = nearest == cell
            outputs[inside] = self._predict(cell, points[inside])
        return outputs + self.offset

    def _predict(self, cell: int, points: np.ndarray) -> np.ndarray:
        outputs = np.zeros((len(points), len(self.offset)))
        for factors, weights in self._tiles(cell):
            buffers = Buffers.of(min(len(points), BLOCK_ROWS), weights.shape[1], weights.dtype)
            for rows in slices(len(points), BLOCK_ROWS):
                covariance = self.covariance(points[rows], factors, buffers=buffers)
                outputs[rows] += (covariance[:, None] @ weights.T)[:, 0]  # a product for each row
        return outputs

    def _tiles(self, cell: int) -> list[tuple[list[np.ndarray], np.ndarray]]:
        """Return the `factors` and the (outputs, rows) weights of a cell's rows, tile by tile."""
        if cell not in self._known_tiles:
            spare = -self.cells.shape[1] % VECTOR  # the padding has no weight
            points = self._training_points[np.pad(self.cells[cell], (0, spare))]
            weights = np.pad(self.weights[cell], ((0, spare), (0, 0))).T
            self._known_tiles[cell] = [
                (self.factors(points[tile]), np.ascontiguousarray(weights[:, tile], self._dtype))
                for tile in slices(len(points), TILE_ROWS)
            ]
        return self._known_tiles[cell]

    @cached_property
    def _known_tiles(self) -> dict[int, list[tuple[list[np.ndarray], np.ndarray]]]:
        return {}

    @cached_property
    def _centre_factor(self) -> np.ndarray:
        return distance_factor(self.centres)

    @cached_property
    def _dtype(self) -> DTypeLike:
        """float32, which is twice as fast, unless large weights would magnify its rounding."""
        size = np.linalg.norm(self.weights, axis=1).max() * self.variances[:3].sum()
        return np.float32 if size * np.finfo(np.float32).eps < TOLERANCE else np.float64

    @cached_property
    def _training_points(self) -> np.ndarray:
        return self.points(self.rows)

    @cached_property
    def _limits(self) -> np.ndarray:
        points = self._training_points
        return np.array([points.min(0) - MARGIN, points.max(0) + MARGIN])

    def write(self, graph: Graph, units: str) -> str:
        halves = self._write_points(graph, graph.columns(units, self.columns))
        limits = np.hsplit(self._limits, [len(self.scales)])
        queries = [
            graph("Min", graph("Max", half, low), high)
            for half, (low, high) in zip(halves, limits, strict=True)
        ]
        known = self._write_points(graph, self.rows)
        points = graph("Concat", *queries, axis=1)
        distances = _write_distances(graph, points, self.centres)
        nearest = graph("ArgMin", distances, axis=1, keepdims=0)
        outputs = graph("MatMul", graph.columns(points, [0]), np.zeros((1, len(self.offset))))
        for number, (cell, weights) in enumerate(zip(self.cells, self.weights, strict=True)):
            inside = graph("Equal", nearest, np.array(number, np.int64))
            indices = graph("Transpose", graph("NonZero", inside))
            first, second = (
                _write_distances(
                    graph, graph("Compress", query, inside, axis=0), graph("Gather", rows, cell)
                )
                for query, rows in zip(queries, known, strict=True)
            )
            sums = graph("MatMul", self._write_covariance(graph, first, second), weights)
            outputs = graph("ScatterND", outputs, indices, sums)
        return graph("Add", outputs, self.offset)

    def _write_points(self, graph: Graph, inputs: str | np.ndarray) -> tuple[str, str]:
        wide = graph.cast(inputs, np.float64)
        return graph("Mul", wide, self.scales), graph("MatMul", wide, self.mapping)

    def _write_covariance(self, graph: Graph, first: str, second: str) -> str:
        constant, rough, smooth, _ = map(np.array, self.variances)
        decays = [graph("Exp", graph("Neg", distances)) for distances in (first, second)]
        factor = graph("Add", graph("Mul", second, np.array(smooth / 3)), smooth)
        matern = graph("Mul", graph("Add", graph("Mul", factor, second), smooth), decays[1])
        return graph("Add", graph("Add", graph("Mul", decays[0], rough), matern), constant)


class KernelHead(Head):
    kind = "kernel"
    part_type = GaussianProcess
    holds_training_rows = True


def distance_factor(points: np.ndarray) -> np.ndarray:
    """Return the matrix with which one product gives the squared distances to these points."""
    factor = np.vstack([-2 * points.T, np.ones(len(points)), squared_lengths(points)])
    return np.ascontiguousarray(factor)  # or each `product` would copy it


def squared_distances(
    points: np.ndarray,
    factor: np.ndarray,
    room: np.ndarray | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return (points, others), given the `distance_factor` of the others."""
    extended = np.empty((len(points), len(factor)))
    extended[:, :-2], extended[:, -2], extended[:, -1] = points, squared_lengths(points), 1
    squares = product(extended, factor, room)
    return np.abs(squares, out=squares if out is None else out)  # rounding can give just below 0


def _decay(distances: np.ndarray) -> np.ndarray:
    """Overwrite the distances with exp(−distances).

    Torch's `exp2` takes half the time of NumPy's `exp`, which needs AVX-512 to vectorise float64.
    """
    torch.from_numpy(distances).mul_(-1 / np.log(2)).exp2_()
    return distances


def _write_distances(graph: Graph, points: str, others: str | np.ndarray) -> str:
    others = graph("Transpose", others)
    squares = graph("MatMul", points, graph("Mul", others, np.array(-2.0)))
    squares = graph("Add", squares, graph("ReduceSumSquare", points, axes=[1]))
    squares = graph("Add", squares, graph("ReduceSumSquare", others, axes=[0]))
    return graph("Sqrt", graph("Abs", squares))
