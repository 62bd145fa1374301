"""The `kernel` member: the mean of Gaussian processes, each with a learned metric."""

from __future__ import annotations

from collections.abc import Callable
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
# The usual errors from float32 sums and float32 correlations, in epsilons times the weights' norm.
ROUNDING = 1.0, 0.4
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
        return [distance_factor(points[:, term.coordinates]) for term in self.terms()]

    def terms(self) -> list[Term]:
        """Return the rough term and the smooth one."""
        width, (_, rough, smooth, _) = len(self.scales), self.variances.tolist()
        return [Term(slice(width), _exponential, rough), Term(slice(width, None), _matern, smooth)]

    def covariance(
        self, points: np.ndarray, factors: list[np.ndarray], dtype: DTypeLike = float
    ) -> np.ndarray:
        """Return the covariances between two sets of points, without the noise."""
        total = np.full((len(points), factors[0].shape[1]), self.variances[0], dtype)
        values, spare = np.empty((2, *total.shape), dtype)
        for term, factor in zip(self.terms(), factors, strict=True):
            term.correlate(squared_distances(points[:, term.coordinates], factor, values), spare)
            values *= term.variance
            total += values
        return total


class Term(NamedTuple):
    """One of the terms of a `Kernel` that vary with the distance."""

    coordinates: slice  # of the points
    correlate: Callable[[np.ndarray, np.ndarray], None]  # overwrites squared distances and a spare
    variance: float


class _Tile(NamedTuple):
    """One term of the posterior mean, over some training rows."""

    term: Term
    factor: np.ndarray  # their `distance_factor`
    weights: np.ndarray  # (outputs, rows), times the term's variance, in the type of the sums
    dtype: DTypeLike  # of the correlations

    def add(self, points: np.ndarray, outputs: np.ndarray) -> None:
        """Add the term at these points to `outputs`."""
        room = product_room(min(len(points), BLOCK_ROWS), self.weights.shape[1])
        values = room if self.dtype == np.float64 else np.empty_like(room, self.dtype)
        spare = np.empty_like(values)
        for rows in slices(len(points), BLOCK_ROWS):
            block = points[rows, self.term.coordinates]
            squares = squared_distances(block, self.factor, values[: len(block)], room)
            self.term.correlate(squares, spare[: len(block)])
            # A product for each row: in float32, BLAS rounds a row by its place even in a block.
            outputs[rows] += (self.weights @ squares[:, :, None])[:, :, 0]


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
        outputs = np.tile(self.variances[0] * self.weights[cell].sum(0), (len(points), 1))
        if cell not in self._tiles:
            self._tiles[cell] = self._tiles_of(cell)
        for tile in self._tiles[cell]:
            tile.add(points, outputs)
        return outputs

    def _tiles_of(self, cell: int) -> list[_Tile]:
        padding = 0, -self.cells.shape[1] % VECTOR  # rows without weight
        points = self._training_points[np.pad(self.cells[cell], padding)]
        tiles = []
        for term in [term for term in self.terms() if term.variance]:
            weights = term.variance * np.pad(self.weights[cell], (padding, (0, 0)))
            # float32 is twice as fast, but large weights would magnify its rounding.
            size = np.linalg.norm(weights, axis=0).max() * np.finfo(np.float32).eps
            sums, values = (np.float32 if size * r < TOLERANCE else np.float64 for r in ROUNDING)
            for rows in slices(len(points), TILE_ROWS):
                factor = distance_factor(points[rows, term.coordinates])
                tiles.append(_Tile(term, factor, weights[rows].T.astype(sums, order="C"), values))
        return tiles

    @cached_property
    def _tiles(self) -> dict[int, list[_Tile]]:
        """The tiles of each cell that has been used."""
        return {}

    @cached_property
    def _centre_factor(self) -> np.ndarray:
        return distance_factor(self.centres)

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
    out: np.ndarray | None = None,
    room: np.ndarray | None = None,
) -> np.ndarray:
    """Return (points, others), given the `distance_factor` of the others. `room` is a `product`'s.

    They are differences of large numbers, so they are found in float64 whatever the type of `out`.
    """
    extended = np.empty((len(points), len(factor)))
    extended[:, :-2], extended[:, -2], extended[:, -1] = points, squared_lengths(points), 1
    squares = product(extended, factor, room)
    if out is not None:
        out[:], squares = squares, out
    return np.abs(squares, out=squares)  # rounding can leave a zero just below 0


def _exponential(squares: np.ndarray, spare: np.ndarray) -> None:
    """Overwrite each r² with exp(−r)."""
    _decay(np.sqrt(squares, out=squares))


def _matern(squares: np.ndarray, spare: np.ndarray) -> None:
    """Overwrite each r² with (1 + r + r²/3) exp(−r)."""
    distances = np.sqrt(squares, out=spare)
    squares *= 1 / 3
    squares += distances
    squares += 1
    squares *= _decay(distances)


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
