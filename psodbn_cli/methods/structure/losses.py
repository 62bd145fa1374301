"""One net of a finalist trained again, for the losses that the final round does not keep."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from torch import Tensor

from psodbn_cli.compute.tasks import Arrays
from psodbn_cli.data.features import sample
from psodbn_cli.methods.base import Row
from psodbn_cli.methods.dbn.cross_validation import net_specs
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions
from psodbn_cli.methods.dbn.inputs import FoldInputs
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.dbn.training import batch_loader, optimiser_settings, training_schedule
from psodbn_cli.methods.selection import validation_error
from psodbn_cli.methods.structure.search import METRICS
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.fine_tuning import fine_tune
from psodbn_cli.nets.net import Net
from psodbn_cli.nets.pretraining import pretrain
from psodbn_cli.nets.rbm import RBM

MOST_POINTS, BATCHES = 40, 4  # a point of an RBM's curve is a mean over some batches, or an epoch
SCORED_ROWS = 5000


@dataclass(frozen=True)
class LossTask:
    """Returns each curve by name, as an array of (points, epoch and error)."""

    spec: NetSpec
    options: TrainingOptions

    @classmethod
    def of(cls, settings: Mapping[str, Any], config: Any, data: TrainingData) -> Self:
        """Return the task for the last fold of the first seed. `settings` are a result's."""
        values = {f.name: settings[f.name] for f in fields(Hyperparameters)}
        params = Hyperparameters(tuple(values.pop("hidden")), **values)
        spec = net_specs(data, params, [data.folds(config.split, 1)])[0][-1]
        measure, _ = METRICS[config.fitness.metric]
        return cls(spec, TrainingOptions(measure, keep=True, patience=config.finals.patience))

    def __call__(self, data: TrainingData) -> Arrays:
        inputs = FoldInputs(data, self.spec)
        with engine():
            net, curves = self._pretrained(inputs)
            return curves | self._fine_tuned(inputs.ready(net), inputs)

    @staticmethod
    def rows(curves: Arrays) -> list[Row]:
        return [
            {"curve": name, "epoch": epoch, "error": error}
            for name, curve in curves.items()
            for epoch, error in curve.tolist()
        ]

    def _pretrained(self, inputs: FoldInputs) -> tuple[Net, Arrays]:
        spec, params, net = self.spec, self.spec.params, inputs.draw_net(self.spec)
        if not params.pretrain_epochs:
            return net, {}
        errors: list[list[float]] = [[] for _ in params.hidden]

        def observe(layer: int, rbm: RBM, visible: Tensor) -> None:
            hidden = rbm.preactivation(visible)
            rebuilt = rbm.visible_mean(rbm.hidden_mean(hidden, hidden))
            errors[layer].append((rebuilt - visible).square().mean().item())

        loader, settings = batch_loader([inputs.unsupervised], "cpu"), inputs.pretraining(spec)
        (net,) = pretrain([net], [settings], loader, spec.batch, params.cd_steps, observe)
        epochs = np.arange(settings.steps) * params.pretrain_epochs / settings.steps
        count, curves = min(max(settings.steps // BATCHES, params.pretrain_epochs), MOST_POINTS), {}
        for layer, values in enumerate(errors, 1):
            points = np.column_stack([epochs, values])
            parts = np.array_split(points, count)
            curves[f"RBM {layer}"] = np.array([part.mean(0) for part in parts])
        return net, curves

    def _fine_tuned(self, net: Net, inputs: FoldInputs) -> Arrays:
        spec, measure, data = self.spec, self.options.measure, inputs.data
        sides = {
            "Training": sample(spec.fold.train, SCORED_ROWS),
            "Validation": spec.fold.validation,
        }
        errors: dict[str, list[float]] = {name: [] for name in sides}

        def observe(slot: int, net: Net) -> float:
            for name, rows in sides.items():
                outputs = inputs.predict(inputs.finished(net), rows)
                error = validation_error(data, rows, measure)(outputs)
                errors[name].append(error**0.5 if measure == "mse" else error)
            return error

        train, validation = (
            batch_loader([rows], "cpu") for rows in (inputs.train, inputs.validation)
        )
        plan = training_schedule(spec, self.options)
        fine_tune([net], [optimiser_settings(spec)], train, validation, plan, observe)
        checks = np.arange(1, len(errors["Training"]) + 1)
        epochs = np.minimum(plan.check_every * checks, len(plan.factors)) / spec.steps_per_epoch
        return {name: np.column_stack([epochs, values]) for name, values in errors.items()}
