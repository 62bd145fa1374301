"""The nearest references of each query, by comparing it with all of them.

A float32 product ranks them by |r|² − 2·q·r. That cancels for a close match, so it only draws up a
shortlist, whose distances are then taken from the differences. Where more than SPARE references are
equally near, or differ by about a thousandth of their strengths or less, it holds any of them.

scikit-learn's brute-force search is not used. It multiplies in float64 and is slow to import, which
makes `predict` on a survey of hundreds of readers take 35 to 75% longer. It also breaks ties in
another way, and signals in whole decibels tie often, so saved models would move some tags.
"""

import numpy as np
import torch
from torch import Tensor

BLOCK_CELLS = 4_000_000  # ranks held at a time by a thread
BLOCK_ROWS = 96, 2048  # the fewest at which a product is efficient, and the most
BLOCK_WORK = 50_000_000  # multiply-adds, which a single query pays for too
SPARE = 8  # further places on the shortlist, for ties and rounding
GROUP = 16  # references that are passed over together if the best of them is too far
CACHED_CELLS = 150_000
BARRED = 1e150  # a distance that leaves no weight


class Scan:
    """Searches for up to `block` queries at a time. Call it inside `engine` or `on_threads`."""

    def __init__(self, references: np.ndarray) -> None:
        count, readers = references.shape
        rows = int(np.clip(BLOCK_WORK // references.size, *BLOCK_ROWS))
        self.block = max(1, min(rows, BLOCK_CELLS // count))
        # A power of two rounds nothing, and keeps the squares within float32's range.
        self._unit = 2.0 ** int(np.frexp(np.abs(references).max())[1])
        self._references = references = references / self._unit
        self._terms = np.zeros((readers + 1, -(-count // GROUP) * GROUP), np.float32)
        self._terms[:-1, :count] = -2 * references.T
        self._terms[-1, :count] = np.square(references).sum(1, dtype=float)
        self._terms[-1, count:] = np.inf

    def __call__(
        self, queries: np.ndarray, k: int, excluded: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (queries, k) distances and indices: the nearest first, then the earliest."""
        count, queries = len(self._references), queries / self._unit
        # Always a whole block, so that a row's rounding does not depend on its file.
        block = torch.ones(1, self.block, len(self._terms), dtype=torch.float32)
        block.numpy()[0, : len(queries), :-1] = queries
        ranks = torch.bmm(block, torch.from_numpy(self._terms)[None])[0, : len(queries)]
        if excluded is not None:  # last, but ahead of the padding
            ranks.numpy()[:, :count][excluded] = np.finfo(np.float32).max
        listed = np.sort(_least(ranks, min(k + SPARE, count)).numpy())
        distances = self._distances(queries, listed) * self._unit
        if excluded is not None:
            distances[np.take_along_axis(excluded, listed, 1)] = BARRED
        order = distances.argsort(kind="stable")[:, :k]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(listed, order, 1)

    def _distances(self, queries: np.ndarray, listed: np.ndarray) -> np.ndarray:
        squares = np.empty(listed.shape)
        step = max(1, CACHED_CELLS // (listed.shape[1] * queries.shape[1]))
        for start in range(0, len(queries), step):
            rows = slice(start, start + step)
            differences = self._references[listed[rows]] - queries[rows, None]
            squares[rows] = np.einsum("qkr,qkr->qk", differences, differences)
        return np.sqrt(squares)


def _least(ranks: Tensor, k: int) -> Tensor:
    """Return the columns of each row's k least ranks.

    They lie in the k groups with the least minima, and looking only there is quicker than `topk`
    on many references.
    """
    groups = ranks.shape[1] // GROUP
    minima = ranks.view(len(ranks), GROUP, groups).amin(1)
    best = minima.topk(min(k, groups), largest=False, sorted=False).indices
    columns = (best[:, None] + groups * torch.arange(GROUP)[:, None]).flatten(1)
    places = ranks.gather(1, columns).topk(k, largest=False, sorted=False).indices
    return columns.gather(1, places)
