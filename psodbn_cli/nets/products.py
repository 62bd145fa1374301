"""A matrix product for every net of a stack, by whichever library is fastest at its shape.

Torch has the best kernels, but spends 13 µs on each call, so it takes a padded stack at once.
NumPy's BLAS spends 1 µs, so it can also take the nets one by one and skip their padding. The
choice follows from the shapes and the kind of processor, never from a clock: rounding repeats.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from math import inf, prod

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

Size = tuple[int, int, int]  # rows, inner and columns of one net's product
Call = Callable[[], object]

TORCH_CALL, BLAS_CALL = 13.0, 0.9  # µs
AVX2, AVX512 = 45_000, 100_000  # multiply-adds a µs; only their ratio to a call's cost matters
UNPACKED = 1_000_000  # up to so many multiply-adds, OpenBLAS works on its operands in place
COPIED = 20_000  # cells whose transposed copy costs more than a call of torch
PLANS = 2  # an RBM takes turns between its data and its model
AVX512_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}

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
    """`out[i] = left[i] @ right[i]`, planned once for operands that keep their buffers.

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


class RowSums:
    """Sums (nets, units, batch) over the batch as a product with ones, in half of `sum`'s time."""

    def __init__(self, out: Tensor, batch: int) -> None:
        self._product, self._ones = Product(out), out.new_ones(1, batch, 1)

    def __call__(self, units: Tensor) -> Tensor:
        return self._product(units, self._ones)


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
    crossed = left.stride(2) == 1 and right.stride(2) != 1
    route = _route(len(left), out[0].numel() * inner, sizes, crossed) if out.is_cpu else "torch"
    if route == "torch" or _ONLY_TORCH.get():
        return _on_torch(left, right.expand(len(left), -1, -1), out)
    a, b, c = left.numpy(), right.numpy(), out.numpy()
    if route == "padded":
        return [partial(np.matmul, a, b, c)]
    return [
        partial(np.matmul, a[net, :m, :k], b[net, :k, :n], c[net, :m, :n])
        for net, (m, k, n) in enumerate(sizes)
    ]


def _on_torch(left: Tensor, right: Tensor, out: Tensor) -> list[Call]:
    """Torch first copies a transposed operand, slowly, unless its matrices lie end to end."""
    alone = out.is_cpu and left[0].numel() > COPIED and left[:1].mT.is_contiguous()
    if not alone or (len(left) > 1 and left.mT.is_contiguous()):
        return [partial(torch.bmm, left, right, out=out)]
    return [
        partial(torch.bmm, a.mT[None].mT, b[None], out=c[None])
        for a, b, c in zip(left, right, out, strict=True)
    ]


@lru_cache(1024)
def _route(nets: int, work: int, sizes: tuple[Size, ...], crossed: bool) -> str:
    """The fastest for `work` padded multiply-adds a net."""
    each = sum(BLAS_CALL + prod(size) / _blas_rate(prod(size), crossed) for size in sizes)
    times = {
        "padded": BLAS_CALL + nets * work / _blas_rate(work, crossed),
        "net by net": each or inf,
        "torch": TORCH_CALL + nets * work / _torch_rate(),
    }
    return min(times, key=times.__getitem__)


def _blas_rate(work: int, crossed: bool) -> float:
    """`crossed`: the right operand alone is transposed, for which there is no in-place kernel."""
    if not _blas_has_avx512():
        return AVX2
    return 0.75 * AVX512 if work > UNPACKED else AVX2 if crossed else AVX512


@cache
def _blas_has_avx512() -> bool:
    return any(own.get("architecture") in AVX512_KERNELS for own in threadpool_info())


@cache
def _torch_rate() -> float:
    return AVX512 if torch.backends.cpu.get_cpu_capability() == "AVX512" else AVX2
