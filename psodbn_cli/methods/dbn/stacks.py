"""Which nets train together, and how long that should take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from operator import itemgetter
from typing import Protocol

import numpy as np

from psodbn_cli.data.encoding import ramp_counts
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.nets import Preprocessing
from psodbn_cli.nets.batches import BatchLoader, RowSource
from psodbn_cli.nets.lookup import lookup_pays

CACHED_FLOATS = 1_200_000  # beyond this, cache misses cost more than another stack's overhead
GPU_FLOATS = 250_000_000  # 1 GB


class Augmentation(Protocol):
    """Changes what a net is fine-tuned on. The nets of a stack have equal ones."""

    def rows(self, measured: RowSource, preprocessing: Preprocessing) -> RowSource:
        """Return the rows to train on."""

    def loader(self, plain: BatchLoader, preprocessing: Preprocessing) -> BatchLoader:
        """Return the loader that serves them."""


@dataclass(frozen=True)
class NetSpec:
    """One net to train."""

    params: Hyperparameters
    fold: Fold
    seed: int
    steps: int | None = None  # in an epoch of fine-tuning, if that is no pass over the rows
    augmentation: Augmentation | None = None

    @property
    def batch(self) -> int:
        return min(self.params.batch_size, self.fold.epoch)

    @property
    def batches(self) -> int:
        """The number of batches in a pass over the training rows."""
        return -(-self.fold.epoch // self.batch)

    @property
    def steps_per_epoch(self) -> int:
        return self.steps or self.batches

    def looks_up(self, data: TrainingData) -> bool:
        counts = ramp_counts(data.features, self.params.encoding, self.params.bins)
        return lookup_pays(counts, self.batch)

    @property
    def kind(self) -> tuple[object, ...]:
        """What nets must agree on to share a stack. Widths, rates, losses and rows may differ."""
        p = self.params
        shape = len(p.hidden), p.activation, p.encoding, p.bins, p.linear_path, p.residual
        length = p.schedule, p.epochs, self.batch, self.fold.epoch, self.steps
        training = p.cd_steps, p.self_training, p.beta2
        return *shape, p.projection, p.attention, *training, *length, self.augmentation


def plan_stacks(
    specs: Sequence[NetSpec], data: TrainingData, stack_size: int, gpu: bool = False
) -> list[list[NetSpec]]:
    """Return stacks of similar nets: at least two for cores to share, or one per kind for a GPU.

    They never depend on the machine or its workers, as rounding would.
    """
    kinds: dict[tuple[object, ...], list[NetSpec]] = {}
    for spec in specs:
        kinds.setdefault(spec.kind, []).append(spec)
    waiting = list(kinds.values())
    stacks: list[list[NetSpec]] = []
    while waiting:
        stack = waiting.pop()
        alone = not stacks and not waiting
        divide = alone or len(stack) > stack_size or _floats(stack, data) > CACHED_FLOATS
        if len(stack) > 1 and (_floats(stack, data) > GPU_FLOATS if gpu else divide):
            waiting += _halves(stack, data)
        else:
            stacks.append(stack)
    return stacks


def stack_seconds(stack: Sequence[NetSpec], data: TrainingData) -> float:
    """Return a rough time on one core, for ordering tasks and planning within a budget."""
    first, widths = stack[0], _padded_widths(stack, data)
    weights = [below * above for below, above in pairwise(widths)]
    unpadded = np.mean([sum(map(prod, pairwise(spec.params.hidden))) for spec in stack])
    inner = (sum(weights[1:-1]) + unpadded) / 2  # these products can skip their padding, at a cost
    # Seconds for each net and row, and then for each step.
    later = 3 * (inner + weights[-1]) / 70e9 + sum(widths[1:]) * 0.6e-9
    dense = later + (3.6 if first.params.attention else 2) * weights[0] / 70e9 + widths[0] * 0.6e-9
    lookup = later + len(data.features) * widths[1] * 0.3e-9
    fixed = 25e-6 * len(weights) + len(stack) * sum(weights) * 0.7e-9
    rows = len(stack) * first.batch
    tuning = fixed + (300e-6 + rows * lookup if first.looks_up(data) else rows * dense)
    pretraining = 1.3 * np.mean([spec.params.pretrain_epochs for spec in stack])
    pretraining *= first.batches + len(first.fold.unlabelled) // first.batch
    steps = first.params.epochs * first.steps_per_epoch
    return float(0.01 + steps * tuning + pretraining * (fixed + rows * dense))


def _padded_widths(stack: Sequence[NetSpec], data: TrainingData) -> list[int]:
    hidden = map(max, zip(*(spec.params.hidden for spec in stack), strict=True))
    return [stack[0].params.units(data.features), *hidden, data.outputs]


def _floats(stack: Sequence[NetSpec], data: TrainingData) -> int:
    widths = _padded_widths(stack, data)
    weights = sum(below * above for below, above in pairwise(widths))
    lanes = 1 if len({(spec.fold, spec.seed) for spec in stack}) == 1 else len(stack)
    per_net = 4 * weights + stack[0].batch * 3 * sum(widths[1:])
    inputs = 2 * len(data.features) if stack[0].looks_up(data) else widths[0]
    return len(stack) * per_net + lanes * stack[0].batch * inputs


def _halves(stack: list[NetSpec], data: TrainingData) -> tuple[list[NetSpec], list[NetSpec]]:
    """Return the cut, along some measure of width, that leaves the slower half fastest."""
    cuts = np.unique(np.linspace(1, len(stack) - 1, 21).round().astype(int)).tolist()
    options = []
    layers = map(itemgetter, range(len(stack[0].params.hidden)))
    sizes: list[Callable[[tuple[int, ...]], int]] = [*layers, max, prod]
    for size in sizes:
        ordered = sorted(stack, key=lambda spec: size(spec.params.hidden))
        options += [(ordered[:cut], ordered[cut:]) for cut in cuts]
    return min(options, key=lambda halves: max(stack_seconds(half, data) for half in halves))
