"""A first layer over many ramps, without ever forming them.

A column's ramps are 1 below its bin, a fraction in it and 0 above. Their product with the
weights is therefore an interpolation between two rows of the weights' cumulative sums, whatever
the number of bins. The input is the columns, then each ramped column's bin plus that fraction.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.dense import Attention, Dense
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.parameters import Parameters
from psodbn_cli.nets.products import product

CENTRE = "ramp_centre"  # the array that makes a net read its ramps this way


def lookup_pays(counts: np.ndarray, batch: int) -> bool:
    """Whether this beats a plain product on a CPU, given each column's number of ramps."""
    return batch > 128 and bool(counts.sum() > 40 * np.count_nonzero(counts))


def with_lookup(net: Net, centre: np.ndarray) -> Net:
    """`centre` is what was subtracted from each ramp."""
    return replace(
        net, arrays=net.arrays | {CENTRE: centre[None].astype(net.arrays["bias0"].dtype)}
    )


def without_lookup(net: Net) -> Net:
    return replace(net, arrays={k: array for k, array in net.arrays.items() if k != CENTRE})


class Lookup(Dense):
    """On the CPU only, since it sorts with NumPy. Its sums are renewed after each `backward`."""

    def __init__(self, parameters: Parameters, sources: tuple[int, ...], batch: int) -> None:
        super().__init__(parameters, "weight0", "bias0", batch)
        centre = parameters[CENTRE].mT  # (nets, ramps, 1)
        nets, ramps, _ = centre.shape
        self.columns, width = len(sources) - ramps, self.weight.shape[1]
        self.attention = Attention(parameters, batch) if "attention" in parameters.views else None
        ramped, first, count = map(
            torch.from_numpy,
            np.unique(sources[self.columns :], return_index=True, return_counts=True),
        )
        self.ramped, self.last = ramped, (count - 1).to(centre)
        self.first = first + (ramps + 1) * torch.arange(nets).view(-1, 1, 1)
        # A column's sums also hold every earlier column's weights; `surplus` takes those out,
        # and centres its own ramps.
        index = torch.arange(ramps)[:, None]
        self.surplus = torch.where(index < first, 1, centre * (index < first + count))
        self.sums = centre.new_zeros(nets, ramps + 1, width)
        self.excess = parameters.buffer(width, len(ramped))
        self.bags = torch.arange(nets * batch) * 2 * len(ramped)
        self.bag_of = torch.arange(nets * batch).repeat_interleave(2 * len(ramped))
        self.rows = torch.empty(nets, batch, 2, len(ramped), dtype=torch.int64)
        self.shares = centre.new_empty(self.rows.shape)
        self.stale = True

    def forward(self, below: Tensor) -> Tensor:
        if self.stale:
            ramps = self.weight[:, :, self.columns :]
            torch.cumsum(ramps.mT, 1, out=self.sums[:, 1:])
            product(ramps, self.surplus, self.excess)
            self.short = torch.cat([self.weight[:, :, : self.columns], -self.excess], 2)
            self.stale = False
        below = below.expand(len(self.weight), -1, -1)
        values, position = below[:, : self.columns], below[:, self.columns :].mT
        bins = torch.minimum(position.floor(), self.last)
        torch.add(bins.long(), self.first, out=self.rows[:, :, 0])
        torch.add(self.rows[:, :, 0], 1, out=self.rows[:, :, 1])
        torch.sub(position, bins, out=self.shares[:, :, 1])
        torch.sub(1, self.shares[:, :, 1], out=self.shares[:, :, 0])
        gates = torch.ones_like(position.mT)
        if self.attention:
            every = self.attention.forward(below)
            values, gates = values * every, every.index_select(1, self.ramped)
            self.shares.mul_(gates.mT[:, :, None])
        self.below = torch.cat([values, gates], 1)
        found = _bags(self.sums, self.rows.view(-1), self.bags, self.shares.view(-1))
        product(self.short, self.below, self.drive).add_(self.bias)
        return self.drive.add_(found.view(len(below), -1, found.shape[1]).mT)

    def backward(self, delta: Tensor, gradients: Parameters) -> None:
        self.stale, by_row, rows = True, delta.mT.contiguous(), self.rows.view(-1)
        torch.sum(delta, 2, keepdim=True, out=gradients["bias0"])
        short = product(delta, self.below.mT, torch.empty_like(self.short))
        # The same lookup the other way round: each row of the sums gathers the rows that read it.
        size = self.sums.shape[0] * self.sums.shape[1]
        keys = rows.numpy().astype(np.min_scalar_type(size))  # 16 bits get a radix sort
        order, counts = torch.from_numpy(keys.argsort(kind="stable")), rows.bincount(minlength=size)
        shares = self.shares.view(-1).index_select(0, order)
        sums = _bags(by_row, self.bag_of.index_select(0, order), counts.cumsum(0) - counts, shares)
        running = sums.view(self.sums.shape).cumsum_(1)  # a weight is in every sum after its own
        ramps = torch.sub(running[:, -1:], running[:, :-1])
        ramps.baddbmm_(self.surplus, short[:, :, self.columns :].mT, alpha=-1)
        torch.cat([short[:, :, : self.columns], ramps.mT], 2, out=gradients["weight0"])
        if self.attention:
            self.attention.backward(self._at_log_gates(delta, by_row), gradients)

    def _at_log_gates(self, delta: Tensor, by_row: Tensor) -> Tensor:
        """Each column's part of the drive, times the gradient there."""
        parts = product(self.short.mT, delta, torch.empty_like(self.below)).mul_(self.below)
        products = torch.ops.aten._embedding_bag_per_sample_weights_backward(
            by_row.flatten(0, 1),
            self.sums.flatten(0, 1),
            self.rows.view(-1),
            self.bags,
            self.bag_of,
            0,
        )
        found = products.view_as(self.shares).mul_(self.shares)
        ramped = parts[:, self.columns :] + (found[:, :, 0] + found[:, :, 1]).mT
        return parts[:, : self.columns].index_add_(1, self.ramped, ramped)


def _bags(table: Tensor, rows: Tensor, starts: Tensor, shares: Tensor) -> Tensor:
    """For each stretch of `rows` from one start to the next, their weighted sum in the table."""
    return torch.embedding_bag(table.flatten(0, 1), rows, starts, per_sample_weights=shares)[0]
