"""The error of nets with optional links on fixed rows, and its first and second derivatives."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.full_batch import FullBatch
from psodbn_cli.nets.links import LinkLayout
from psodbn_cli.nets.stack import Pass, Stack

JACOBIAN_CELLS = 1_000_000  # at a time


class LinkLoss:
    """Computes the `mse` or `log_loss` of `nets` weight vectors at once. Use it inside `engine()`.

    It computes in the precision of `inputs`, (rows, units); `targets` are (rows, outputs).
    """

    def __init__(
        self, layout: LinkLayout, inputs: np.ndarray, targets: np.ndarray, loss: str, nets: int = 1
    ) -> None:
        self.layout, self.loss, self.rows = layout, loss, len(inputs)
        indices = np.arange(nets * layout.size).reshape(nets, -1)
        self._order = Stack([layout.net(row) for row in indices]).parameters.flat.numpy()
        stack = Stack([layout.net(np.zeros(layout.size, inputs.dtype))] * nets)
        self._flat, self._batch = (
            stack.parameters.flat.numpy(),
            FullBatch(stack, inputs, targets, loss),
        )

    def errors(self, genes: np.ndarray) -> np.ndarray:
        """Return the error of each of the vectors, (nets, size)."""
        self._load(genes)
        return self._batch.errors().numpy()

    def error(self, genes: np.ndarray) -> float:
        return self.errors(genes).item()

    def error_and_gradient(self, genes: np.ndarray) -> tuple[float, np.ndarray]:
        self._load(genes)
        error, gradient = self._batch.differentiate().item(), np.empty(self.layout.size)
        gradient[self._order] = self._batch.gradients.flat.numpy()
        return error, gradient

    def hessian(self, genes: np.ndarray, active: np.ndarray) -> np.ndarray:
        """Return the Gauss-Newton matrix of the `active` genes: (2/T)·JᵀJ for T squared errors."""
        self._load(genes)
        receivers, senders = (ends[active] for ends in self.layout.ends)
        hessian = np.zeros((len(active), len(active)))
        for passes, inputs, targets, shares in self._batch.blocks:
            scale = shares.sqrt() * ~targets.isnan()
            for sign, direction in self._directions(passes.forward(inputs), scale):
                passes.backward(direction, self._batch.gradients)
                deltas, units = _deltas_and_inputs(passes, direction)
                # One output's direction leaves out the links into all the others.
                moved = np.flatnonzero(np.count_nonzero(deltas, axis=1)[receivers])
                part, step = np.zeros((len(moved),) * 2), JACOBIAN_CELLS // (len(moved) + 1) + 64
                for start in range(0, inputs.shape[2], step):
                    # Each row's gradient, which the backward pass has summed.
                    rows = slice(start, start + step)
                    jacobian = np.multiply(
                        deltas[receivers[moved], rows], units[senders[moved], rows], dtype=float
                    )
                    part += jacobian @ jacobian.T
                hessian[np.ix_(moved, moved)] += sign * part
        return hessian

    def _load(self, genes: np.ndarray) -> None:
        self._flat[:] = genes.ravel()[self._order]

    def _directions(self, outputs: Tensor, scale: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Yield, per row, vectors whose signed outer products sum to the Hessian at the outputs.

        That of the log loss is diag(p) − ppᵀ, so all but one vector concern a single output.
        """
        count, direction = outputs.shape[1], torch.zeros_like(outputs)
        diagonal = torch.full_like(outputs, 2 / count) if self.loss == "mse" else outputs.softmax(1)
        roots = diagonal.sqrt() * scale
        for index in range(count):
            direction[:, index] = roots[:, index]
            yield 1, direction
            direction[:, index] = 0
        if self.loss != "mse":
            yield -1, diagonal * scale


def _deltas_and_inputs(passes: Pass, direction: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return the last pass's deltas and inputs, (units, rows), in `LinkLayout.ends`' order."""
    deltas = [*(layer.delta for layer in passes.hidden), direction]
    below = [*(layer.dense.below for layer in passes.hidden), passes.output.below]
    ones = torch.ones_like(direction[:, :1])
    return torch.cat(deltas, 1)[0].numpy(), torch.cat([*below, ones], 1)[0].numpy()
