"""The task that pretrains and fine-tunes one stack of nets."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.experiments.dbn.problem import Part, Problem
from psodbn_cli.experiments.dbn.recipe import Recipe
from psodbn_cli.experiments.dbn.stacks import Fit
from psodbn_cli.model.ensemble import Ensemble, Member, Preprocessing, join_arrays
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.feed import Feed, Rows
from psodbn_cli.nets.fine_tuning import Course, Tuned, Tuning, fine_tune
from psodbn_cli.nets.lookup import with_lookup, without_lookup
from psodbn_cli.nets.net import Arrays, Net, draw_layers
from psodbn_cli.nets.pretraining import Pretraining, pretrain
from psodbn_cli.nets.ridge import ridge
from psodbn_cli.nets.schedules import schedule

CURVE_POINTS = 30
RIDGE_CELLS = 4_000_000  # the linear path is fitted on a sample of at most so many


@dataclass(frozen=True)
class Regime:
    """How a stage trains its nets, and what it wants back."""

    measure: str  # of validation error: mse, mae or log_loss
    keep: bool = False  # the weights, learning curve and validation outputs, besides the error
    patience: int | None = None  # in epochs
    glimpse: int = 0  # the outputs for a sample of so many validation rows
    # Neither changes which work a task stands for, so they stay out of its key.
    device: str = field(default="cpu", repr=False)
    deadline: float = field(default=math.inf, repr=False)


@dataclass(frozen=True)
class StackTask:
    fits: tuple[Fit, ...]
    regime: Regime

    def __call__(self, problem: Problem) -> Arrays:
        """For each net: `error` (NaN if it failed), and what the regime keeps."""
        with engine():
            first, device = self.fits[0], self.regime.device
            lookup = device == "cpu" and first.looks_up(problem)
            parts = dict.fromkeys(fit.part for fit in self.fits)
            folds = {part: _Fold(problem, part, first.recipe, lookup) for part in parts}
            own = [folds[fit.part] for fit in self.fits]
            tuned = fine_tune(
                [fold.readable(net) for fold, net in zip(own, self._pretrained(own), strict=True)],
                [_tuning(fit) for fit in self.fits],
                Feed([fold.train for fold in own], device),
                Feed([fold.validation for fold in own], device),
                course := self._course(),
            )
        return join_arrays([self._report(*pair, course) for pair in zip(tuned, own, strict=True)])

    def _pretrained(self, folds: list["_Fold"]) -> list[Net]:
        nets = [fold.draw_net(fit) for fit, fold in zip(self.fits, folds, strict=True)]
        slots = [slot for slot, fit in enumerate(self.fits) if fit.recipe.pretrain_epochs]
        if not slots:
            return nets
        rows = [folds[slot].unsupervised for slot in slots]
        trained = pretrain(
            [nets[slot] for slot in slots],
            [folds[slot].pretraining(self.fits[slot]) for slot in slots],
            Feed(rows, self.regime.device),
            self.fits[0].batch,
            self.fits[0].recipe.cd_steps,
        )
        changed = dict(zip(slots, trained, strict=True))
        return [changed.get(slot, net) for slot, net in enumerate(nets)]

    def _course(self) -> Course:
        fit, regime = self.fits[0], self.regime
        epochs = fit.recipe.epochs
        stride = epochs // CURVE_POINTS if regime.keep or regime.deadline < math.inf else epochs
        stride = max(1, min(stride, regime.patience // 5) if regime.patience else stride)
        return Course(
            schedule(fit.recipe.schedule, epochs * fit.steps_per_epoch),
            fit.batch,
            stride * fit.steps_per_epoch,
            -(-regime.patience // stride) if regime.patience else None,
            regime.measure,
            regime.deadline,
        )

    def _report(self, tuned: Tuned, fold: "_Fold", course: Course) -> Arrays:
        """Errors of a single numeric target return to its units; several stay standardised."""
        scale = fold.preprocessing.targets.scale
        power = {"mse": 2, "mae": 1, "log_loss": 0}[self.regime.measure]
        unit = scale[0] ** power if len(scale) == 1 else 1.0
        report = {"error": np.array(tuned.error * unit)}
        if not math.isfinite(tuned.error):
            return report
        net = without_lookup(tuned.net)
        model, rows = Ensemble([Member(net, fold.preprocessing)]), fold.validation.indices
        if self.regime.glimpse:
            report["glimpse"] = model(fold.problem.x[sample(rows, self.regime.glimpse)])
        if self.regime.keep:
            steps = np.minimum(
                course.check_every * np.arange(1, len(tuned.curve) + 1), len(course.factors)
            )
            report |= {f"net/{name}": array for name, array in net.arrays.items()}
            report["curve"] = np.array(tuned.curve) * unit
            report["epochs"] = steps // self.fits[0].steps_per_epoch
            report["outputs"] = model(fold.problem.x[rows])
        return report


def fit_preprocessing(problem: Problem, part: Part, encoding: str, bins: int) -> Preprocessing:
    rows = sample(part.train)
    encoder = fit_encoder(problem.x[rows], problem.features_of(rows), encoding, bins)
    return Preprocessing(encoder, fit_target_scale(problem.y[part.train], problem.classes))


class _Fold:
    """What the nets of a stack share when they train on the same part."""

    def __init__(self, problem: Problem, part: Part, recipe: Recipe, lookup: bool) -> None:
        self.problem, self.lookup = problem, lookup
        self.preprocessing = own = fit_preprocessing(problem, part, recipe.encoding, recipe.bins)
        encode = own.encoder.compact if lookup else own.encoder
        self.train = Rows(
            part.train,
            lambda rows: encode(problem.x[rows]),
            lambda rows: own.targets.encode(problem.y[rows]),
        )
        self.validation = replace(self.train, indices=part.validation)
        self.unsupervised = Rows(
            np.concatenate([part.train, part.unlabelled]),
            lambda rows: own.encoder(problem.x[rows]),
            lambda rows: np.zeros((len(rows), 1), np.float32),
        )
        self.linear = self._fit_linear() if recipe.linear_path else None

    def readable(self, net: Net) -> Net:
        """The net, made to read this fold's training and validation rows."""
        return with_lookup(net, self.preprocessing.encoder.ramp_centre) if self.lookup else net

    def draw_net(self, fit: Fit) -> Net:
        encoder, recipe = self.preprocessing.encoder, fit.recipe
        arrays = draw_layers((len(encoder.centre), *recipe.hidden, self.problem.outputs), fit.seed)
        if self.linear is not None:  # the net starts near the linear fit
            arrays["linear"] = self.linear
            arrays[f"weight{len(recipe.hidden)}"] *= 0.1
            arrays[f"bias{len(recipe.hidden)}"] *= 0
        if recipe.attention:  # every gate starts at 1
            columns = len(encoder.features)
            arrays["attention"] = np.zeros((columns, columns), np.float32)
            arrays["attention_bias"] = np.zeros((columns, 1), np.float32)
        return Net(arrays, recipe.activation, recipe.residual, encoder.sources)

    def pretraining(self, fit: Fit) -> Pretraining:
        encoder, recipe = self.preprocessing.encoder, fit.recipe
        extra = len(self.unsupervised.indices) - len(self.train.indices)
        steps = recipe.pretrain_epochs * (fit.steps_per_epoch + extra // fit.batch)
        return Pretraining(
            fit.seed, steps, recipe.pretrain_rate, encoder.centre[encoder.gaussian :]
        )

    def _fit_linear(self) -> np.ndarray:
        columns = len(self.problem.features)
        rows = sample(self.train.indices, max(2000, RIDGE_CELLS // columns))
        inputs = self.preprocessing.encoder.without_ramps()(self.problem.x[rows])
        weights, errors = ridge(inputs, self.train.targets(rows))
        if self.problem.classes:  # for two classes, these are the logits of discriminant analysis
            weights /= max(errors.sum(), 0.02)
        return weights.astype(np.float32)


def _tuning(fit: Fit) -> Tuning:
    r = fit.recipe
    return Tuning(fit.seed, r.learning_rate, r.weight_decay, r.dropout, r.lasso, r.loss)
