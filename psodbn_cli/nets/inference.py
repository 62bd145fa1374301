"""Prediction with trained nets, through the stack's forward pass."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from psodbn_cli.nets.device import engine
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.products import rounding_columns_alike
from psodbn_cli.nets.stack import Pass, Stack

Part = TypeVar("Part")
Result = TypeVar("Result")

# A stack always takes the same number of rows at a time, so a row's rounding does not depend on its
# file. A single row pays for a whole block, so a block is just large enough to outweigh its calls.
BLOCKS = (2048, 1024, 512, 256, 128)
BLOCK_CELLS = 300_000  # of the inputs and the hidden units
THREAD_ROWS = 1000, 30_000  # the fewest and the most that a thread is given at a time


class Inference:
    """Runs the nets of one stack on encoded rows, on the CPU, inside `engine` or `on_threads`.

    Several threads may call it at once.
    """

    def __init__(self, nets: Sequence[Net]) -> None:
        self._stack = Stack(nets)
        self._hidden = len(nets) * max(sum(net.hidden) for net in nets)
        self._idle: list[tuple[Pass, torch.Tensor]] = []  # buffers that no call is using

    @rounding_columns_alike()
    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the float64 outputs, (nets, rows, outputs), for float32 (rows, units).

        Give one matrix for all nets or one for each, and the same number in every call.
        """
        count, units = inputs[0].shape
        forward_pass, block = buffers = self._buffers(len(inputs), units)
        outputs, size, cells = [], block.shape[2], block.numpy()
        for start in range(0, max(1, count), size):
            used = min(size, count - start)
            for slot, rows in zip(cells, inputs, strict=True):
                slot[:, :used] = rows[start : start + size].T
            outputs.append(forward_pass.forward(block).numpy()[:, :, :used].astype(np.float64))
        self._idle.append(buffers)
        return np.concatenate(outputs, 2).swapaxes(1, 2)

    def _buffers(self, matrices: int, units: int) -> tuple[Pass, torch.Tensor]:
        try:
            return self._idle.pop()
        except IndexError:
            most = BLOCK_CELLS // (matrices * units + self._hidden)
        size = next((size for size in BLOCKS if size <= most), BLOCKS[-1])
        return Pass(self._stack, size), torch.zeros(matrices, units, size, dtype=torch.float32)


def on_threads(work: Callable[[Part], Result], parts: Sequence[Part], threads: int) -> list[Result]:
    """Do every part inside `engine`, on up to `threads` threads."""

    def threaded(part: Part) -> Result:
        with engine():  # some of its settings belong to the thread
            return work(part)

    threads = min(threads, len(parts))
    with engine():
        if threads <= 1:
            return list(map(work, parts))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(threaded, parts))


def map_rows(
    function: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    threads: int,
    most: int = THREAD_ROWS[1],
) -> np.ndarray:
    """Return `function(x)`, computed in `on_threads` for at most so many rows at a time."""
    threads = max(1, min(threads, len(x) // THREAD_ROWS[0]))
    turns = max(1, -(-len(x) // (threads * min(most, THREAD_ROWS[1]))))
    return np.concatenate(on_threads(function, np.array_split(x, turns * threads), threads))
