"""Cheap random numbers for every step, which depend on a net's seed and never on its stack."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

OFFSETS = 8192
ROW_STRIDE = 67  # fixed, or a net's draws would depend on its padding; wider rows overlap


def draw_pool(seeds: Sequence[int], size: int, normal: bool, like: Tensor) -> Tensor:
    """Draw (nets, OFFSETS + size) uniform or normal numbers. A longer pool extends a shorter."""

    def draw(seed: int) -> np.ndarray:
        rng = np.random.default_rng([seed, OFFSETS])
        source: Callable[..., np.ndarray] = rng.standard_normal if normal else rng.random
        return source(OFFSETS + size, dtype=np.float32)

    drawn = {seed: draw(seed) for seed in set(seeds)}
    rows = [*drawn.values()] if len(drawn) == 1 else [drawn[seed] for seed in seeds]
    return torch.from_numpy(np.stack(rows)).to(like).expand(len(seeds), -1)


def windows(
    pool: Tensor, units: int, batch: int, layer: int, start: int = 0, by_row: bool = False
) -> Iterator[Tensor]:
    """Yield a random (nets, units, batch) view of the pool for each step from `start`.

    Drawing fresh numbers would cost more than the rest of the step. `by_row` suits activations
    that lie in memory a row at a time, and needs a pool for at least `ROW_STRIDE` units.
    """
    shape, strides = (
        (len(pool), units, batch),
        (pool.stride(0), *((1, ROW_STRIDE) if by_row else (batch, 1))),
    )
    places = np.random.default_rng(layer).permutation(OFFSETS).tolist()
    for offset in islice(cycle(places), start % OFFSETS, None):
        yield pool.as_strided(shape, strides, offset)
