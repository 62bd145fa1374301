"""The error of nets with optional links on fixed rows, and its first and second derivatives."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.links import Layout
from psodbn_cli.nets.losses import loss_gradient, row_errors
from psodbn_cli.nets.stack import Pass, Stack

JACOBIAN_CELLS = 1_000_000  # at a time


class Surface:
    """The `mse` or `log_loss` of `nets` vectors at once. Use it inside `engine()`.

    It computes in the precision of `inputs`, (rows, units); `targets` are (rows, outputs).
    """

    def __init__(
        self, layout: Layout, inputs: np.ndarray, targets: np.ndarray, loss: str, nets: int = 1
    ) -> None:
        self.layout, self.loss = layout, loss
        self.inputs = torch.from_numpy(inputs.T.copy())[None]
        self.targets = torch.from_numpy(targets.T.copy())[None].to(self.inputs)
        indices = np.arange(nets * layout.size).reshape(nets, -1)
        self._order = Stack([layout.net(own) for own in indices]).parameters.flat.numpy()
        stack = Stack([layout.net(np.zeros(layout.size, inputs.dtype))] * nets)
        self._flat, self._passes = stack.parameters.flat.numpy(), Pass(stack, len(inputs))
        self._gradients = stack.parameters.zeros()
        self._slope = loss_gradient([loss], self.targets)
        self._factor = 2 / targets.shape[1] if loss == "mse" else 1.0  # the engine halves an MSE

    def errors(self, genes: np.ndarray) -> np.ndarray:
        """(nets,), of (nets, size)."""
        return row_errors(self.loss, self._outputs(genes), self.targets).numpy().mean(1, float)

    def error(self, genes: np.ndarray) -> float:
        return self.errors(genes).item()

    def error_and_gradient(self, genes: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = self._outputs(genes)
        error = row_errors(self.loss, outputs, self.targets).mean().item()
        self._passes.backward(self._slope(outputs, self.targets), self._gradients)
        gradient = np.empty(self.layout.size)
        gradient[self._order] = self._gradients.flat.numpy()
        return error, self._factor * gradient

    def hessian(self, genes: np.ndarray, active: np.ndarray) -> np.ndarray:
        """The Gauss-Newton matrix over the `active` indices: (2/T)·JᵀJ for T squared errors."""
        rows, step = self.inputs.shape[2], max(64, JACOBIAN_CELLS // self.layout.size)
        hessian = np.zeros((len(active), len(active)))
        for direction in self._directions(self._outputs(genes)):
            self._passes.backward(direction, self._gradients)
            for start in range(0, rows, step):
                jacobian = self._jacobian(direction, slice(start, start + step))[active]
                hessian += jacobian @ jacobian.T
        return hessian * (self._factor / rows)

    def _outputs(self, genes: np.ndarray) -> Tensor:
        self._flat[:] = genes.ravel()[self._order]
        return self._passes.forward(self.inputs)

    def _directions(self, outputs: Tensor) -> Iterator[Tensor]:
        """Per row, vectors whose outer products sum to the loss's curvature at the outputs."""
        chances = outputs.softmax(1)
        for index, unit in enumerate(torch.eye(outputs.shape[1]).to(outputs)[:, None, :, None]):
            if self.loss == "mse":
                yield unit.expand_as(outputs).contiguous()
            else:
                yield (unit - chances) * chances[:, index].sqrt()

    def _jacobian(self, direction: Tensor, rows: slice) -> np.ndarray:
        """(size, rows): each row's own gradient, which the backward pass would sum."""
        layers = [(own.delta, own.dense.below) for own in self._passes.hidden]
        layers.append((direction, self._passes.output.below))
        blocks = []
        for delta, below in layers:
            units = below[0, :, rows].numpy()
            units = np.vstack([units, np.ones(units.shape[1])])
            blocks.append((delta[0, :, None, rows].numpy() * units).reshape(-1, units.shape[1]))
        return np.vstack(blocks)
