"""Each net's error on all its rows, and the gradient of that, as L-BFGS and evolution need them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.losses import fill_missing, row_errors
from psodbn_cli.nets.stack import Pass, Stack

BLOCK_CELLS = 1_000_000  # of the inputs and of the widest later layer, at a time


class Block(NamedTuple):
    passes: Pass
    inputs: Tensor  # (1, units, rows)
    targets: Tensor  # (1, outputs, rows)
    shares: Tensor  # (nets or 1, 1, rows): each row's weight in the mean


class FullBatch:
    """Computes a stack's `mse` or `log_loss` on one table, a block of rows at a time.

    `inputs` are (rows, units) and `targets` (rows, outputs). `used`, a (nets, rows) mask, gives
    each net its rows. A target of NaN is missing, and the mean is over the others.
    """

    def __init__(
        self,
        stack: Stack,
        inputs: np.ndarray,
        targets: np.ndarray,
        loss: str,
        used: np.ndarray | None = None,
    ) -> None:
        self.loss, flat = loss, stack.parameters.flat
        self.gradients, self._part = stack.parameters.zeros(), stack.parameters.zeros()
        used = np.ones((1, len(inputs))) if used is None else used
        known = ~np.isnan(targets)
        self.targets_missing = not known.all()
        shares = used / (used @ known.mean(1))[:, None]
        tables = inputs.T[None], targets.T[None], shares[:, None]
        cells = inputs.shape[1] + len(stack) * max(*stack.template.hidden, targets.shape[1])
        rows = 64 * max(1, BLOCK_CELLS // (64 * cells))
        pieces = (torch.from_numpy(table).to(flat).split(rows, 2) for table in tables)
        passes = cache(lambda rows: Pass(stack, rows))
        self.blocks = [
            Block(passes(x.shape[2]), x.contiguous(), y.contiguous(), shares.contiguous())
            for x, y, shares in zip(*pieces, strict=True)
        ]

    def errors(self) -> Tensor:
        """Return each net's error, in float64."""
        rows = [
            row_errors(self.loss, *self._forward(block)).mul_(block.shares[:, 0])
            for block in self.blocks
        ]
        return torch.cat(rows, 1).sum(1, dtype=torch.float64)

    def differentiate(self) -> Tensor:
        """Return each net's error, and overwrite `gradients` with its gradient."""
        terms = []
        for number, block in enumerate(self.blocks):
            (outputs, targets), shares = self._forward(block), block.shares
            if self.loss == "mse":
                delta = outputs.sub_(targets) * (shares * (2 / targets.shape[1]))
                terms.append((outputs * delta).sum((1, 2), dtype=torch.float64) / 2)
            else:
                logs = outputs.log_softmax(1)
                terms.append(-(logs * targets).mul_(shares).sum((1, 2), dtype=torch.float64))
                delta = logs.exp_().sub_(targets).mul_(shares)
            block.passes.backward(delta, self._part if number else self.gradients)
            if number:
                self.gradients.flat.add_(self._part.flat)
        return sum(terms[1:], terms[0])

    def _forward(self, block: Block) -> tuple[Tensor, Tensor]:
        """Return a block's outputs, and its targets with the missing ones filled in."""
        outputs, targets = block.passes.forward(block.inputs), block.targets
        return outputs, fill_missing(targets, outputs) if self.targets_missing else targets
