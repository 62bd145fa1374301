"""A matrix product for every net of a stack, by the library that suits its shape.

Torch has the best kernels, but a call is costly, so it takes a padded stack at once. A call of
NumPy's BLAS is cheap, so it can also take the nets one by one and skip their padding. With either
library alone, a search takes a quarter longer or more. The choice follows from the shapes and from
the libraries' instruction sets, never from a timing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from math import inf, prod
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

Size = tuple[int, int, int]  # rows, inner and columns of one net's product
Call = Callable[[], object]

# Costs are counted in multiply-adds by torch.
TORCH_CALL, BLAS_CALL = 1_300_000, 90_000
TRANSPOSED_CELL = 27
SMALL_PRODUCT = 1_000_000  # up to this, OpenBLAS has AVX-512 kernels for all layouts but one
PLANS = 2  # an RBM takes turns between its data and its model

_ONLY_TORCH = ContextVar("only_torch", default=False)


@contextmanager
def rounding_columns_alike() -> Iterator[None]:
    """Plan with torch alone, since NumPy's BLAS rounds a column by its place in the matrix."""
    token = _ONLY_TORCH.set(True)
    try:
        yield
    finally:
        _ONLY_TORCH.reset(token)


class Product:
    """Computes `out[i] = left[i] @ right[i]`, planned once for operands that keep their buffers.

    A `right` of length 1 is shared by all nets. Beyond its net's `sizes`, `out` is zero or is
    left as it was.
    """

    def __init__(self, out: Tensor, sizes: Sequence[Size] = ()) -> None:
        self.out, self.sizes = out, tuple(sizes)
        self._plans: dict[tuple[int, int], list[Call]] = {}  # a plan keeps its buffers alive

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        if (operands := (left.data_ptr(), right.data_ptr())) not in self._plans:
            if len(self._plans) == PLANS:
                self._plans.clear()
            self._plans[operands] = _plan(left, right, self.out, self.sizes)
        for call in self._plans[operands]:
            call()
        return self.out


def _plan(left: Tensor, right: Tensor, out: Tensor, sizes: tuple[Size, ...]) -> list[Call]:
    nets, rows, inner = left.shape
    if inner == 1:  # an outer product, at which BLAS is slow
        return [partial(torch.mul, left, right, out=out)]
    if out.is_contiguous():  # oneDNN gives wrong values if an axis of length 1 has another stride
        out = out.view(-1).view(out.shape)
    elif out.mT.is_contiguous():  # the transposed product fills it
        turned = tuple(size[::-1] for size in sizes)
        return _plan(right.expand(nets, -1, -1).mT, left.mT, out.mT, turned)
    if len(right) < nets:
        sizes = ()
        if left.stride(0) == rows * left.stride(1) and out.is_contiguous():  # one wide product
            left, out = left.view(1, -1, inner), out.view(1, nets * rows, -1)
    right = right.expand(len(left), -1, -1)
    work = out[0].numel() * inner
    factor, crossed_factor = _blas_factors(work)
    copying = 0  # the cost of transposing `right` first, if that pays
    if left.stride(2) == 1 and right.stride(2) != 1:
        copying = BLAS_CALL + TRANSPOSED_CELL * right.numel()
        if copying >= (crossed_factor - factor) * (sum(map(prod, sizes)) or len(left) * work):
            factor, copying = crossed_factor, 0
    route = _route(len(left), work, sizes, factor, copying)
    if route == "torch" or not out.is_cpu or _ONLY_TORCH.get():
        return [partial(torch.bmm, left, right, out=out)]
    a, b, c = left.numpy(), right.numpy(), out.numpy()
    calls: list[Call] = []
    if copying:  # into torch's memory, with every row aligned to a cache line
        columns = b.shape[2]
        crossed, b = b, out.new_empty(*b.shape[:2], columns + -columns % 16).numpy()[..., :columns]
        calls.append(partial(np.copyto, b, crossed))
    if route == "padded":
        return [*calls, partial(np.matmul, a, b, c)]
    return calls + [
        partial(np.matmul, a[net, :m, :k], b[net, :k, :n], c[net, :m, :n])
        for net, (m, k, n) in enumerate(sizes)
    ]


def _route(nets: int, work: int, sizes: tuple[Size, ...], factor: float, copying: int) -> str:
    """Return the cheapest route for `work` padded multiply-adds a net."""
    costs = {
        "padded": copying + BLAS_CALL + factor * nets * work,
        "net by net": copying + (sum(BLAS_CALL + factor * prod(size) for size in sizes) or inf),
        "torch": TORCH_CALL + nets * work,
    }
    return min(costs, key=costs.__getitem__)


def _blas_factors(work: int) -> tuple[float, float]:
    """Return the cost of a multiply-add by NumPy, and its cost if only `right` is transposed."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return 1.1, 1.1
    if _blas_held_to_avx2():
        return 2.0, 2.0
    return (0.9, 1.6) if work <= SMALL_PRODUCT else (1.1, 1.3)


@cache
def _blas_held_to_avx2() -> bool:
    """Return whether NumPy's OpenBLAS runs its AVX2 kernels, as `OPENBLAS_CORETYPE` can make it.

    SciPy's wheel has a copy of its own, which one worker may have loaded and another not.
    """
    pools = [
        pool for pool in threadpool_info() if "scipy" not in Path(pool["filepath"]).parent.name
    ]
    return any(pool.get("architecture") in ("Haswell", "Zen") for pool in pools)
