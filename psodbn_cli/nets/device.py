"""Where the nets run, and the state torch must be in for repeatable, fast arithmetic."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from psodbn_cli.errors import PsodbnError
from psodbn_cli.nets.gpu import require_gpu
from psodbn_cli.threads import one_thread

# Weights × batch rows that make a GPU worth one core. An estimate, not a measurement: such a step
# takes a core 4 ms, and launching a step's kernels should take a GPU under 1 ms.
GPU_STEP_PER_CORE = 50_000_000


def gpu_pays(step_size: int, cores: int) -> bool:
    """Return whether a GPU should beat these cores on steps of weights × batch rows."""
    return step_size >= GPU_STEP_PER_CORE * cores


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Turn a missing or full GPU into a message, on whichever machine runs the task."""
    if device == "cuda":
        require_gpu()
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise PsodbnError(
            "The GPU ran out of memory. Resume with one worker per GPU, or with --device cpu."
        ) from error


@contextmanager
def engine() -> Iterator[None]:
    """Compute on one thread, without autograd or denormals, and restore every setting afterwards.

    Blocks may nest, and several threads may be inside at once.
    """
    with (
        one_thread(),
        _PRECISION.held(),
        _denormals_flushed(),
        torch.inference_mode(),
        np.errstate(all="ignore"),  # a net that diverges shows it by its NaNs
    ):
        yield


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """The flag belongs to the thread. Torch cannot read it, but any arithmetic shows it."""
    before = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


class _ProductPrecision:
    """Holds torch's float32 products on the CPU at full precision, on oneDNN where possible.

    On AMD processors oneDNN is twice as fast as MKL. Torch hands it float32 products only when
    they may be lowered to bf16, and without matrix units it does not lower them. Neither is
    promised, so a probe decides, and the fallback is torch's usual route.

    The setting belongs to the process: the first thread to enter sets it, the last restores it.
    """

    def __init__(self) -> None:
        self._lock, self._holders, self._before = threading.Lock(), 0, "none"

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._before = _MATMUL.fp32_precision
                _MATMUL.fp32_precision = "bf16" if _onednn_is_exact() else "ieee"
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    _MATMUL.fp32_precision = "none"  # follows torch's general setting, if it did
                    if _MATMUL.fp32_precision != self._before:
                        _MATMUL.fp32_precision = self._before


_MATMUL = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
_PRECISION = _ProductPrecision()


@cache
def _onednn_is_exact() -> bool:
    """Allow bf16, and return whether a product still keeps all 24 bits of a float32."""
    values = torch.full((2, 128, 128), 1 + 2.0**-20, dtype=torch.float32)
    _MATMUL.fp32_precision = "bf16"
    return torch.equal(torch.bmm(values, torch.eye(128).to(values).repeat(2, 1, 1)), values)
