"""The settings of `mode: coevolution`. The defaults of the evolution are Pu & Lin's (2014)."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import Section, Widths, as_list

Populations = Literal["cooperative", "single", "none"]
Rule = Literal["group", "mean", "none"]
Method = Literal["hccga_bp", "hccga_bp_mean", "ccga_bp", "ga_bp", "fobs"]

METHODS: dict[Method, tuple[Populations, Rule]] = {
    "hccga_bp": ("cooperative", "group"),
    "hccga_bp_mean": ("cooperative", "mean"),
    "ccga_bp": ("cooperative", "none"),
    "ga_bp": ("single", "none"),
    "fobs": ("none", "mean"),
}


def _method_names(value: Any) -> Any:
    """Return the distinct names as a list, with the paper's GA-BP spelt ga_bp."""
    names: Any = as_list(value)
    return tuple(dict.fromkeys(str(name).lower().replace("-", "_") for name in names))


class NetworkConfig(Section):
    """The largest net that evolution may use: logistic hidden units and a linear output."""

    hidden: Widths = (12, 8)
    scaling: Literal["standard", "minmax"] = "standard"


class EvolutionConfig(Section):
    populations: Populations = "cooperative"
    size: int = Field(10, ge=2, le=10_000)  # of each population
    generations: int = Field(100, ge=1, le=1_000_000)
    target_error: float = Field(0.0, ge=0)  # the scaled training error at which it stops
    link_rate: float = Field(0.8, gt=0, le=1)
    crossover_rate: float = Field(0.4, ge=0, le=1)
    link_mutation: float = Field(0.002, ge=0, le=1)
    weight_mutation: float = Field(0.03, ge=0, le=1)
    rows: int = Field(1000, ge=10)  # the most on which a team is scored


class BackpropConfig(Section):
    iterations: int = Field(200, ge=0, le=1_000_000)
    validate_on: Literal["held_out", "training"] = "held_out"


class PruningConfig(Section):
    rule: Rule = "group"
    threshold: float = Field(0.05, gt=0)  # the highest saliency tried, as a share of the error
    tolerance: float = Field(1.1, ge=1)  # the highest error accepted, over the unpruned net's
    retrain: int = Field(120, ge=0, le=1_000_000)  # iterations after each cut
    final: int = Field(100, ge=0, le=1_000_000)  # iterations after the last


class CoevolutionConfig(RunConfig):
    mode: Literal["coevolution"] = "coevolution"
    compare: Annotated[tuple[Method, ...], BeforeValidator(_method_names)] = ()
    network: NetworkConfig = NetworkConfig()
    evolution: EvolutionConfig = EvolutionConfig()
    backprop: BackpropConfig = BackpropConfig()
    pruning: PruningConfig = PruningConfig()

    @property
    def methods(self) -> dict[str, tuple[Populations, Rule]]:
        """The settings of the model, then those of each method that it is compared with."""
        model = self.evolution.populations, self.pruning.rule
        return {"model": model} | {name: METHODS[name] for name in self.compare}

    @model_validator(mode="after")
    def _one_fold(self) -> Self:
        if self.split.folds not in (None, 1):
            raise ValueError(
                "split.folds: this mode trains one net on one hold-out. To average over splits, "
                "set repeats, or split.windows for rows in time order"
            )
        return self
