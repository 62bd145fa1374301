"""The `trees` member: sums of decision trees, held as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from psodbn_cli.model.heads import Head, slices
from psodbn_cli.model.plain import field_values
from psodbn_cli.model.products import product

if TYPE_CHECKING:
    from psodbn_cli.model.graph import Graph

BLOCK_ROWS = 256
BLOCK_TREES = 64  # their nodes and a block's paths through them stay in the cache


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees whose nodes are numbered in one sequence. Both children of a leaf are the leaf itself.

    A round is one tree with a value for each score, or a tree for each score in turn.
    """

    roots: np.ndarray  # (rounds, trees in a round)
    depths: np.ndarray  # (rounds,): the most splits on a path
    features: np.ndarray  # (nodes,)
    thresholds: np.ndarray  # (nodes,) float32: a greater unit goes to the second child
    children: np.ndarray  # (nodes, 2)
    values: np.ndarray  # (nodes, values in a leaf) float32
    mixing: np.ndarray  # (scores, outputs)
    offset: np.ndarray  # (outputs,)

    __getstate__ = field_values

    def __call__(self, units: np.ndarray) -> np.ndarray:
        # NumPy would sum the leaves of a single row pairwise, and those of several rows in turn.
        count, units = len(units), np.vstack([units, units[: len(units) % 2]])
        scores = np.empty((len(units), len(self.mixing)))
        for rows in slices(len(units), BLOCK_ROWS):
            scores[rows] = self._scores(units[rows])
        return product(scores[:count], self.mixing) + self.offset

    def _scores(self, units: np.ndarray) -> np.ndarray:
        """Move all rows down a group of trees together, one level at a time."""
        features, thresholds, children = self._tables
        cells, starts = units.ravel(), np.arange(len(units)) * units.shape[1]
        scores = np.zeros((self.roots.shape[1], len(units), self.values.shape[1]))
        for roots, depth in self._groups:
            slots = np.repeat(2 * roots[..., None].astype(np.intp), len(units), axis=2)
            for _ in range(depth):
                places = features.take(slots, mode="wrap")  # the quickest mode; none wraps
                places += starts
                slots += cells.take(places, mode="wrap") > thresholds.take(slots, mode="wrap")
                slots = children.take(slots, mode="wrap")
            scores += self.values.take(slots >> 1, axis=0).sum(0, dtype=float)
        return scores.swapaxes(0, 1).reshape(len(units), -1)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes' arrays by slot. Node n has slots 2n and 2n + 1, which lead to its children."""
        features, children = self.features.astype(np.intp), self.children.astype(np.intp)
        return features.repeat(2), self.thresholds.repeat(2), 2 * children.ravel()

    @cached_property
    def _groups(self) -> list[tuple[np.ndarray, int]]:
        """Rounds of about one depth, and the greatest depth among them."""
        order = self.depths.argsort(kind="stable")
        groups = np.array_split(order, min(len(order), -(-self.roots.size // BLOCK_TREES)))
        return [(self.roots[group], int(self.depths[group].max())) for group in groups]

    def write(self, graph: Graph, units: str) -> str:
        features, children = (
            graph.cast(table, np.int64) for table in (self.features, self.children.ravel())
        )
        thresholds, two = graph("Identity", self.thresholds), np.array(2, np.int64)
        rows = graph("Shape", graph.columns(units, [0]))
        nodes = graph("Expand", self.roots.reshape(1, -1).astype(np.int64), rows)
        for _ in range(self.depths.max()):
            cells = graph("GatherElements", units, graph("Gather", features, nodes), axis=1)
            side = graph.cast(graph("Greater", cells, graph("Gather", thresholds, nodes)), np.int64)
            nodes = graph("Gather", children, graph("Add", graph("Mul", nodes, two), side))
        values = graph.cast(graph("Gather", self.values, nodes), np.float64)
        shape = np.array([0, len(self.roots), len(self.mixing)], np.int64)
        rounds = graph("Reshape", values, shape)
        scores = graph("ReduceSum", rounds, np.array([1], np.int64), keepdims=0)
        return graph("Add", graph("MatMul", scores, self.mixing), self.offset)


class TreesHead(Head):
    kind = "trees"
    part_type = Trees
