"""The settings of `mode: rfid`. What is left at None is sized from the survey."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.section import Listed, Name, Section, Widths, as_seconds, one_message
from psodbn_cli.config.warehouse import Place, WarehouseConfig
from psodbn_cli.errors import InputError

SHORTEST_WINDOW, LONGEST_WINDOW = 0.001, 1e9  # s
AUGMENTATION = (
    "radio_map",
    "reader_dropout",
    "reader_failure",
    "gain_noise",
    "scan_noise",
    "sensitivity_loss",
)
_OF_OTHER_MODES = ("text", "horizon", "start", "end")

Epochs = Annotated[int, Field(ge=1, le=1_000_000)]


def checked_window(given: float | str) -> float:
    """Return the seconds in a time window such as 5 or "5s", or refuse it."""
    try:
        seconds = float(as_seconds(given) if str(given)[-1:].isalpha() else given)
    except (ValueError, TypeError):
        seconds = 0
    if not SHORTEST_WINDOW <= seconds <= LONGEST_WINDOW:
        raise InputError(f"A window is a time such as 5s, 0.5s or 10m. It is {given!r}.")
    return seconds


class SurveyConfig(DatasetConfig):
    """A wide table, with a column per reader, or a log, with a row per read."""

    builtin: Literal["warehouse"] | None = None  # type: ignore[assignment]
    no_signal: Listed[float] = ()
    tag: Name | None = None
    reader: Listed[Name] = ()  # of a log; several, such as host and antenna, name one together
    rssi: Name | None = None  # of a log
    positions_path: Path | None = None
    window: Annotated[
        Annotated[float, Field(ge=SHORTEST_WINDOW)] | None, BeforeValidator(as_seconds)
    ] = None
    zone: Name | None = None  # a column of floors or zones, to predict beside the position
    reader_positions: dict[Name, Annotated[Place, Field(min_length=2, max_length=3)]] | None = None

    @model_validator(mode="after")
    def _only_positioning(self) -> Self:
        if self.categorical:
            raise ValueError("categorical has no use in rfid mode; to predict floors, set zone")
        if keys := [key for key in _OF_OTHER_MODES if getattr(self, key)]:
            raise ValueError(f"{keys[0]} has no use in rfid mode, so leave it out")
        if self.task == "classification":
            raise ValueError("rfid mode predicts coordinates, so leave out task")
        if self.builtin and (self.test_path or self.positions_path):
            raise ValueError("the simulator makes all tags; give path to use files instead")
        return self


class PositioningNet(Section):
    """The DBN, and how its gradient steps are taken."""

    layers: Annotated[
        Widths | Literal["rule"] | None,
        one_message("give widths such as [100, 10], or the word rule"),
    ] = None
    rule_constant: int = Field(10, ge=1, le=10)  # the a in √(inputs + outputs) + a
    activation: Literal["relu", "silu", "sigmoid"] = "silu"
    encoding: Literal["standard", "squared", "minmax"] | None = None
    pretrain_epochs: int | None = Field(None, ge=0, le=100_000)
    pretrain_rate: float | None = Field(None, gt=0)  # None: a stable rate

    batch_size: int = Field(128, ge=1, le=65_536)  # unless given, less in a small, wide survey
    learning_rate: float | None = Field(None, gt=0)
    weight_decay: float | None = Field(None, ge=0)
    loss: Literal["distance", "mse", "mae"] = "distance"

    # Where these five are None, short trials on validation rows decide.
    reader_dropout: float | None = Field(None, ge=0, le=0.5)
    gain_noise: float | None = Field(None, ge=0)  # SD, in the signals' units
    scan_noise: float | None = Field(None, ge=0)  # likewise, but for each reader by itself
    sensitivity_loss: float | None = Field(None, ge=0)  # the most by which the floor rises
    radio_map: StrictBool | None = None
    # The share of training rows that lose one reader. None: it follows from the survey.
    reader_failure: float | None = Field(None, ge=0, le=1)


class WeightSwarmConfig(SwarmConfig):
    """A particle is a net's parameter vector. Unset keys follow from `gradient_steps`."""

    gradient_steps: int | None = Field(None, ge=0, le=1_000_000)  # per iteration; 0: swarm alone
    fitness: Literal["distance", "mae"] = "distance"
    max_position: float = Field(10.0, gt=0, le=1e6)  # x_max
    hidden_biases: StrictBool = True  # False: no part of a particle
    target_error: float | None = Field(None, ge=0)  # in the coordinates' units

    @property
    def swarms(self) -> bool:
        """Whether the optimiser has any part in training, as it has not with one particle."""
        return self.size[0] > 1 or not self.gradient_steps

    @model_validator(mode="after")
    def _method_can_run(self) -> Self:
        if self.method == "grid":
            raise ValueError("no grid can cover a net's weights; use pso or another swarm")
        if self.method == "tpe":
            raise ValueError("tpe models a few settings, not a net's weights; use another method")
        if self.screens:
            raise ValueError("moves models a few settings, not a net's weights; leave it out")
        if self.method == "random" and self.gradient_steps != 0:
            raise ValueError(
                "random search discards what gradient steps learn; set gradient_steps: 0"
            )
        return self


class BlendConfig(Section):
    """Whether the saved model may mix in weighted k-nearest neighbours."""

    wknn: StrictBool = True
    slots: StrictBool | None = None  # whether tags sit at surveyed points; None: they may


class BaselinesConfig(Section):
    """Epochs left at None give a net as many gradient steps as a particle takes."""

    bp_layers: Widths = (128,)
    bp_epochs: Epochs | None = None
    dbn_epochs: Epochs | None = None


class RfidConfig(RunConfig):
    mode: Literal["rfid"] = "rfid"
    dataset: SurveyConfig
    simulator: WarehouseConfig = WarehouseConfig()
    dbn: PositioningNet = PositioningNet()
    pso: WeightSwarmConfig = WeightSwarmConfig()
    blend: BlendConfig = BlendConfig()
    baselines: BaselinesConfig = BaselinesConfig()

    @model_validator(mode="after")
    def _split_by_point(self) -> Self:
        if self.split.method == "chronological":
            raise ValueError(
                "split.method: rfid mode holds out whole reference points; "
                "to test on a later survey, give it as dataset.test_path"
            )
        return self
