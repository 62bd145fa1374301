"""Everything that decides how one DBN is built and trained."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

from psodbn_cli.data.encoding import ramp_counts
from psodbn_cli.data.features import Features


@dataclass(frozen=True)
class Hyperparameters:
    """The defaults are those of a plain back-propagation net."""

    hidden: tuple[int, ...]
    epochs: int
    batch_size: int
    activation: str = "relu"
    encoding: str = "standard"
    bins: int = 1
    projection: str = "none"
    linear_path: bool = False
    residual: bool = False
    attention: bool = False
    pretrain_epochs: int = 0
    pretrain_rate: float | None = None
    cd_steps: int = 1
    self_training: bool = False
    schedule: str = "cosine"
    learning_rate: float = 0.003
    beta2: float = 0.999
    weight_decay: float = 0.0
    dropout: float = 0.0
    lasso: float = 0.0
    loss: str = "mse"
    label_smoothing: float = 0.0

    def canonical(self) -> "Hyperparameters":
        """Return them with those that have no effect reset, so that equal nets compare equal.

        Behind attention a projection could not be folded into the weights, and ramps would bring
        back the columns that a selection silences.
        """
        ramps = self.encoding == "piecewise" and self.projection != "selected"
        return replace(
            self,
            bins=self.bins if ramps else 1,
            attention=self.attention and self.projection == "none",
            residual=self.residual and len(self.hidden) > 1,
            pretrain_rate=self.pretrain_rate if self.pretrain_epochs else None,
            cd_steps=self.cd_steps if self.pretrain_epochs else 1,
            label_smoothing=self.label_smoothing if self.loss == "log_loss" else 0.0,
        )

    def shortened(self, share: float) -> "Hyperparameters":
        """Return them with only this share of the epochs."""
        pretrain = max(1, int(self.pretrain_epochs * share)) if self.pretrain_epochs else 0
        return replace(self, epochs=max(1, int(self.epochs * share)), pretrain_epochs=pretrain)

    def units(self, features: Features) -> int:
        """Return the width of the input layer."""
        return len(features) + int(ramp_counts(features, self.encoding, self.bins).sum())

    def parameters(self, features: Features, outputs: int) -> int:
        widths = (self.units(features), *self.hidden, outputs)
        columns = len(features)
        extra = self.linear_path * columns * outputs + self.attention * columns * (columns + 1)
        return extra + sum((below + 1) * above for below, above in pairwise(widths))


@dataclass(frozen=True)
class TrainingOptions:
    """How a stage trains its nets, and what it wants back."""

    measure: str  # of the validation error: mse, mae, distance or log_loss
    keep: bool = False  # the weights, learning curve and validation outputs, besides the error
    patience: int | None = None  # in epochs
    sampled_outputs: int = 0  # return the outputs for a sample of so many validation rows
    # Neither changes which work a task stands for, so they stay out of its key.
    device: str = field(default="cpu", compare=False)
    deadline: float = field(default=math.inf, compare=False)


def widths_text(hidden: tuple[int, ...]) -> str:
    return "-".join(map(str, hidden))
