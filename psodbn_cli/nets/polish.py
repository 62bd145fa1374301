"""Full-batch training of a stack of classifiers on the rows of one table."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.lbfgs import lbfgs
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.stack import Pass, Stack

BLOCK_CELLS = 250_000  # hidden activations at a time: they stay in the cache


class PenalisedLoss:
    """Each net's mean log loss on its own rows + (λ/2)‖weights‖², as a function of `free` arrays.

    `targets` are one-hot, `used` is a (nets, rows) mask and `decays` holds each net's λ.
    """

    def __init__(
        self,
        stack: Stack,
        free: Sequence[str],
        inputs: np.ndarray,
        targets: np.ndarray,
        used: np.ndarray,
        decays: Sequence[float],
    ) -> None:
        flat, self.gradients = stack.parameters.flat, stack.parameters.zeros()
        self.free = {name: stack.parameters[name].flatten(1) for name in free}
        self.decay = flat.new_tensor(decays)[:, None] * torch.cat(
            [torch.full_like(own, name.startswith("weight")) for name, own in self.free.items()], 1
        )
        shares = used / used.sum(axis=1, keepdims=True)
        tables = inputs.T[None], targets.T[None].copy(), shares[:, None]
        rows = max(64, BLOCK_CELLS // (len(stack) * max(stack.template.hidden)))
        self.blocks = [
            *zip(*(torch.from_numpy(t).to(flat).split(rows, 2) for t in tables), strict=True)
        ]
        self.passes = cache(lambda rows: Pass(stack, rows))

    def get(self) -> Tensor:
        return torch.cat([*self.free.values()], 1)

    def set(self, values: Tensor) -> None:
        sizes = [own.shape[1] for own in self.free.values()]
        for own, part in zip(self.free.values(), values.split(sizes, 1), strict=True):
            own.copy_(part)

    def __call__(self, values: Tensor) -> tuple[Tensor, Tensor]:
        self.set(values)
        gradient = self.decay * values
        loss = (gradient * values).sum(1) / 2
        for inputs, targets, shares in self.blocks:
            passes = self.passes(inputs.shape[2])
            log_chances = passes.forward(inputs).log_softmax(1)
            loss -= (log_chances * targets).mul_(shares).sum((1, 2))
            passes.backward(log_chances.exp_().sub_(targets).mul_(shares), self.gradients)
            gradient += torch.cat([self.gradients[name].flatten(1) for name in self.free], 1)
        return loss[:, None], gradient


def polish(
    nets: Sequence[Net],
    inputs: np.ndarray,
    targets: np.ndarray,
    used: np.ndarray,
    decays: Sequence[float],
    iterations: int,
    *,
    free: Sequence[str] = (),
    device: str = "cpu",
) -> tuple[list[Net], np.ndarray]:
    """The nets after L-BFGS on their `PenalisedLoss`, and its course, (nets, iterations).

    `free` names the arrays that move; by default all do.
    """
    stack = Stack(nets, device)
    loss = PenalisedLoss(stack, free or [*nets[0].arrays], inputs, targets, used, decays)
    found, curve = lbfgs(loss, loss.get(), iterations)
    loss.set(found)
    return [stack.net(slot) for slot in range(len(nets))], curve.cpu().numpy()
