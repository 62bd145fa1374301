"""Weighted k-nearest neighbours (WKNN) among reference fingerprints."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.model.ensemble import Member, restore_named, store_members
from psodbn_cli.model.heads import slices
from psodbn_cli.model.plain import field_values
from psodbn_cli.model.products import squared_lengths
from psodbn_cli.model.scan import Scan
from psodbn_cli.nets.inference import on_threads
from psodbn_cli.nets.net import Arrays

TREE_READERS, TREE_FROM = 16, 4000  # a k-d tree pays with so few readers and so many references
TREE_QUERIES = 2000  # given to a thread at a time
DIRECTION_POWER = 1.5  # stresses strong signals, which fewer places share
TOUCHING = 1e-6  # added to a distance, so that an exact match has a finite weight


@dataclass(frozen=True)
class Matches:
    """The nearest references of each query, nearest first."""

    distances: np.ndarray  # (queries, k), in the signals' units
    positions: np.ndarray  # (queries, k, axes)

    def wknn(self, k: int) -> np.ndarray:
        """Return the mean of the first k positions, weighted by inverse distance."""
        weights = 1 / (self.distances[:, :k, None] + TOUCHING)
        return (weights * self.positions[:, :k]).sum(1) / weights.sum(1)


def directions(strengths: np.ndarray) -> np.ndarray:
    """Return fingerprints as unit vectors, on which a device's gain has little effect."""
    powers = strengths.astype(float) ** DIRECTION_POWER
    lengths = np.sqrt(squared_lengths(powers))[:, None]
    return (powers / np.maximum(lengths, np.finfo(float).tiny)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Reference fingerprints and their positions."""

    strengths: np.ndarray  # (references, readers), float32
    positions: np.ndarray
    by_direction: bool = False  # `strengths` are `directions`, and queries become such

    __getstate__ = field_values

    def match(
        self, queries: np.ndarray, k: int, barred: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Matches:
        """Return the k nearest references of each query.

        `barred` labels the queries and the references; equal labels are never matched.
        """
        k, (references, readers) = min(k, len(self.positions)), self.strengths.shape
        queries = queries.astype(np.float32)  # rounded as the references
        queries = directions(queries) if self.by_direction else queries
        distances, nearest = np.empty((len(queries), k)), np.empty((len(queries), k), int)
        by_tree = not barred and readers <= TREE_READERS and references >= TREE_FROM

        def find(rows: slice) -> None:
            if by_tree:
                distances[rows], nearest[rows] = self._tree.query(queries[rows], [*range(1, k + 1)])
            else:
                excluded = barred[0][rows, None] == barred[1] if barred else None
                distances[rows], nearest[rows] = self._scan(queries[rows], k, excluded)

        step = TREE_QUERIES if by_tree else self._scan.block
        on_threads(find, slices(len(queries), step), prediction_threads())
        return Matches(distances, self.positions[nearest])

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.strengths, leafsize=64)

    @cached_property
    def _scan(self) -> Scan:
        return Scan(self.strengths)


@dataclass(frozen=True)
class Blend:
    """Mixes in a share of WKNN's position, or snaps to the nearest reference within `reach`."""

    k: int = 1
    share: float = 0.0
    reach: float = 0.0

    def __call__(self, estimates: np.ndarray, matches: Matches) -> np.ndarray:
        mixed = estimates + self.share * (matches.wknn(self.k) - estimates)
        return np.where(matches.distances[:, :1] < self.reach, matches.positions[:, 0], mixed)


@dataclass(frozen=True, eq=False)
class Blended:
    """A member's positions from signal strengths, blended with those of the nearest references."""

    kind: ClassVar[str] = "blended"
    holds_training_rows: ClassVar[bool] = True

    member: Member
    blend: Blend
    neighbours: Neighbours

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        return self.blend(self.member(x, threads), self.neighbours.match(x, self.blend.k))

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = store_members(member=self.member)
        known = self.neighbours
        description |= {"blend": asdict(self.blend), "by_direction": known.by_direction}
        return description, arrays | {"strengths": known.strengths, "positions": known.positions}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        member = restore_named("member", description, arrays)
        by_direction = description.get("by_direction", False)
        neighbours = Neighbours(arrays["strengths"], arrays["positions"], by_direction)
        return cls(member, Blend(**description["blend"]), neighbours)
