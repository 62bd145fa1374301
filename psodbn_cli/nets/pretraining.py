"""Greedy layer-wise pretraining of a stack as a deep belief network (Hinton et al. 2006)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from psodbn_cli.nets.batches import BatchLoader
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.noise import draw_pool, windows
from psodbn_cli.nets.rbm import RBM
from psodbn_cli.nets.stack import Hidden, Stack

DIVERGED = 1e8  # a free energy of this size, per visible unit, means the weights have blown up


@dataclass(frozen=True)
class Pretraining:
    """The pretraining settings of one net."""

    seed: int
    steps: int  # per layer
    rate: float | None  # None: a rate at which the layer is stable, from its number of inputs
    centre: np.ndarray  # what was subtracted from each Bernoulli input; those come last


def pretrain(
    nets: Sequence[Net],
    settings: Sequence[Pretraining],
    loader: BatchLoader,
    batch: int,
    k: int,
    observe: Callable[[int, RBM, torch.Tensor], None] | None = None,
) -> list[Net]:
    """Train each hidden layer by CD-k on the mean activations below. A diverged net gets NaNs.

    `observe` is given the layer's number, its RBM and the batch before every step.
    """
    stack = Stack(nets, loader.device)
    # Smooth rectifiers are pretrained as plain ones, and residual connections come later.
    rectified = nets[0].activation != "sigmoid"
    stack.template = Net({}, "relu" if rectified else "sigmoid")
    flat, seeds = stack.parameters.flat, [options.seed for options in settings]
    centre = torch.tensor(np.stack([options.centre for options in settings])).to(flat)[:, :, None]
    below: list[Hidden] = []
    for layer in range(stack.depth):
        weight, bias = stack.parameters[f"weight{layer}"], stack.parameters[f"bias{layer}"]
        if layer:
            centre = flat.new_zeros(len(nets), 0 if rectified else weight.shape[2], 1)
        rbm = RBM(
            weight,
            bias,
            centre,
            rectified=rectified,
            batch=batch,
            sizes=stack.parameters.sizes(f"weight{layer}"),
            hidden_mask=stack.mask(layer),
            visible_mask=stack.mask(layer - 1) if layer else None,
        )
        rates = [
            options.rate or _stable_rate(net.arrays[f"weight{layer}"].shape[1])
            for options, net in zip(settings, nets, strict=True)
        ]
        rate = flat.new_tensor(rates).view(-1, 1, 1) / batch
        units = weight.shape[1]
        noise = windows(draw_pool(seeds, units * batch, rectified, flat), units, batch, layer)
        batches, done = loader.shuffled(seeds, batch), 0
        for end in sorted({options.steps for options in settings}):
            for visible, _ in islice(batches, end - done):
                for lower in below:
                    visible = lower.forward(visible, None)
                if observe:
                    observe(layer, rbm, visible)
                rbm.ascend(visible, noise, k, rate)
            finished = [slot for slot, options in enumerate(settings) if options.steps == end]
            rate[finished], done = 0, end
            energy = rbm.free_energy(visible)[finished].mean(1).abs() / weight.shape[2]
            bias[finished] += torch.where(energy < DIVERGED, 0, torch.nan).view(-1, 1, 1)
        below.append(Hidden(stack, layer, batch))
    stack.template = nets[0]
    return [stack.net(slot) for slot in range(len(nets))]


def _stable_rate(visible: int) -> float:
    """Return a rate that is small beside 1 / the inputs' largest variance, at most `visible`."""
    return min(0.01, 0.1 / visible)
