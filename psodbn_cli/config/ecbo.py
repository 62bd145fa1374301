"""The settings of `mode: ecbo`. What is left at None is sized from the table."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from psodbn_cli.config.dataset import DatasetConfig, SplitConfig
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import MOST_UNITS, Listed, Name, Section

Baseline = Literal["bp", "dbn", "logistic", "forest"]
EVERY_CLASS = "*"


def _by_class(counts: Any) -> Any:
    return counts if isinstance(counts, dict) else {EVERY_CLASS: counts}


def _pair(bounds: Any) -> Any:
    return bounds if isinstance(bounds, list | tuple) else (bounds, bounds)


Counts = Annotated[dict[Name, Annotated[int, Field(ge=1, strict=True)]], BeforeValidator(_by_class)]
Bound = Annotated[float, Field(gt=0, le=1e6)]
Bounds = Annotated[tuple[Bound, Bound], BeforeValidator(_pair)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Decays = Annotated[Listed[Weight], Field(max_length=20)]


class CountedSplitConfig(SplitConfig):
    """Rows per class, as one number or by label, in place of the share `test`."""

    train_per_class: Counts | None = None
    test_per_class: Counts | None = None
    windows: Literal[1] = 1  # repeats take their place

    @model_validator(mode="after")
    def _counted_once(self) -> Self:
        if (self.train_per_class or self.test_per_class) and (self.train_rows or self.test_rows):
            raise ValueError("give counts per class, or train_rows and test_rows, not both")
        return self


class AutoencoderConfig(Section):
    """The net, its cost, and the two populations that minimise it."""

    variant: Literal["ecbonn", "sequential", "pdnn"] = "ecbonn"
    hidden: int | None = Field(None, ge=1, le=MOST_UNITS)
    encoding: Literal["minmax", "standard", "quantile", "piecewise"] = "piecewise"
    bins: int | None = Field(None, ge=1, le=1024)

    eta: Weight = 1e-8  # η, on the reconstruction error
    mu: Bound = 1.0  # μ, on the classification error
    decay: Decays = ()  # λ, or several for each split to choose from on its validation rows

    bodies: int = Field(10, ge=2, le=10_000, multiple_of=2)
    iterations: int | None = Field(None, ge=1, le=100_000)
    pro: float = Field(0.5, ge=0, le=1)
    memory: int = Field(2, ge=0)
    bounds: Bounds | None = None  # of the encoder's weights, and the classifier's
    rows: int = Field(1000, ge=10)  # the most on which a body is scored

    polish: int | None = Field(None, ge=0, le=100_000)  # iterations of L-BFGS
    stack_size: int | None = Field(None, ge=1, le=1000)  # repeats in a task

    @model_validator(mode="after")
    def _only_the_polish_chooses(self) -> Self:
        if len(self.decay) > 1 and self.polish == 0:
            raise ValueError("with polish: 0, give one decay; the polish is what tries several")
        return self

    @property
    def search_decay(self) -> float:
        """The λ of the bodies' cost: the middle one."""
        return sorted(self.decay)[(len(self.decay) - 1) // 2]


class EcboConfig(RunConfig):
    mode: Literal["ecbo"] = "ecbo"
    split: CountedSplitConfig = CountedSplitConfig()
    repeats: int | None = Field(None, ge=1, le=10_000)
    ecbo: AutoencoderConfig = AutoencoderConfig()
    baselines: Listed[Baseline] = get_args(Baseline)

    @field_validator("dataset")
    @classmethod
    def _classifies(cls, dataset: DatasetConfig) -> DatasetConfig:
        if dataset.task == "regression" or dataset.horizon:
            raise ValueError("ecbo mode classifies; use mode: structure to regress or to forecast")
        return dataset.model_copy(update={"task": "classification"})
