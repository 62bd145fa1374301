"""The cost of an autoencoder classifier (Feng et al. 2019), for many bodies of many runs at once.

    h = σ(Wx + b)      x̂ = σ(Wᵀh + b')      p = softmax(Θh + c)
    R = Σ ½‖x̂ − x‖²    J = −mean ln p[class] + (λ/2)‖Θ‖²    C = ηR + μJ

An encoder body is W, b, b' in one vector, and a classifier body Θ, c.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from psodbn_cli.nets.net import Net


@dataclass(frozen=True)
class Layout:
    inputs: int
    hidden: int
    classes: int

    @property
    def encoder(self) -> list[int]:
        return [self.hidden * self.inputs, self.hidden, self.inputs]

    @property
    def classifier(self) -> list[int]:
        return [self.classes * self.hidden, self.classes]

    def net(self, encoder: np.ndarray, classifier: np.ndarray) -> Net:
        """The part of a pair of bodies that predicts."""
        w, b, _ = np.split(encoder, np.cumsum(self.encoder)[:-1])
        theta, c = np.split(classifier, self.classifier[:1])
        arrays = {
            "weight0": w.reshape(self.hidden, -1),
            "bias0": b[:, None],
            "weight1": theta.reshape(self.classes, -1),
            "bias1": c[:, None],
        }
        return Net({name: array.astype(np.float32) for name, array in arrays.items()}, "sigmoid")


class Code(NamedTuple):
    """What encoder bodies make of the rows."""

    units: Tensor  # h, (runs, bodies, hidden, rows)
    error: Tensor  # R, (runs, bodies)

    def of(self, bodies: np.ndarray) -> "Code":
        """That of one body per run."""
        chosen = torch.arange(len(bodies))[:, None], torch.from_numpy(bodies)[:, None]
        return Code(self.units[chosen], self.error[chosen])


class Objective:
    """C on each run's own rows: `inputs` (rows, units) and one-hot `targets` (rows, classes)."""

    def __init__(
        self,
        layout: Layout,
        inputs: Sequence[np.ndarray],
        targets: Sequence[np.ndarray],
        *,
        eta: float,
        mu: float,
        decay: float,
        device: str = "cpu",
    ) -> None:
        self.layout, self.eta, self.mu, self.decay, self.device = layout, eta, mu, decay, device
        self.inputs = self._stacked(inputs)
        self.wanted = self._stacked([_unit_range(own) for own in inputs])[:, None]
        self.shares = self._stacked([own / len(own) for own in targets]).flatten(1)[:, :, None]
        self.real = self._stacked([np.ones((len(own), 1)) for own in inputs]).mT

    def encode(self, bodies: np.ndarray) -> Code:
        """Of encoder bodies (runs, bodies, dim)."""
        w, b, b_back = self._tensor(bodies).split(self.layout.encoder, 2)
        shape = *bodies.shape[:2], self.layout.hidden, -1
        w = w.reshape(shape)
        units = torch.baddbmm(b.flatten(1)[:, :, None], w.flatten(1, 2), self.inputs)
        units = units.sigmoid_().view(shape)
        misses = (w.mT @ units).add_(b_back[..., None]).sigmoid_().sub_(self.wanted)
        return Code(units, (misses.square_().sum(2) @ self.real)[:, :, 0] / 2)

    def cost(self, code: Code, bodies: np.ndarray) -> np.ndarray:
        """(runs, bodies), of many codes with one classifier body a run, or the other way round."""
        theta, c = self._tensor(bodies).split(self.layout.classifier, 2)
        # Several classifiers read one code in a single product.
        stacked = theta.reshape(len(bodies), 1, -1, self.layout.hidden)
        logits = (stacked @ code.units).view(len(bodies), -1, c.shape[2], self.inputs.shape[2])
        likelihood = logits.add_(c[..., None]).log_softmax(2).flatten(2) @ self.shares
        j = self.decay / 2 * theta.square().sum(2) - likelihood[:, :, 0]
        # In float32, a typical ηR would vanish beside J.
        return (self.eta * code.error.double() + self.mu * j.double()).cpu().numpy()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, torch.float32)

    def _stacked(self, tables: Sequence[np.ndarray]) -> Tensor:
        """(runs, columns, rows), with zeros where a run has fewer rows than the longest."""
        padded = torch.nn.utils.rnn.pad_sequence([*map(self._tensor, tables)], batch_first=True)
        return padded.mT.contiguous()


def _unit_range(inputs: np.ndarray) -> np.ndarray:
    """A sigmoid reconstructs values in [0, 1], where min-max inputs lie already."""
    span = np.ptp(inputs, axis=0)
    return (inputs - inputs.min(axis=0)) / np.where(span > 0, span, 1)
