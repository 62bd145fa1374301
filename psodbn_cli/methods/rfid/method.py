"""RFID positioning as a method: what it decides before training, and its stages."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from psodbn_cli.compute.memory import require_memory
from psodbn_cli.compute.tasks import Routine, gather
from psodbn_cli.config.rfid import AUGMENTATION, RfidConfig
from psodbn_cli.errors import InputError
from psodbn_cli.methods.base import Context, Fitted, Method
from psodbn_cli.methods.dbn.hyperparameters import widths_text
from psodbn_cli.methods.rfid.defaults import MAPPED_POINTS, SurveyShape, augmentations, resolve
from psodbn_cli.methods.training_data import TrainingData

BYTES_PER_PARAMETER = 96  # of a particle: the optimiser's float64 arrays, the stack and Adam


class Positioning(Method):
    config: RfidConfig

    def __init__(self, config: RfidConfig, data: TrainingData) -> None:
        self.survey = SurveyShape.of(data.x[: len(data.y)], data.y)
        super().__init__(resolve(config, self.survey), data)
        dbn, pso, self.baselines = self.config.dbn, self.config.pso, ("bp",)
        assert isinstance(dbn.layers, tuple)
        widths = (self.survey.readers, *dbn.layers, self.survey.axes)
        weights = sum(below * above for below, above in pairwise(widths))
        self.dimension = weights + self.survey.axes + sum(dbn.layers) * pso.hidden_biases
        self.options = augmentations(self.config, self.survey)
        self._refuse_mismatches()
        self.work = [*self._work(widths_text(widths), len(self.folds(data)) * pso.restarts)]

    def fit(self, splits: Sequence[TrainingData], context: Context) -> Routine[list[Fitted]]:
        from psodbn_cli.methods.rfid.results import describe  # these import torch
        from psodbn_cli.methods.rfid.stages import Stages

        stages = [
            Stages(self.config, data, self.folds(data), self.survey, context.session)
            for data in splits
        ]
        if any(option.radio_map for option in self.options):
            context.stage("Radio maps", len(splits))
            yield from gather(split.draw_radio_maps() for split in stages)
        if self.options[1:]:
            context.stage("Trials", len(splits))
        yield from gather(split.choose_augmentation(self.options) for split in stages)
        context.stage("Swarms" if self.config.pso.swarms else "Nets", len(splits))
        trained = yield from gather(split.train() for split in stages)
        return [
            describe(split, *results, self.dimension)
            for split, results in zip(stages, trained, strict=True)
        ]

    def summary(self, measures: Mapping[str, Any]) -> list[str]:
        if not (rates := measures.get("hit_rate")):
            return []
        return [
            f"Hit rate for {self.config.dataset.zone!r}: {rates['model']:.1%} of the scored rows "
            f"that have one, against {rates['wknn']:.1%} by wknn."
        ]

    def _work(self, widths: str, fits: int) -> Iterator[tuple[str, str]]:
        pso, size = self.config.pso, f"{self.dimension:,}"
        (particles, iterations), steps = pso.size, pso.gradient_steps or 0
        if pso.swarms:
            yield "Net", f"{widths}, so a particle has {size} dimensions"
        else:
            yield "Net", f"{widths}, with {size} parameters"
        if len(self.options) > 1:
            yield "Trials", f"{len(self.options)} kinds of augmentation, trained briefly"
        if pso.swarms:
            swarm = f"{pso.method} with {particles:,} particles and up to {iterations:,} iterations"
            yield (
                "Swarm",
                f"{fits} × {swarm}" + f", each with {steps:,} gradient steps" * (steps > 0),
            )
        else:
            yield "Training", f"{fits} nets, each with {iterations * steps:,} gradient steps"
        rivals = "WKNN, the nearest neighbour"
        if pso.swarms or self.config.baselines.dbn_epochs:
            rivals += ", the DBN by gradient steps alone"
        yield "Compared with", rivals

    def _refuse_mismatches(self) -> None:
        dbn, pso, points = self.config.dbn, self.config.pso, self.survey.points
        if pso.gradient_steps == 0 and (keys := [key for key in AUGMENTATION if getattr(dbn, key)]):
            raise InputError(
                f"dbn.{keys[0]} changes gradient steps, and pso.gradient_steps is 0. Leave it out."
            )
        if dbn.radio_map and points < MAPPED_POINTS:
            raise InputError(
                f"dbn.radio_map needs {MAPPED_POINTS} reference points, and there are {points}."
            )
        require_memory(
            BYTES_PER_PARAMETER * self.dimension * (pso.size[0] + (self.config.split.folds or 1)),
            f"A swarm of {pso.size[0]:,} nets of {self.dimension:,} parameters",
            "Lower pso.particles or dbn.layers.",
        )
