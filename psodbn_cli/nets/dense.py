"""Affine layers of a stack, plain or behind attention. Activations are (nets, units, batch)."""

import torch
from torch import Tensor

from psodbn_cli.nets.device import product
from psodbn_cli.nets.parameters import Parameters


class Dense:
    """An affine layer and the buffers for one batch size."""

    def __init__(self, parameters: Parameters, weight: str, bias: str, batch: int) -> None:
        self.names = weight, bias
        self.weight, self.bias = parameters[weight], parameters[bias]
        self.transposed = self.weight.mT
        self.drive = parameters.buffer(self.weight.shape[1], batch)

    def forward(self, below: Tensor) -> Tensor:
        self.below = below
        return product(self.weight, below, self.drive).add_(self.bias)

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        weight, bias = self.names
        product(delta, self.below.mT, gradients[weight])
        torch.sum(delta, 2, keepdim=True, out=gradients[bias])


class Attention:
    """A gate for each column, row by row: `columns · softmax(dense(columns))`."""

    def __init__(self, parameters: Parameters, batch: int) -> None:
        self.dense = Dense(parameters, "attention", "attention_bias", batch)
        self.columns = self.dense.weight.shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        self.shares = self.dense.forward(inputs[:, : self.columns]).softmax(1)
        return self.shares * self.columns

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        """`delta` is the gradient at the logarithm of each gate."""
        self.dense.backward(delta - self.shares * delta.sum(1, keepdim=True), gradients)


class Gated(Dense):
    """A first layer whose input units are each scaled by the gate of their column.

    Inputs lie in memory a row at a time, so the scaling works on (nets, batch, units).
    """

    def __init__(self, parameters: Parameters, sources: tuple[int, ...], batch: int) -> None:
        super().__init__(parameters, "weight0", "bias0", batch)
        self.attention = Attention(parameters, batch)
        self.member = torch.eye(self.attention.columns)[None, :, sources].to(self.weight)
        self.gated, self.delta = (parameters.buffer(batch, len(sources)) for _ in range(2))
        self.by_column = parameters.buffer(batch, self.attention.columns)

    def forward(self, below: Tensor) -> Tensor:
        self.by_column.copy_(self.attention.forward(below).mT)
        return super().forward(product(self.by_column, self.member, self.gated).mul_(below.mT).mT)

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        super().backward(delta, gradients)
        product(delta.mT, self.weight, self.delta).mul_(self.gated)
        self.attention.backward(product(self.delta, self.member.mT, self.by_column).mT, gradients)
