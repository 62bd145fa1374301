"""The settings that are sized from the survey."""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from psodbn_cli.config.rfid import PositioningNet, RfidConfig
from psodbn_cli.config.section import Section
from psodbn_cli.data.rfid.survey import count_points

AnySection = TypeVar("AnySection", bound=Section)

FEW_READERS, MANY_READERS = 6, 16
MAPPED_READERS, MAPPED_POINTS = 32, 20  # a radio map has at most and at least so many
SPARE_READERS = 10
PRETRAINING_STEPS = 50  # per layer
READER_FAILURE = 0.2  # where most readers hear; elsewhere drop-out does the same and more
DECAY_STEPS = 400  # weight decay times steps, so that a net forgets alike in any length of run

# Setting any other `pso` key asks for a swarm. At equal work, one particle does as well.
SINGLE_NET_KEYS = {"gradient_steps", "iterations", "patience", "restarts", "target_error"}

# Stronger pulls make the particles alike, and their mean worse.
HYBRID: dict[str, Any] = {"iterations": 20, "inertia": 0.1, "c1": 0.1, "c2": 0.1}
HYBRID |= {"initial_velocity": 0.0, "mutation_scale": 0.0005}
SWARM_ALONE: dict[str, Any] = {"particles": 40, "iterations": 200, "fitness": "mae"}
SWARM_ALONE |= {"max_position": 1.0, "initial_velocity": 0.1, "max_velocity": 0.1}
SWARM_ALONE |= {"mutation_scale": 0.02}


@dataclass(frozen=True)
class SurveyShape:
    """What the defaults depend on, measured on the reference rows."""

    rows: int
    points: int
    readers: int
    axes: int
    coverage: float  # the share of cells that hold a signal
    spread: float  # the signals' SD

    @classmethod
    def of(cls, strengths: np.ndarray, positions: np.ndarray) -> "SurveyShape":
        heard, points = strengths > 0, count_points(positions)
        shape = len(strengths), points, strengths.shape[1], positions.shape[1]
        return cls(*shape, float(heard.mean()), float(strengths[heard].std(dtype=float)))

    @property
    def sparse(self) -> bool:
        """Whether most readers are out of a tag's range, as in a building with Wi-Fi."""
        return self.coverage < 0.5

    @property
    def redundant(self) -> bool:
        """Whether it is sparse, and yet so many readers hear a tag that it can spare several."""
        return self.sparse and self.coverage * self.readers >= SPARE_READERS

    @property
    def margin(self) -> float:
        """A difference in validation error below this share decides nothing.

        Validation rows share the survey's day and devices. Where readers come and go with both,
        those rows flatter whatever remembers the survey.
        """
        return 0.05 if self.sparse else 0.02


def resolve(config: RfidConfig, survey: SurveyShape) -> RfidConfig:
    """Return the config with its open settings filled in, except those of the augmentation."""
    many, alone = survey.readers > MANY_READERS, config.pso.gradient_steps == 0
    batch = min(max(survey.rows // 4, 32), 128) if many else 128
    dbn = _unless_given(config.dbn, {"batch_size": batch})
    epoch = math.ceil(survey.rows / dbn.batch_size)
    swarming = bool(config.pso.model_fields_set - SINGLE_NET_KEYS)
    swarm = SWARM_ALONE if alone else HYBRID | {"particles": (2 if many else 3) if swarming else 1}
    restarts = 2 if survey.sparse and not (swarming or alone) else 1
    pso = _unless_given(config.pso, swarm | {"patience": None, "restarts": restarts})
    pso = pso.filled(particles=swarm["particles"], iterations=swarm["iterations"])
    least = min(max(300 * survey.readers, 1200), 2000, max(5 * survey.rows, 400))
    # Augmented rows take longer to learn, above all those that lack one of a few readers.
    longer = 1.15 if survey.redundant else 1 if many or survey.sparse else 2
    steps = min(max(16 * epoch, round(longer * least)), 10_000)
    dbn = dbn.filled(
        layers=(128 if many else 64 if survey.readers > FEW_READERS else 32,) * 4,
        encoding="squared" if survey.sparse else "standard",
        pretrain_epochs=min(10, math.ceil(PRETRAINING_STEPS / epoch)),
        learning_rate=0.01 if many else 0.03,
        weight_decay=round(min(DECAY_STEPS / steps, 0.3), 2) if many else 0.0,
    )
    if dbn.layers == "rule":
        width = round(math.sqrt(survey.readers + survey.axes)) + dbn.rule_constant
        dbn = dbn.model_copy(update={"layers": (width, width)})
    resolved = {
        "dbn": dbn.filled(reader_dropout=0.0, gain_noise=0.0, radio_map=False) if alone else dbn,
        "pso": pso.filled(gradient_steps=math.ceil(steps / pso.size[1])),
        "blend": config.blend.filled(slots=False if survey.sparse else None),
        "split": config.split.filled(folds=1 if alone else 5),
        "baselines": config.baselines.filled(
            **{"bp_epochs": 1000, "dbn_epochs": 200} if alone else {}
        ),
    }
    return config.model_copy(update=resolved)


def augmentations(config: RfidConfig, survey: SurveyShape) -> list[PositioningNet]:
    """Return the ways to fill in what `dbn` leaves open, in order of preference among equals."""
    if not config.pso.gradient_steps:
        return [config.dbn]
    dbn = config.dbn
    if dbn.reader_dropout == 0:  # asks that no reader be lost, in whatever way
        dbn = dbn.filled(reader_failure=0.0, sensitivity_loss=0.0)
    if dbn.gain_noise == 0:
        dbn = dbn.filled(scan_noise=0.0)
    fails = not survey.sparse and survey.readers > 1
    dbn = dbn.filled(reader_failure=READER_FAILURE if fails else 0.0)
    if survey.sparse:
        # Trials cannot show what the harshest level gains on other devices, only what it costs.
        levels = (1,) if survey.redundant else (1, 0.5, 0)
        options = [_noise(survey, level, level) | {"radio_map": False} for level in levels]
    else:
        mapped = survey.readers <= MAPPED_READERS and survey.points >= MAPPED_POINTS
        options = [
            _noise(survey, 0, gain) | {"radio_map": radio_map}
            for radio_map, gain in ((mapped, 0), (False, 0), (False, 0.6))
        ]
    return list(dict.fromkeys(dbn.filled(**option) for option in options))


def _noise(survey: SurveyShape, losses: float, gain: float) -> dict[str, Any]:
    """Return the augmentation at these shares of its harshest level."""
    spreads = {
        "gain_noise": 0.4 * gain,
        "scan_noise": 0.35 * losses,
        "sensitivity_loss": 2 * losses,
    }
    decibels = {key: float(f"{share * survey.spread:.2g}") for key, share in spreads.items()}
    return {"reader_dropout": 0.3 * losses} | decibels


def _unless_given(section: AnySection, values: dict[str, Any]) -> AnySection:
    unset = {key: value for key, value in values.items() if key not in section.model_fields_set}
    return section.model_copy(update=unset)
