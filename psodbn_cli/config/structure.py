"""The settings of `mode: structure`. What is left at None is sized from the table."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from psodbn_cli.config.dataset import as_list
from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.ranges import Range, choice, range_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import Section

MOST_LAYERS = 16

Schedule = Literal["constant", "cosine", "step"]
MemberKind = Literal["nets", "kernel", "trees", "ridge", "smoothing", "naive"]
Rival = Literal["svr", "forest", "knn", "gp", "elm", "boosting", "dbn", "bp"]


def _whole(low: int, high: int) -> Any:
    return range_of(Annotated[int, Field(ge=low, le=high, strict=True)])


def _real(**limits: Any) -> Any:
    return range_of(Annotated[float, Field(strict=True, allow_inf_nan=False, **limits)])


def _one_of(values: Any) -> Any:
    return range_of(values, numeric=False)


def as_seconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    amount = r"(\d+(?:\.\d+)?) *(h|m|s)(?:ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)? *"
    if not re.fullmatch(f"(?:{amount})+", given.lower()):
        raise ValueError("give a time such as 90s, 10m or 1h30m")
    unit = {"h": 3600, "m": 60, "s": 1}
    return sum(float(number) * unit[name] for number, name in re.findall(amount, given.lower()))


Switch = Annotated[Range, _one_of(StrictBool)]
Width = Annotated[Range, _whole(1, 16_384)]


class DbnConfig(Section):
    """The search space: each setting is fixed or has a range."""

    layers: Annotated[tuple[Width, ...], Field(min_length=1, max_length=MOST_LAYERS)] | None = None
    depth: Annotated[Range, _whole(1, MOST_LAYERS)] | None = None
    activation: Annotated[Range, _one_of(Literal["relu", "silu", "sigmoid"])] | None = None
    encoding: (
        Annotated[Range, _one_of(Literal["standard", "minmax", "quantile", "piecewise"])] | None
    ) = None
    bins: Annotated[Range, _whole(1, 1024)] | None = None
    projection: Annotated[Range, _one_of(Literal["none", "whitened", "selected"])] | None = None
    linear_path: Switch | None = None
    residual: Switch = choice(False)
    attention: Switch | None = None

    pretrain_epochs: Annotated[Range, _whole(0, 100_000)] | None = None
    pretrain_rate: Annotated[Range, _real(gt=0)] | None = None  # None stays: a stable rate
    cd_steps: Annotated[Range, _whole(1, 100)] = choice(1)
    self_training: Switch | None = None  # None stays: off

    epochs: Annotated[Range, _whole(1, 1_000_000)] | None = None
    batch_size: Annotated[Range, _whole(1, 65_536)] | None = None
    schedule: Annotated[Range, _one_of(Schedule)] = choice("cosine")
    learning_rate: Annotated[Range, _real(gt=0)] | None = None
    beta2: Annotated[Range, _real(ge=0.5, lt=1)] | None = None  # None stays: Adam's usual 0.999
    weight_decay: Annotated[Range, _real(ge=0)] | None = None
    dropout: Annotated[Range, _real(ge=0, le=0.9)] | None = None
    lasso: Annotated[Range, _real(ge=0)] | None = None
    loss: Annotated[Range, _one_of(Literal["mse", "huber", "mae", "log_loss"])] | None = None
    label_smoothing: Annotated[Range, _real(ge=0, le=0.5)] | None = None

    warm_start: bool = True
    stack_size: int = Field(16, ge=1, le=4096)


class FitnessConfig(Section):
    """How the search scores a candidate."""

    metric: Literal["rmse", "mae", "log_loss"] | None = None
    folds: int | None = Field(None, ge=1, le=100)  # how many of the split's folds
    seeds: int = Field(1, ge=1, le=100)
    rows: int | None = Field(None, ge=20)
    racing: bool | None = None  # only the best on one fold are trained on the others
    size: bool = False  # the number of parameters is a second objective


class FinalsConfig(Section):
    """The final round, and what is saved from it."""

    top_k: int | None = Field(None, ge=1, le=1000)  # stays None if the ensemble decides
    seeds: int | None = Field(None, ge=1, le=100)
    epochs: int | None = Field(None, ge=1, le=1_000_000)  # stays None if the search picks them
    schedule: Schedule | None = None  # None stays: each finalist's own
    patience: Annotated[int, Field(ge=1)] | Literal["auto"] | None = "auto"
    members: Annotated[tuple[MemberKind, ...], BeforeValidator(as_list), Field(min_length=1)] = (
        get_args(MemberKind)
    )
    save: Literal["ensemble", "winner", "single"] = "ensemble"
    point: int | None = Field(None, ge=1)  # of pareto.csv

    @property
    def mixes(self) -> bool:
        """Whether the model is an ensemble, and not the winner or one net of it."""
        return self.save == "ensemble" and self.point is None

    @property
    def other_members(self) -> set[str]:
        """The kinds of member, besides nets, that are fitted."""
        return {kind for kind in self.members if kind != "nets" and self.mixes}


class StructureConfig(RunConfig):
    mode: Literal["structure"] = "structure"
    budget: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(as_seconds)] = None
    dbn: DbnConfig = DbnConfig()
    fitness: FitnessConfig = FitnessConfig()
    pso: SwarmConfig = SwarmConfig()
    finals: FinalsConfig = FinalsConfig()
    baselines: Annotated[
        tuple[Rival, ...], BeforeValidator(as_list)
    ] = ()  # with any, all are tuned

    @model_validator(mode="after")
    def _point_of_one_front(self) -> Self:
        if self.finals.point and self.splits > 1:
            raise ValueError("finals.point needs repeats: 1 and one window: each has its own front")
        return self
