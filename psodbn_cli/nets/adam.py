"""AdamW (Loshchilov & Hutter 2019) over a stack, with a rate and a decay per net."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from psodbn_cli.nets.parameters import Parameters

SETTINGS: dict[str, Any] = {
    "beta1": 0.9,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


class Adam:
    """Updates a stack from `gradients`. Neighbouring nets with equal settings share one call.

    It calls torch's private fused kernel, since the public function around it adds 4 to 7% to a
    search. If that kernel has gone or changed, it falls back on the public function.
    """

    def __init__(
        self,
        parameters: Parameters,
        rates: Sequence[float],
        decays: Sequence[float],
        moments: Sequence[Parameters] = (),
        beta2: float = 0.999,
    ) -> None:
        self.beta2 = beta2
        self.gradients = parameters.zeros()
        self.moments = list(moments) or [parameters.zeros(), parameters.zeros()]
        self.count = torch.zeros((), dtype=torch.float32, device=parameters.device)
        self._update = _fused_update if _fused_kernel_works() else _public_update
        buffers = [parameters, self.gradients, *self.moments]
        self.calls: list[tuple[list[list[Tensor]], float, float]] = []
        start = 0
        for (rate, decay), run in groupby(zip(rates, decays, strict=True)):
            slots = slice(start, start := start + len(list(run)))
            parts = [_weights_and_rest(buffer, slots) for buffer in buffers]
            if decay:
                self.calls.append(([weights for weights, _ in parts], rate, decay))
            undecayed = [rest if decay else weights + rest for weights, rest in parts]
            self.calls.append((undecayed, rate, 0.0))

    def step(self, number: int, factor: float) -> None:
        """Take step `number`, counted from 1, at `factor` times each net's rate."""
        self.count.fill_(number)
        for tensors, rate, decay in self.calls:
            self._update(
                tensors, self.count, lr=rate * factor, weight_decay=decay, beta2=self.beta2
            )


def _fused_update(tensors: list[list[Tensor]], count: Tensor, **rates: Any) -> None:
    values, gradients, means, squares = tensors
    counts = [count] * len(values)
    torch._fused_adamw_(values, gradients, means, squares, [], counts, **(SETTINGS | rates))


def _public_update(tensors: list[list[Tensor]], count: Tensor, **rates: Any) -> None:
    values, gradients, means, squares = tensors
    counts = [count.cpu() - 1 for _ in values]  # it adds 1 to each
    adamw(values, gradients, means, squares, [], counts, **(SETTINGS | rates))


def _fused_kernel_works() -> bool:
    """Try a first step, which decays a value and then moves it by the rate."""
    value, gradient, mean, square = torch.tensor([[1.0], [3.0], [0.0], [0.0]])
    try:
        tensors, first = (
            [[value], [gradient], [mean], [square]],
            torch.ones((), dtype=torch.float32),
        )
        _fused_update(tensors, first, lr=0.1, weight_decay=0.5, beta2=0.999)
    except (AttributeError, TypeError, RuntimeError):
        return False
    return abs(value.item() - 0.85) < 1e-6


def _weights_and_rest(buffer: Parameters, slots: slice) -> tuple[list[Tensor], list[Tensor]]:
    weights = [view[slots] for name, view in buffer.views.items() if name.startswith("weight")]
    if len(weights[0]) == len(buffer):
        edge = sum(weight.numel() for weight in weights)
        return [buffer.flat[:edge]], [buffer.flat[edge:]]
    return weights, [view[slots] for view in list(buffer.views.values())[len(weights) :]]
