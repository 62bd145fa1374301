"""Weighted k-nearest neighbours (WKNN) among reference fingerprints."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.model.ensemble import Member, prefixed, restore_member, store_member, under
from psodbn_cli.model.plain import field_values
from psodbn_cli.model.scan import Scan
from psodbn_cli.nets.inference import on_threads
from psodbn_cli.nets.net import Arrays

TREE_READERS, TREE_FROM = 16, 4000  # a k-d tree pays with so few readers and so many references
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
    powed = strengths.astype(float) ** DIRECTION_POWER
    lengths = np.linalg.norm(powed, axis=1, keepdims=True)
    return (powed / np.maximum(lengths, np.finfo(float).tiny)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Neighbours:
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
        if not barred and readers <= TREE_READERS and references >= TREE_FROM:
            distances, nearest = self._tree.query(
                queries, [*range(1, k + 1)], workers=available_cores()
            )
        else:
            distances, nearest = self._scan(queries, k, barred)
        return Matches(distances, self.positions[nearest])

    def _scan(
        self, queries: np.ndarray, k: int, barred: tuple[np.ndarray, np.ndarray] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        distances, nearest = np.empty((len(queries), k)), np.empty((len(queries), k), int)
        scan = self._scanner

        def find(rows: slice) -> None:
            excluded = barred[0][rows, None] == barred[1] if barred else None
            distances[rows], nearest[rows] = scan(queries[rows], k, excluded)

        blocks = [slice(at, at + scan.block) for at in range(0, len(queries), scan.block)]
        on_threads(find, blocks, available_cores())
        return distances, nearest

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.strengths, leafsize=64)

    @cached_property
    def _scanner(self) -> Scan:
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
        member, arrays = store_member(self.member)
        references = {
            "strengths": self.neighbours.strengths,
            "positions": self.neighbours.positions,
        }
        description: dict[str, Any] = {"member": member, "blend": asdict(self.blend)}
        description["by_direction"] = self.neighbours.by_direction
        return description, prefixed("member", arrays) | references

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        member = restore_member(description["member"], under("member", arrays))
        by_direction = description.get("by_direction", False)
        neighbours = Neighbours(arrays["strengths"], arrays["positions"], by_direction)
        return cls(member, Blend(**description["blend"]), neighbours)
