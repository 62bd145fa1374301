"""The settings of `mode: structure`. What is left at None is sized from the table."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.ranges import Range, choice, range_of
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import MOST_LAYERS, MOST_UNITS, Listed, Section, as_seconds

Schedule = Literal["constant", "cosine", "step"]
MemberKind = Literal["nets", "kernel", "trees", "ridge", "smoothing", "naive"]
Rival = Literal["svr", "forest", "knn", "gp", "elm", "boosting", "dbn", "bp"]


def _whole(low: int, high: int) -> Any:
    return range_of(Annotated[int, Field(ge=low, le=high, strict=True)])


def _real(**limits: Any) -> Any:
    return range_of(Annotated[float, Field(strict=True, allow_inf_nan=False, **limits)])


def _one_of(values: Any) -> Any:
    return range_of(values, numeric=False)


Switch = Annotated[Range, _one_of(StrictBool)]
Width = Annotated[Range, _whole(1, MOST_UNITS)]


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
    pretrain_rate: Annotated[Range, _real(gt=0)] | None = None  # None: a stable rate
    cd_steps: Annotated[Range, _whole(1, 100)] = choice(1)
    self_training: Switch | None = None  # None: off

    epochs: Annotated[Range, _whole(1, 1_000_000)] | None = None
    batch_size: Annotated[Range, _whole(1, 65_536)] | None = None
    schedule: Annotated[Range, _one_of(Schedule)] = choice("cosine")
    learning_rate: Annotated[Range, _real(gt=0)] | None = None
    beta2: Annotated[Range, _real(ge=0.5, lt=1)] | None = None  # None: Adam's usual 0.999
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

    top_k: int | None = Field(None, ge=1, le=1000)  # None if the ensemble decides
    seeds: int | None = Field(None, ge=1, le=100)
    epochs: int | None = Field(None, ge=1, le=1_000_000)  # None if the search picks them
    schedule: Schedule | None = None  # None: each finalist's own
    patience: Annotated[int, Field(ge=1)] | Literal["auto"] | None = "auto"
    members: Annotated[Listed[MemberKind], Field(min_length=1)] = get_args(MemberKind)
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
    baselines: Listed[Rival] = ()  # if any are named, every baseline is tuned

    @model_validator(mode="after")
    def _point_of_one_front(self) -> Self:
        if self.finals.point and self.splits > 1:
            raise ValueError("finals.point needs repeats: 1 and one window: each has its own front")
        return self
