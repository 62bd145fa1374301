"""Hidden units: each one's function and derivative, writing into buffers they are given."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

aten = torch.ops.aten


class Activation(NamedTuple):
    forward: Callable[[Tensor, Tensor], object]  # (drive, out)
    backward: Callable[[Tensor, Tensor], object]  # (gradient, drive): scales the first in place
    in_place: bool  # the derivative needs only the output, which may overwrite the drive


ACTIVATIONS = {
    "sigmoid": Activation(
        lambda drive, out: torch.sigmoid(drive, out=out),
        lambda grad, out: aten.sigmoid_backward.grad_input(grad, out, grad_input=grad),
        in_place=True,
    ),
    "relu": Activation(
        lambda drive, out: torch.clamp_min(drive, 0, out=out),
        lambda grad, out: aten.threshold_backward.grad_input(grad, out, 0, grad_input=grad),
        in_place=True,
    ),
    "silu": Activation(
        lambda drive, out: aten.silu.out(drive, out=out),
        lambda grad, drive: aten.silu_backward.grad_input(grad, drive, grad_input=grad),
        in_place=False,
    ),
}
