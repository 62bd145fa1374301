"""The forward and backward pass of many nets at once, with hand-written gradients.

Activations are (nets, units, batch), so a layer is `weight @ below`. Inputs may instead be
(1, units, batch), shared by every net.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from psodbn_cli.nets.activations import ACTIVATIONS
from psodbn_cli.nets.device import product
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.parameters import Parameters


class Stack:
    """Nets that differ only in their hidden widths and their weights."""

    def __init__(self, nets: Sequence[Net], device: str = "cpu") -> None:
        self.template = nets[0]
        self.depth = len(nets[0].hidden)
        self.parameters = Parameters.of([net.arrays for net in nets], device)

    def __len__(self) -> int:
        return len(self.parameters)

    def net(self, slot: int) -> Net:
        return replace(self.template, arrays=self.parameters.arrays(slot))

    def buffer(self, units: int, batch: int) -> Tensor:
        return self.parameters.flat.new_empty(len(self), units, batch)

    def mask(self, layer: int) -> Tensor | None:
        """(nets, units, 1): 1 for real units and 0 for padding; None if there is no padding."""
        widths = [shapes[f"bias{layer}"][0] for shapes in self.parameters.shapes]
        if min(widths) == max(widths):
            return None
        real = torch.arange(max(widths)) < torch.tensor(widths)[:, None]
        return real[:, :, None].to(self.parameters.flat)


class Dense:
    """An affine layer and the buffers for one batch size."""

    def __init__(self, stack: Stack, weight: str, bias: str, batch: int) -> None:
        self.names = weight, bias
        self.weight, self.bias = stack.parameters[weight], stack.parameters[bias]
        self.transposed = self.weight.mT
        self.drive = stack.buffer(self.weight.shape[1], batch)

    def forward(self, below: Tensor) -> Tensor:
        self.below = below
        return product(self.weight, below, self.drive).add_(self.bias)

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        weight, bias = self.names
        product(delta, self.below.mT, gradients[weight])
        torch.sum(delta, 2, keepdim=True, out=gradients[bias])


class Hidden:
    """`mask · (dropout · activation(dense(below)) + below)`, skipping the parts not in use."""

    def __init__(self, stack: Stack, layer: int, batch: int) -> None:
        net = stack.template
        self.dense = Dense(stack, f"weight{layer}", f"bias{layer}", batch)
        self.activation = ACTIVATIONS[net.activation]
        drive = self.dense.drive
        self.out, self.delta = torch.empty_like(drive), torch.empty_like(drive)
        self.units = drive if self.activation.in_place else self.out
        # A residual connection joins the units that both layers have.
        self.joined = min(self.dense.weight.shape[1:]) if net.residual and layer else 0
        self.through = torch.empty_like(drive) if self.joined else self.delta
        # Padding has zero weights, so it stays silent unless sigmoid(0) or a skip wakes it.
        self.mask = stack.mask(layer) if net.residual or net.activation == "sigmoid" else None

    def forward(self, below: Tensor, dropout: Tensor | None) -> Tensor:
        self.dropout = dropout
        self.activation.forward(self.dense.forward(below), self.units)
        units = self.units
        if dropout is not None:
            units = torch.mul(units, dropout, out=self.out)
        if self.joined:
            units = self.out.copy_(units)
            units[:, : self.joined] += below[:, : self.joined]
        if self.mask is not None:
            units = torch.mul(units, self.mask, out=self.out)
        return units

    def backward(self, gradients: Parameters, below: Tensor | None) -> None:
        """From `self.delta`, the gradient at the output; `below` receives that at the input."""
        if self.mask is not None:
            self.delta.mul_(self.mask)
        delta = self.through.copy_(self.delta) if self.joined else self.delta
        if self.dropout is not None:
            delta.mul_(self.dropout)
        self.activation.backward(delta, self.dense.drive)
        self.dense.backward(delta, gradients)
        if below is not None:
            product(self.dense.transposed, delta, below)
            if self.joined:
                below[:, : self.joined] += self.delta[:, : self.joined]


class Attention:
    """Scales each column's input units by `columns · softmax(dense(columns))`, row by row.

    Inputs lie in memory a row at a time, so this works on (nets, batch, units).
    """

    def __init__(self, stack: Stack, batch: int) -> None:
        self.dense = Dense(stack, "attention", "attention_bias", batch)
        self.columns, sources = self.dense.weight.shape[1], stack.template.sources
        self.member = torch.eye(self.columns)[None, :, sources].to(self.dense.weight)
        self.out, self.delta = stack.buffer(batch, len(sources)), stack.buffer(batch, len(sources))
        self.by_column = stack.buffer(batch, self.columns)

    def forward(self, inputs: Tensor) -> Tensor:
        self.shares = self.dense.forward(inputs[:, : self.columns]).softmax(1)
        torch.mul(self.shares.mT, self.columns, out=self.by_column)
        return product(self.by_column, self.member, self.out).mul_(inputs.mT).mT

    def backward(self, above: Hidden, gradients: Parameters) -> None:
        product(above.delta.mT, above.dense.weight, self.delta).mul_(self.out)
        delta = product(self.delta, self.member.mT, self.by_column).mT  # at each log-gate
        self.dense.backward(delta - self.shares * delta.sum(1, keepdim=True), gradients)


class Pass:
    """A stack's layers with buffers for one batch size. Each call overwrites the last's result."""

    def __init__(self, stack: Stack, batch: int) -> None:
        views = stack.parameters.views
        self.attention = Attention(stack, batch) if "attention" in views else None
        self.hidden = [Hidden(stack, layer, batch) for layer in range(stack.depth)]
        self.output = Dense(stack, f"weight{stack.depth}", f"bias{stack.depth}", batch)
        self.linear = views.get("linear")
        self.straight = torch.empty_like(self.output.drive)

    def forward(self, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """(nets, outputs, batch). `dropout` holds a factor for every unit of every hidden layer."""
        units = self.attention.forward(inputs) if self.attention else inputs
        for index, layer in enumerate(self.hidden):
            units = layer.forward(units, dropout[index] if dropout else None)
        outputs = self.output.forward(units)
        if self.linear is not None:
            outputs.add_(product(self.linear, inputs[:, : self.linear.shape[2]], self.straight))
        return outputs

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        """Overwrite `gradients`, given the loss's gradient at the outputs of the last `forward`.

        The linear path gets none: the layers learn what it leaves.
        """
        self.output.backward(delta, gradients)
        top = self.hidden[-1].delta
        if delta.shape[1] == 1:  # an outer product, at which BLAS is slow
            top.copy_(delta).mul_(self.output.transposed)
        else:
            product(self.output.transposed, delta, top)
        for index in range(len(self.hidden) - 1, 0, -1):
            self.hidden[index].backward(gradients, self.hidden[index - 1].delta)
        self.hidden[0].backward(gradients, None)
        if self.attention:
            self.attention.backward(self.hidden[0], gradients)
