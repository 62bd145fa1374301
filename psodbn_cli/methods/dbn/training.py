"""The task that pretrains and fine-tunes one stack of nets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.memory import available_memory
from psodbn_cli.data.features import sample
from psodbn_cli.methods.dbn.hyperparameters import TrainingOptions
from psodbn_cli.methods.dbn.inputs import FoldInputs
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.ensemble import prefixed
from psodbn_cli.model.nets import join_arrays
from psodbn_cli.nets.batches import BatchLoader, RowSource
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.fine_tuning import FineTuned, OptimiserSettings, TrainingSchedule, fine_tune
from psodbn_cli.nets.net import Arrays, Net
from psodbn_cli.nets.pretraining import pretrain
from psodbn_cli.nets.schedules import schedule

CURVE_POINTS = 30
CACHE_SHARE, CACHE_BYTES = 0.2, 2**30  # encoded rows take at most this much of a core's memory


@dataclass(frozen=True)
class StackTask:
    specs: tuple[NetSpec, ...]
    options: TrainingOptions

    def __call__(self, data: TrainingData) -> Arrays:
        """Return each net's validation `error`, NaN if it failed, and what the options keep."""
        specs, device = self.specs, self.options.device
        with engine():
            lookup = device == "cpu" and specs[0].looks_up(data)
            one_of_each = {spec.fold: spec for spec in specs}
            shared = {fold: FoldInputs(data, spec, lookup) for fold, spec in one_of_each.items()}
            inputs = [shared[spec.fold] for spec in specs]
            train = training_loader(specs[0], inputs, device)
            decoded_curves = self.options.keep and bool(inputs[0].preprocessing.targets.transforms)
            tuned = fine_tune(
                pretrained_nets(specs, inputs, train),
                [optimiser_settings(spec) for spec in specs],
                train,
                batch_loader([fold.validation for fold in inputs], device),
                plan := training_schedule(specs[0], self.options),
                (lambda i, net: self._decoded(net, inputs[i])[1]) if decoded_curves else None,
            )
        return join_arrays([self._report(*pair, plan) for pair in zip(tuned, inputs, strict=True)])

    def _report(self, tuned: FineTuned, inputs: FoldInputs, plan: TrainingSchedule) -> Arrays:
        """Return a net's results. The errors of one numeric target or a position are in its units.

        Those of several targets are in standard deviations of each, before any transform.
        """
        if not math.isfinite(tuned.error):
            return {"error": np.array(tuned.error)}
        targets, options, rows = inputs.preprocessing.targets, self.options, inputs.fold.validation
        if targets.transforms:
            (net, error), curve = self._decoded(tuned.net, inputs), np.array(tuned.observed)
        else:
            one_unit = len(targets.scale) == 1 or inputs.data.signals
            unit = targets.scale[0] ** self._power if one_unit else 1.0
            net, error = inputs.finished(tuned.net), tuned.error * unit
            curve = np.array(tuned.curve) * unit
        report = {"error": np.array(error)}
        if options.sampled_outputs:
            report["sampled_outputs"] = inputs.predict(net, sample(rows, options.sampled_outputs))
        if options.keep:
            checks = np.arange(1, len(tuned.curve) + 1)
            steps = np.minimum(plan.check_every * checks, len(plan.factors))
            report["epochs"] = steps // self.specs[0].steps_per_epoch
            report["kept_epoch"] = report["epochs"][np.equal(tuned.curve, tuned.error)][-1]
            report["curve"] = curve
            report["outputs"] = inputs.predict(net, rows)
            report |= prefixed("net", net.arrays)
        return report

    def _decoded(self, net: Net, inputs: FoldInputs) -> tuple[Net, float]:
        """Return a net of transformed targets as it will predict, and its error in their units."""
        net = inputs.finished(net)
        if self.options.measure == "mse":
            net = inputs.predicting_means(net)
        return net, inputs.validation_error(net, self._power)

    @property
    def _power(self) -> int:
        """The power of the target's unit in which the engine measures errors."""
        return {"mse": 2, "log_loss": 0}.get(self.options.measure, 1)


def batch_loader(rows: Sequence[RowSource], device: str) -> BatchLoader:
    """Make a batch loader. Its cache size follows the memory, and cannot change a result."""
    room = available_memory() / available_cores() * CACHE_SHARE
    return BatchLoader(rows, device, int(min(room, CACHE_BYTES)) // 4)


def training_loader(spec: NetSpec, inputs: Sequence[FoldInputs], device: str) -> BatchLoader:
    """Make the loader of a stack's training rows, with the augmentation that its nets share."""
    loader = batch_loader([fold.train for fold in inputs], device)
    return (
        spec.augmentation.loader(loader, inputs[0].preprocessing) if spec.augmentation else loader
    )


def pretrained_nets(
    specs: Sequence[NetSpec], inputs: Sequence[FoldInputs], train: BatchLoader
) -> list[Net]:
    """Draw a stack's nets and pretrain those that ask for it, ready for fine-tuning."""
    nets = [fold.draw_net(spec) for spec, fold in zip(specs, inputs, strict=True)]
    if slots := [slot for slot, spec in enumerate(specs) if spec.params.pretrain_epochs]:
        same = all(fold.unsupervised is fold.train for fold in inputs) and not specs[0].augmentation
        rows = [inputs[slot].unsupervised for slot in slots]
        trained = pretrain(
            [nets[slot] for slot in slots],
            [inputs[slot].pretraining(specs[slot]) for slot in slots],
            train.of(slots) if same else batch_loader(rows, train.device),
            specs[0].batch,
            specs[0].params.cd_steps,
        )
        for slot, net in zip(slots, trained, strict=True):
            nets[slot] = net
    return [fold.ready(net) for fold, net in zip(inputs, nets, strict=True)]


def optimiser_settings(spec: NetSpec) -> OptimiserSettings:
    p = spec.params
    return OptimiserSettings(
        spec.seed, p.learning_rate, p.weight_decay, p.dropout, p.lasso, p.loss, p.label_smoothing
    )


def training_schedule(spec: NetSpec, options: TrainingOptions) -> TrainingSchedule:
    epochs, patience = spec.params.epochs, options.patience
    stride = epochs // CURVE_POINTS if options.keep or options.deadline < math.inf else epochs
    stride = max(1, min(stride, patience // 5) if patience else stride)
    return TrainingSchedule(
        schedule(spec.params.schedule, epochs * spec.steps_per_epoch),
        spec.batch,
        stride * spec.steps_per_epoch,
        -(-patience // stride) if patience else None,
        options.measure,
        options.deadline,
        spec.params.beta2,
    )
