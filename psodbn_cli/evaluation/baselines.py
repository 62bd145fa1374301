"""The table of baselines, and how each kind is fitted on a split.

With test rows, a baseline learns from all other labelled rows. Without, it is cross-validated on
the method's folds, as a tuned one always is. Of the test rows it is given only the inputs, and only
to predict them.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from psodbn_cli.compute.session import Session
from psodbn_cli.compute.tasks import Job, Routine, gather, task_key
from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.evaluation import learners
from psodbn_cli.evaluation.forecasts import simple_baselines, simple_outputs
from psodbn_cli.evaluation.outputs import Outputs
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.evaluation.tuning import TRIAL_FOLDS, TuningTask
from psodbn_cli.methods.base import BaselineOptions
from psodbn_cli.methods.dbn.cross_validation import net_specs
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions
from psodbn_cli.methods.dbn.stacks import stack_seconds
from psodbn_cli.methods.dbn.trainer import Trainer
from psodbn_cli.methods.seeds import derive
from psodbn_cli.methods.training_data import Fold, TrainingData

PLAIN_WIDTHS = (64, 32)
STEPS, EPOCHS, MOST_STEPS = 500, 10, 5000  # of a plain net: so many epochs, within these steps
RATE_FACTORS, DECAYS = (1, 3), (0.0, 0.3)  # that a tuned plain net tries
UNCUT_SECONDS = 1.5  # a learner this quick is trained in full whatever the budget


@dataclass(frozen=True)
class BaselineInputs:
    """The split, folds and options that a baseline is fitted with."""

    split: PreparedSplit
    folds: list[Fold]  # on which the model was validated
    options: BaselineOptions
    in_sample: bool  # outputs for the training rows are wanted too
    session: Session
    tuned: bool = False

    @property
    def scored_folds(self) -> list[Fold]:
        return [self.split.data.all_rows()] if self.split.data.tested else self.folds


class Baseline(Protocol):
    def seconds(self, data: TrainingData, options: BaselineOptions) -> float:
        """Return the expected time of one fit on one core."""

    def fit(self, name: str, inputs: BaselineInputs, progress: float) -> Routine[Outputs | None]:
        """Return the outputs, or None if training diverged. The display advances by `progress`."""


@dataclass(frozen=True)
class Naive:
    """A baseline without training. `outputs` takes the rows to learn from and those to predict."""

    outputs: Callable[[PreparedSplit, np.ndarray, np.ndarray], np.ndarray]

    def seconds(self, data: TrainingData, options: BaselineOptions) -> float:
        return 0.0

    def fit(self, name: str, inputs: BaselineInputs, progress: float) -> Routine[Outputs | None]:
        yield {}
        split, (train, test) = inputs.split, (inputs.split.rows.train, inputs.split.rows.test)
        out_of_fold = split.data.blank_outputs()
        for fold in inputs.folds:
            out_of_fold[fold.validation] = self.outputs(
                split, train[fold.train], train[fold.validation]
            )
        return Outputs(
            self.outputs(split, train, train), self.outputs(split, train, test), out_of_fold
        )


@dataclass(frozen=True)
class FromLibrary:
    """A scikit-learn estimator with its usual settings."""

    learner: learners.Learner

    def seconds(self, data: TrainingData, options: BaselineOptions) -> float:
        cells = self.learner.rows(data) * len(data.features)
        return 0.2 + cells * self.learner.seconds_per_cell * data.outputs * options.share

    def fit(self, name: str, inputs: BaselineInputs, progress: float) -> Routine[Outputs | None]:
        split, data, folds = inputs.split, inputs.split.data, inputs.scored_folds
        slow = self.seconds(data, BaselineOptions()) > UNCUT_SECONDS
        share, unseen = inputs.options.share if slow else 1.0, split.dataset.x[split.rows.test]
        # Splits with the same rows share one fit, whose outputs then serve the first of them too.
        number = split.first_alike if data.tested else data.number
        in_sample = inputs.in_sample or number != data.number
        seed, jobs, shown = derive(data.run_seed, number, "baseline"), {}, []
        for place, fold in enumerate(folds):
            shown.append(
                fold.train[: in_sample * len(fold.train)] if data.tested else fold.validation
            )
            task = learners.LearnerTask(self.learner, fold, shown[-1], unseen, seed, share)
            key = f"{number}-{name}-{place}-{share:.3f}"
            jobs[key] = Job(task, (data.number,), progress / len(folds))
        done = yield jobs
        known = data.blank_outputs()
        for rows, (arrays, _) in zip(shown, done.values(), strict=True):
            known[rows], test = np.split(arrays["outputs"], [len(rows)])
        if data.tested:
            return Outputs(known, test, data.blank_outputs())
        return Outputs(data.blank_outputs(), test, known)


@dataclass(frozen=True)
class TunedFromLibrary:
    """A learner whose settings are chosen on the folds of the final round's first seed."""

    learner: learners.Learner

    def seconds(self, data: TrainingData, options: BaselineOptions) -> float:
        learner, folds = self.learner, len(options.folds[0])
        trials = min(folds, TRIAL_FOLDS) * sum(map(len, learner.space(bool(data.classes)).values()))
        rows = trials * min(len(data.y), learner.trial_rows) + (folds + 1) * learner.rows(data)
        return 2 + rows * len(data.features) * learner.seconds_per_cell * data.y.shape[1]

    def fit(self, name: str, inputs: BaselineInputs, progress: float) -> Routine[Outputs | None]:
        split, data, options = inputs.split, inputs.split.data, inputs.options
        assert options.training
        everything, unseen = data.all_rows(), split.dataset.x[split.rows.test]
        shown = everything.train[: (inputs.in_sample and data.tested) * len(data.y)]
        seed, folds = data.seed("baseline"), tuple(options.folds[0])
        final = learners.LearnerTask(self.learner, everything, shown, unseen, seed, options.share)
        key = task_key(f"tuned-{name}", (folds, options.share))
        task = TuningTask(final, folds, options.training.measure)
        arrays = (yield from data.run({key: task}, {key: progress}))[key].arrays
        known = data.blank_outputs()
        known[shown], test = np.split(arrays["outputs"], [len(shown)])
        settings = json.loads(arrays["settings"].tobytes())
        if (rows := self.learner.rows(data)) < len(data.y):
            settings["sampled_rows"] = rows
        return Outputs(known, test, arrays["out_of_fold"], settings=settings)


