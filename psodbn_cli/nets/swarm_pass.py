"""The error of every net of a stack on the same rows, again and again, as a swarm needs it."""

import numpy as np
import torch

from psodbn_cli.nets.activations import ACTIVATIONS
from psodbn_cli.nets.dense import Dense
from psodbn_cli.nets.feed import Feed
from psodbn_cli.nets.losses import row_errors
from psodbn_cli.nets.products import product
from psodbn_cli.nets.stack import Stack

CELLS = 440_000  # activations of a layer at a time: they stay in the cache


class SwarmPass:
    """For plain nets of equal widths. It reads the stack's weights anew on every call.

    The first layer's activations far outnumber the rest. So they are made a few nets at a time
    over many rows, with the bias inside the product, and go straight into the second layer.
    """

    def __init__(self, stack: Stack, rows: Feed) -> None:
        self.parameters = parameters = stack.parameters
        self.activation = ACTIVATIONS[stack.template.activation].forward
        first, *later = (parameters[f"bias{layer}"].shape[1] for layer in range(stack.depth + 1))
        self.rows = int(rows.counts[0])
        blocks = -(-self.rows // max(16, CELLS // max(first, max(later) * len(stack))))
        batch = -(-self.rows // (16 * blocks)) * 16
        self.batches = [
            (torch.cat([inputs, torch.ones_like(inputs[:, :1])], 1), targets)
            for inputs, targets in rows.in_order(batch)
        ]
        self.together = min(len(stack), max(1, CELLS // (first * batch)))
        self.first = parameters.flat.new_empty(self.together, first, batch)
        self.layers = [
            Dense(parameters, f"weight{layer}", f"bias{layer}", batch)
            for layer in range(1, stack.depth + 1)
        ]

    def __call__(self, measure: str) -> np.ndarray:
        """(nets,): the mean of a measure of `row_errors`."""
        first = torch.cat([self.parameters["weight0"], self.parameters["bias0"]], 2)
        second, *later = self.layers
        groups = [own.split(self.together) for own in (first, second.weight, second.drive)]
        errors = []
        for inputs, targets in self.batches:
            for lower, upper, drive in zip(*groups, strict=True):
                units = product(lower, inputs, self.first[: len(lower)])
                self.activation(units, units)
                product(upper, units, drive)
            units = second.drive.add_(second.bias)
            for layer in later:
                self.activation(units, units)
                units = layer.forward(units)
            errors.append(row_errors(measure, units, targets))
        return torch.cat(errors, 1)[:, : self.rows].mean(1).double().cpu().numpy()
