"""Back-propagation through a stack, with early stopping net by net."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch

from psodbn_cli.nets.adam import Adam
from psodbn_cli.nets.batches import BatchLoader
from psodbn_cli.nets.lookup import RAMPS, Lookup
from psodbn_cli.nets.losses import fill_missing, loss_gradient, row_errors
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.noise import ROW_STRIDE, draw_pool, windows
from psodbn_cli.nets.parameters import Parameters
from psodbn_cli.nets.stack import Pass, Stack

SCORING_CELLS = 65_536  # hidden activations per layer while scoring: they stay in the cache


@dataclass(frozen=True)
class OptimiserSettings:
    """The fine-tuning settings of one net."""

    seed: int
    rate: float
    decay: float = 0.0
    dropout: float = 0.0
    lasso: float = 0.0  # group lasso on each input unit's outgoing weights
    loss: str = "mse"
    smoothing: float = 0.0  # the share of a class label that is spread over all classes


@dataclass(frozen=True)
class TrainingSchedule:
    """The training schedule that the nets of a stack share."""

    factors: np.ndarray  # on the rate, one per step
    batch: int
    check_every: int  # steps between validation checks
    patience: int | None = None  # checks without a gain; None trains on and keeps the last weights
    measure: str = "mse"
    deadline: float = np.inf  # by `time.time()`: a check after it is the last
    beta2: float = 0.999  # Adam's


@dataclass
class FineTuned:
    """A net and its validation error at each check. A net that diverged has an error of NaN."""

    net: Net
    error: float = np.nan
    curve: list[float] = field(default_factory=list)
    observed: list[float] = field(default_factory=list)  # at each check, if there is an observer


class Descent:
    """Takes gradient steps on a stack, a few at a time, from step `done`."""

    def __init__(
        self,
        stack: Stack,
        settings: Sequence[OptimiserSettings],
        loader: BatchLoader,
        schedule: TrainingSchedule,
        done: int = 0,
        moments: Sequence[Parameters] = (),
    ) -> None:
        self.stack, self.done, self.factors = stack, done, schedule.factors.tolist()
        flat, seeds, batch = stack.parameters.flat, [net.seed for net in settings], schedule.batch
        rates, decays = [net.rate for net in settings], [net.decay for net in settings]
        self.adam = Adam(stack.parameters, rates, decays, moments, schedule.beta2)
        self.passes = Pass(stack, batch)
        self.loader, self.batches = loader, loader.shuffled(seeds, batch, done)
        self.gradient = loss_gradient(
            [net.loss for net in settings],
            self.passes.output.preactivation,
            [net.smoothing for net in settings],
        )
        lasso = flat.new_tensor([net.lasso for net in settings]).view(-1, 1, 1)
        self.lasso = lasso if any(net.lasso for net in settings) else None
        self.dropout = []
        if any(net.dropout for net in settings):
            layers = self.passes.hidden
            size = max(ROW_STRIDE, *(layer.out.shape[1] for layer in layers)) * batch
            dropped = flat.new_tensor([net.dropout for net in settings])[:, None]
            pool = (draw_pool(seeds, size, False, flat) >= dropped) / (1 - dropped)
            self.dropout = [
                windows(pool, layer.out.shape[1], batch, i, done, isinstance(layer.dense, Lookup))
                for i, layer in enumerate(layers)
            ]

    def advance(self, steps: int) -> None:
        gradients, views = self.adam.gradients, self.stack.parameters.views
        first = [
            (views[name], gradients[name], torch.empty_like(views[name]), units)
            for name, units in (("weight0", 1), (RAMPS, 2))  # the axis of the hidden units
            if name in views
        ]
        for inputs, targets in islice(self.batches, steps):
            outputs = self.passes.forward(inputs, [next(layer) for layer in self.dropout])
            if self.loader.targets_missing:
                targets = fill_missing(targets, outputs)
            self.passes.backward(self.gradient(outputs, targets), gradients)
            if self.lasso is not None:
                for weight, gradient, squares, units in first:
                    norms = torch.mul(weight, weight, out=squares).sum(units, keepdim=True)
                    gradient.addcmul_(weight, norms.add_(1e-8).rsqrt_().mul_(self.lasso))
            self.adam.step(self.done + 1, self.factors[self.done])
            self.done += 1


def fine_tune(
    nets: Sequence[Net],
    settings: Sequence[OptimiserSettings],
    train: BatchLoader,
    validation: BatchLoader,
    schedule: TrainingSchedule,
    observe: Callable[[int, Net], float] | None = None,
) -> list[FineTuned]:
    """Train every net, dropping from the stack those that stop or diverge.

    `observe` is given each net's index and weights at every check, and changes no training.
    """
    results, live = [FineTuned(net) for net in nets], list(range(len(nets)))
    descent = Descent(Stack(nets, train.device), settings, train, schedule)
    while True:
        stack = descent.stack
        descent.advance(min(schedule.check_every, len(schedule.factors) - descent.done))
        last = descent.done == len(schedule.factors) or time.time() > schedule.deadline
        continuing = []
        for slot, error in enumerate(mean_errors(stack, validation, schedule.measure)):
            result = results[live[slot]]
            result.curve.append(error)
            if observe:
                finite = np.isfinite(error)
                result.observed.append(observe(live[slot], stack.net(slot)) if finite else np.nan)
            if not np.isfinite(error):
                continue
            if schedule.patience is None:
                if last:
                    result.net, result.error = stack.net(slot), error
            elif not error >= result.error:
                result.net, result.error = stack.net(slot), error
            elif len(result.curve) - result.curve.index(result.error) > schedule.patience:
                continue
            continuing.append(slot)
        if last or not continuing:
            return results
        if len(continuing) < len(live):
            live = [live[slot] for slot in continuing]
            train, validation = train.of(continuing), validation.of(continuing)
            descent = Descent(
                Stack([stack.net(slot) for slot in continuing], train.device),
                [settings[index] for index in live],
                train,
                schedule,
                descent.done,
                [moment.select(continuing) for moment in descent.adam.moments],
            )


def mean_errors(stack: Stack, loader: BatchLoader, measure: str) -> list[float]:
    """Return each net's mean error on its rows, over the targets that are not missing."""
    counts = loader.counts[loader.source_of]
    widest = max(stack.parameters[f"bias{layer}"].shape[1] for layer in range(stack.depth))
    batch = int(min(counts.max(), max(64, SCORING_CELLS // (widest * len(stack)) // 64 * 64)))
    passes, errors, known = Pass(stack, batch), [], []
    complete = stack.parameters.flat.new_ones(len(stack), batch)  # each row's share of targets
    for inputs, targets in loader.in_order(batch):
        outputs = passes.forward(inputs)
        if loader.targets_missing:
            known.append((~targets.isnan()).to(outputs).mean(1).expand(len(stack), -1))
            targets = fill_missing(targets, outputs)
        else:
            known.append(complete)
        errors.append(row_errors(measure, outputs, targets))
    totals = torch.stack([torch.cat(errors, 1), torch.cat(known, 1)], 1).cpu().numpy()
    return [
        float(np.divide(*rows[:, :count].sum(1, dtype=np.float64)))
        for rows, count in zip(totals, counts, strict=True)
    ]