@dataclass(frozen=True)
class PlainNet:
    """A net with no additions. The method may set its size, length and folds."""

    pretrained: bool
    tuned: bool = False  # its rate and weight decay are chosen on the folds

    def seconds(self, data: TrainingData, options: BaselineOptions) -> float:
        folds = options.folds or [[data.all_rows()]]
        nets = (net_specs(data, params, folds) for params in self._candidates(data, options))
        return sum(stack_seconds(specs, data) for seeds in nets for specs in seeds)

    def fit(self, name: str, inputs: BaselineInputs, progress: float) -> Routine[Outputs | None]:
        data, options = inputs.split.data, inputs.options
        training = options.training or TrainingOptions(
            "log_loss" if data.classes else "mse", keep=True
        )
        folds = options.folds or [inputs.scored_folds]
        specs = [net_specs(data, params, folds) for params in self._candidates(data, options)]
        trainer = Trainer(inputs.session, data, options.stack_size)
        trained = yield from trainer.cross_validate(specs, training, progress)
        if not (sound := [nets for nets in trained if not nets.failed]):
            return None
        nets = min(sound, key=lambda nets: nets.error)
        predictor = nets.predictor()
        if data.tested and not options.folds:
            predictor = replace(predictor, out_of_fold=data.blank_outputs())
        outputs = Outputs.of(predictor, inputs.split, inputs.in_sample, inputs.session.workers)
        chosen = {name: getattr(nets.params, name) for name in ("learning_rate", "weight_decay")}
        return replace(outputs, nets=nets, settings=chosen if self.tuned else None)

    def _candidates(self, data: TrainingData, options: BaselineOptions) -> list[Hyperparameters]:
        usual = self._hyperparameters(data, options)
        if not self.tuned:
            return [usual]
        rates = (round(factor * usual.learning_rate, 12) for factor in RATE_FACTORS)
        return [replace(usual, learning_rate=r, weight_decay=d) for r in rates for d in DECAYS]

    def _hyperparameters(self, data: TrainingData, options: BaselineOptions) -> Hyperparameters:
        rows = len(data.y)
        batch = min(max(32, rows // 100), 512)
        epoch = math.ceil(rows / batch)
        epochs = math.ceil(min(max(STEPS, EPOCHS * epoch), MOST_STEPS) / epoch)
        loss = "log_loss" if data.classes else "huber" if data.has_outliers else "mse"
        params = replace(Hyperparameters(PLAIN_WIDTHS, epochs, batch, loss=loss), **options.net)
        pretraining = {"pretrain_epochs": math.ceil(params.epochs / 6), **options.pretraining}
        return replace(params, **pretraining) if self.pretrained else params


def _mean(split: PreparedSplit, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the mean of the targets, or each class's share."""
    y, classes = split.dataset.y[train], split.data.classes
    if classes:
        return np.tile(np.bincount(y[:, 0].astype(int), None, classes) / len(y), (len(rows), 1))
    return np.tile(fit_target_scale(y).mean, (len(rows), 1))


LEARNERS = {
    "ridge": learners.LINEAR,
    "logistic": learners.LINEAR,
    "boosting": learners.BOOSTING,
    "forest": learners.FOREST,
    "svr": learners.SVM,
    "knn": learners.NEIGHBOURS,
    "gp": learners.GP,
    "elm": learners.ELM,
}


def _baseline(name: str, tuned: bool) -> Baseline:
    if name in ("dbn", "bp"):
        return PlainNet(pretrained=name == "dbn", tuned=tuned)
    return (TunedFromLibrary if tuned else FromLibrary)(LEARNERS[name])


def expected_seconds(
    names: Sequence[str], tuned: bool, data: TrainingData, options: BaselineOptions
) -> float:
    return sum(_baseline(name, tuned).seconds(data, options) for name in names)


def fit_baselines(
    names: Sequence[str], inputs: BaselineInputs
) -> Routine[dict[str, Outputs | None]]:
    """Fit the naive baselines that suit the data, and the named ones. The display advances by 1."""
    table: dict[str, Baseline] = {"mean": Naive(_mean)}
    if samples := inputs.split.dataset.samples:
        table = {name: Naive(partial(simple_outputs, name)) for name in simple_baselines(samples)}
    table |= {name: _baseline(name, inputs.tuned) for name in names if name not in table}
    seconds = {
        name: each.seconds(inputs.split.data, inputs.options) for name, each in table.items()
    }
    total = sum(seconds.values()) or 1.0
    fits = (table[name].fit(name, inputs, cost / total) for name, cost in seconds.items())
    return dict(zip(seconds, (yield from gather(fits)), strict=True))
