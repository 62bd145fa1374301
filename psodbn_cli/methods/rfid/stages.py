"""One split's radio maps, trials of augmentation, and swarms with the baselines that they need."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psodbn_cli.compute.session import Session
from psodbn_cli.compute.tasks import Arrays, Routine, gather
from psodbn_cli.config.rfid import AUGMENTATION, PositioningNet, RfidConfig
from psodbn_cli.data.features import sample
from psodbn_cli.data.rfid.survey import count_points
from psodbn_cli.methods.base import Row
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.dbn.trainer import Trainer
from psodbn_cli.methods.rfid.augmentation import RadioMapTask, SignalAugmentation
from psodbn_cli.methods.rfid.blending import EUCLIDEAN, SORENSEN, KrigingTask, MatchTask
from psodbn_cli.methods.rfid.defaults import MAPPED_POINTS, SurveyShape
from psodbn_cli.methods.rfid.swarm import SwarmTask
from psodbn_cli.methods.rfid.zones import train_zone_nets
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.neighbours import Matches, Neighbours

VALIDATED_ROWS = 5000  # of all folds together
TRIAL_ROWS = 500  # folds are added to a trial until it has so many validation rows
TRIAL_SHARE = 0.5  # of a particle's gradient steps, but at most the longer of these two
TRIAL_STEPS, TRIAL_EPOCHS = 700, 5
STACK_SIZE = 16
KEEP_WEIGHTS = TrainingOptions("distance", keep=True)


@dataclass(frozen=True)
class TrainedSwarms:
    swarms: list[tuple[Fold, Arrays]]  # with the fold that each trained on
    seconds: float  # that the swarms took
    descent: CrossValidation | None  # the same DBN by gradient steps alone, unless the model is
    zones: CrossValidation | None


@dataclass(frozen=True)
class FoundNeighbours:
    """The validated rows' neighbours."""

    elsewhere: dict[str, Matches]  # at other points, by the name of the distance
    in_slots: dict[str, Matches]  # at any point, if tags may sit in slots
    kriged: tuple[Neighbours, Matches] | None  # references between the points, and among those


