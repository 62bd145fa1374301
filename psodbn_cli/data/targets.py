"""Targets to what a net is trained to output, and back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TargetScale:
    """Standardises numeric targets. With `classes`, maps codes to one-hot and logits to chances."""

    mean: np.ndarray
    scale: np.ndarray
    classes: int = 0

    @property
    def outputs(self) -> int:
        return self.classes or len(self.mean)

    def encode(self, y: np.ndarray) -> np.ndarray:
        if self.classes:
            return (y == np.arange(self.classes)).astype(np.float32)
        return ((y - self.mean) / self.scale).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        if self.classes:
            odds = np.exp(outputs - outputs.max(-1, keepdims=True))
            return odds / odds.cumsum(-1)[..., -1:]  # `sum` picks its order by the layout
        return outputs * self.scale + self.mean


def fit_target_scale(y: np.ndarray, classes: int = 0) -> TargetScale:
    spread = y.std(0)
    return TargetScale(y.mean(0), np.where(spread > 0, spread, 1), classes)
