"""Where the nets run, and the state torch must be in for repeatable, fast arithmetic."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from psodbn_cli.errors import InputError, PsodbnError

# Weights × batch rows that make a GPU worth one core. An estimate, not a measurement: such a step
# takes a core 4 ms, and launching a step's kernels should take a GPU under 1 ms.
GPU_STEP_PER_CORE = 50_000_000


def gpu_pays(step_size: int, cores: int) -> bool:
    """Whether there is a GPU that should beat these cores on steps of weights × batch rows."""
    return step_size >= GPU_STEP_PER_CORE * cores and torch.cuda.is_available()


def require_gpu() -> None:
    if not torch.cuda.is_available():
        raise InputError(
            f"--device cuda: torch sees no CUDA GPU on {platform.node()}. Use --device cpu."
        )


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Explain a task's faults with its device, which may be another machine's."""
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
    """One thread, no autograd and no denormals; the caller's settings return afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with (
            torch.inference_mode(),
            _thread_pools().limit(limits=1, user_api="blas"),
            np.errstate(all="ignore"),  # a net that diverges shows it by its NaNs
            _products_on_onednn(_onednn_is_exact()),
        ):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _products_on_onednn(wanted: bool) -> Iterator[None]:
    """Torch hands float32 products to oneDNN only when it may lower their precision.

    Without matrix units oneDNN does not lower it, and on AMD it is twice as fast as MKL.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    matmul.fp32_precision = "bf16" if wanted else "ieee"
    try:
        yield
    finally:
        matmul.fp32_precision = before


@cache
def _onednn_is_exact() -> bool:
    """Whether this processor keeps all 24 bits of a float32 on that route."""
    values = torch.full((2, 128, 128), 1 + 2.0**-20)
    with _products_on_onednn(True):
        return torch.equal(torch.bmm(values, torch.eye(128).repeat(2, 1, 1)), values)