class Stages:
    """One split's stages, to be run in order. `dbn` is complete after `choose_augmentation`."""

    def __init__(
        self,
        config: RfidConfig,
        data: TrainingData,
        folds: list[Fold],
        survey: SurveyShape,
        session: Session,
    ) -> None:
        self.config, self.data, self.whole_folds, self.device = config, data, folds, session.device
        self.trainer = Trainer(session, data, STACK_SIZE)
        self.pso, self.dbn, self.survey = config.pso, config.dbn, survey
        most = VALIDATED_ROWS // len(folds)
        self.folds = [replace(fold, validation=sample(fold.validation, most)) for fold in folds]
        self.validated = np.sort(np.concatenate([fold.validation for fold in self.folds]))
        self.refit = [data.all_rows()] if data.needs_refit(folds) else []
        self.maps: dict[Fold, Arrays] = {}
        self.trials: list[Row] = []
        self.seconds = 0.0  # that the maps and the trials took

    def draw_radio_maps(self) -> Routine[None]:
        tasks = {f"map-{fold.name}": RadioMapTask(fold) for fold in self.folds + self.refit}
        done = yield from self.data.run(tasks, dict.fromkeys(tasks, 1 / len(tasks)))
        self.maps = {tasks[name].fold: arrays for name, (arrays, _) in done.items()}
        self.seconds += sum(seconds for _, seconds in done.values())

    def choose_augmentation(self, options: Sequence[PositioningNet]) -> Routine[None]:
        """Take the first option whose validation error is within the margin of the lowest."""
        self.dbn = options[0]
        if len(options) == 1:
            return
        sizes = np.cumsum([len(fold.validation) for fold in self.folds])
        folds = self.folds[: int(np.searchsorted(sizes, TRIAL_ROWS)) + 1]
        steps = math.ceil(TRIAL_SHARE * self.pso.size[1] * (self.pso.gradient_steps or 0))
        steps = min(steps, max(TRIAL_STEPS, TRIAL_EPOCHS * folds[0].epoch // options[0].batch_size))
        nets = [[[self._spec(dbn, fold, 1, steps) for fold in folds]] for dbn in options]
        tried = yield from self.trainer.cross_validate(nets, TrainingOptions("distance"), 1)
        self.seconds += sum(trial.seconds for trial in tried)
        errors = np.nan_to_num([trial.error for trial in tried], nan=np.inf)
        self.dbn = options[int(np.argmax(errors <= (1 + self.survey.margin) * errors.min()))]
        self.trials = [
            dbn.model_dump(include={*AUGMENTATION}) | {"validation_error": trial.error}
            for dbn, trial in zip(options, tried, strict=True)
        ]

    def train(self) -> Routine[tuple[TrainedSwarms, FoundNeighbours]]:
        routines: list[Routine] = [self._swarms(), self._neighbours()]
        swarms, neighbours = yield from gather(routines)
        return swarms, neighbours

    def _swarms(self) -> Routine[TrainedSwarms]:
        pso, epochs = self.pso, self.config.baselines.dbn_epochs
        length = pso.size[1], pso.gradient_steps or 1
        swarms = {
            f"swarm-{fold.name}-{restart}": SwarmTask(
                self._spec(self.dbn, fold, *length, restart), pso, self.device
            )
            for restart in range(pso.restarts)
            for fold in self.folds + self.refit
        }
        alone = [
            self._spec(self.dbn, fold, *((epochs, None) if epochs else length))
            for fold in self.folds
        ]
        compared, zoned = bool(pso.swarms or epochs), self.data.zones is not None
        costs = dict.fromkeys(swarms, (0.95 - 0.25 * (compared + zoned)) / len(swarms))
        routines: dict[str, Routine] = {"swarms": self.data.run(swarms, costs)}
        if compared:
            routines["dbn"] = self.trainer.cross_validate([[alone]], KEEP_WEIGHTS, 0.25)
        if zoned:  # a radio map knows no zones
            measured = self.dbn.model_copy(update={"radio_map": False})
            like = [self._spec(measured, fold, *length) for fold in self.folds]
            routines["zones"] = train_zone_nets(self.data, like, self.device, 0.25)
        done = dict(zip(routines, (yield from gather(routines.values())), strict=True))
        return TrainedSwarms(
            [(task.spec.fold, done["swarms"][name].arrays) for name, task in swarms.items()],
            sum(seconds for _, seconds in done["swarms"].values()),
            done["dbn"][0] if compared else None,
            done.get("zones"),
        )

    def _neighbours(self) -> Routine[FoundNeighbours]:
        blend, survey = self.config.blend, self.survey
        distances = (EUCLIDEAN, SORENSEN) if survey.sparse else (EUCLIDEAN,)
        kinds = {"elsewhere": distances, "in-slots": () if blend.slots is False else distances}
        tasks: dict[str, Callable[[TrainingData], Arrays]] = {
            f"{distance}-{kind}": MatchTask(self.validated, distance, kind == "in-slots")
            for kind, names in kinds.items()
            for distance in names
        }
        points = min(count_points(self.data.y[fold.train]) for fold in self.folds)
        if survey.sparse and blend.wknn and not blend.slots and points >= MAPPED_POINTS:
            tasks |= {f"kriged-{fold.name}": KrigingTask(fold, True) for fold in self.folds}
            tasks["kriged"] = KrigingTask(self.data.all_rows(), False)
        done = yield from self.data.run(tasks, dict.fromkeys(tasks, 0.05 / len(tasks)))
        elsewhere, in_slots = (
            {distance: Matches(**done[f"{distance}-{kind}"].arrays) for distance in names}
            for kind, names in kinds.items()
        )
        if "kriged" not in done:
            return FoundNeighbours(elsewhere, in_slots, None)
        parts = [done[f"kriged-{fold.name}"].arrays for fold in self.folds]
        order = np.concatenate([fold.validation for fold in self.folds]).argsort()
        joined = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
        references = done["kriged"].arrays
        kriged = Neighbours(references["strengths"], references["positions"], by_direction=True)
        return FoundNeighbours(elsewhere, in_slots, (kriged, Matches(**joined)))

    def _spec(
        self, dbn: PositioningNet, fold: Fold, epochs: int, steps: int | None, restart: int = 0
    ) -> NetSpec:
        """Return a net that trains for so many epochs, of `steps` each if that is given."""
        shared = "activation", "encoding", "pretrain_epochs", "pretrain_rate", "learning_rate"
        settings = dbn.model_dump(include={*shared, "batch_size", "weight_decay", "loss"})
        assert isinstance(dbn.layers, tuple)
        noise: dict[str, Any] = {key: getattr(dbn, key) or 0 for key in AUGMENTATION}
        augmentation = SignalAugmentation(**noise, drawn=self.maps[fold] if dbn.radio_map else None)
        params = Hyperparameters(dbn.layers, epochs, **settings)
        seed = self.data.seed("net", fold.name, restart)
        return NetSpec(params, fold, seed, steps, augmentation)
