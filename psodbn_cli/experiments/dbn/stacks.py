"""Which nets train together, and how long that should take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from operator import itemgetter

import numpy as np

from psodbn_cli.data.encoding import ramp_counts
from psodbn_cli.experiments.dbn.problem import Part, Problem
from psodbn_cli.experiments.dbn.recipe import Recipe
from psodbn_cli.nets.lookup import lookup_pays

CACHED_FLOATS = 1_200_000  # beyond this, cache misses cost more than another stack's overhead
GPU_FLOATS = 250_000_000  # 1 GB


@dataclass(frozen=True)
class Fit:
    """One net to train."""

    recipe: Recipe
    part: Part
    seed: int

    @property
    def batch(self) -> int:
        return min(self.recipe.batch_size, self.part.epoch)

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.part.epoch // self.batch)

    def looks_up(self, problem: Problem) -> bool:
        counts = ramp_counts(problem.features, self.recipe.encoding, self.recipe.bins)
        return lookup_pays(counts, self.batch)

    @property
    def kind(self) -> tuple[object, ...]:
        """What nets must agree on to share a stack. Widths, rates, losses and rows may differ."""
        r = self.recipe
        shape = len(r.hidden), r.activation, r.encoding, r.bins, r.linear_path, r.residual
        return *shape, r.attention, r.cd_steps, r.schedule, r.epochs, self.batch, self.part.epoch


def plan_stacks(
    fits: Sequence[Fit], problem: Problem, stack_size: int, gpu: bool = False
) -> list[list[Fit]]:
    """Stacks of similar nets: at least two for cores to share, or one per kind for a GPU.

    They never depend on the machine or its workers, as rounding would.
    """
    kinds: dict[tuple[object, ...], list[Fit]] = {}
    for fit in fits:
        kinds.setdefault(fit.kind, []).append(fit)
    waiting = list(kinds.values())
    stacks: list[list[Fit]] = []
    while waiting:
        stack = waiting.pop()
        alone = not stacks and not waiting
        divide = alone or len(stack) > stack_size or _floats(stack, problem) > CACHED_FLOATS
        if len(stack) > 1 and (_floats(stack, problem) > GPU_FLOATS if gpu else divide):
            waiting += _halves(stack, problem)
        else:
            stacks.append(stack)
    return stacks


def stack_seconds(stack: Sequence[Fit], problem: Problem) -> float:
    """A rough time on one core, for ordering tasks and for planning within a budget."""
    first, widths = stack[0], _padded_widths(stack, problem)
    weights = [below * above for below, above in pairwise(widths)]
    unpadded = np.mean([sum(map(prod, pairwise(fit.recipe.hidden))) for fit in stack])
    inner = (sum(weights[1:-1]) + unpadded) / 2  # these products can skip their padding, at a cost
    # Seconds for each net and row, and then for each step.
    later = 3 * (inner + weights[-1]) / 70e9 + sum(widths[1:]) * 0.6e-9
    dense = later + (3.6 if first.recipe.attention else 2) * weights[0] / 70e9 + widths[0] * 0.6e-9
    lookup = later + len(problem.features) * widths[1] * 0.3e-9
    fixed = 25e-6 * len(weights) + len(stack) * sum(weights) * 0.7e-9
    rows = len(stack) * first.batch
    tuning = fixed + (300e-6 + rows * lookup if first.looks_up(problem) else rows * dense)
    pretraining = 1.3 * np.mean([fit.recipe.pretrain_epochs for fit in stack])
    steps = first.recipe.epochs * tuning + pretraining * (fixed + rows * dense)
    return float(0.01 + steps * first.steps_per_epoch)


def _padded_widths(stack: Sequence[Fit], problem: Problem) -> list[int]:
    hidden = map(max, zip(*(fit.recipe.hidden for fit in stack), strict=True))
    return [stack[0].recipe.units(problem.features), *hidden, problem.outputs]


def _floats(stack: Sequence[Fit], problem: Problem) -> int:
    widths = _padded_widths(stack, problem)
    weights = sum(below * above for below, above in pairwise(widths))
    lanes = 1 if len({(fit.part, fit.seed) for fit in stack}) == 1 else len(stack)
    own = 4 * weights + stack[0].batch * 3 * sum(widths[1:])
    inputs = 2 * len(problem.features) if stack[0].looks_up(problem) else widths[0]
    return len(stack) * own + lanes * stack[0].batch * inputs


def _halves(stack: list[Fit], problem: Problem) -> tuple[list[Fit], list[Fit]]:
    """The cut, along some measure of width, that leaves the slower half fastest."""
    cuts = np.unique(np.linspace(1, len(stack) - 1, 21).round().astype(int)).tolist()
    options = []
    layers = map(itemgetter, range(len(stack[0].recipe.hidden)))
    sizes: list[Callable[[tuple[int, ...]], int]] = [*layers, max, prod]
    for size in sizes:
        ordered = sorted(stack, key=lambda fit: size(fit.recipe.hidden))
        options += [(ordered[:cut], ordered[cut:]) for cut in cuts]
    return min(options, key=lambda halves: max(stack_seconds(half, problem) for half in halves))
