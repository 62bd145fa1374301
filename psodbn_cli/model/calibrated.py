"""A classifier whose probabilities are made sharper or flatter by temperature scaling."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from psodbn_cli.model.ensemble import Member, holds_training_rows, restore_member, store_member
from psodbn_cli.nets.net import Arrays


@dataclass(frozen=True, eq=False)
class Calibrated:
    """Raises a member's probabilities to a power (Guo et al. 2017). The likeliest class stays."""

    kind: ClassVar[str] = "calibrated"

    member: Member
    power: float

    @property
    def holds_training_rows(self) -> bool:
        return holds_training_rows(self.member)

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        return tempered(self.member(x, threads), self.power)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        member, arrays = store_member(self.member)
        return {"member": member, "power": self.power}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        return cls(restore_member(description["member"], arrays), description["power"])


def tempered(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Return (rows, classes) probabilities raised to a power, and adding up to 1 again."""
    if power == 1:
        return probabilities
    odds = probabilities**power
    return odds / odds.cumsum(-1)[..., -1:]  # `sum` picks its order by the layout
