"""A stack of restricted Boltzmann machines, trained by contrastive divergence (Hinton 2002).

Units are (nets, units, batch). The first `gaussian` visible units are Gaussian with variance 1
and the rest Bernoulli; hidden units are Bernoulli or noisy rectified (Nair & Hinton 2010).
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import softplus

from psodbn_cli.nets.device import product


class RBM:
    """Trains `weight` (nets, hidden, visible) and `hidden_bias` in place.

    A Bernoulli visible unit takes the values `−centre` and `1 − centre`, so that the machine
    sees the same centred inputs as the net it becomes a layer of.
    """

    def __init__(
        self,
        weight: Tensor,
        hidden_bias: Tensor,
        centre: Tensor,
        *,
        rectified: bool,
        batch: int,
        hidden_mask: Tensor | None = None,
        visible_mask: Tensor | None = None,
    ) -> None:
        nets, hidden, visible = weight.shape
        self.weight, self.hidden_bias, self.centre = weight, hidden_bias, centre
        self.rectified, self.gaussian = rectified, visible - centre.shape[1]
        self.hidden_mask, self.visible_mask = hidden_mask, visible_mask
        self.visible_bias = weight.new_zeros(nets, visible, 1)
        self.visible_bias[:, self.gaussian :] = torch.where(centre > 0, centre.logit(1e-3), 0)
        self._drive, self._data, self._model, self._sample = weight.new_empty(
            4, nets, hidden, batch
        )
        self._visible = weight.new_empty(nets, visible, batch)
        self._positive, self._negative = torch.empty_like(weight), torch.empty_like(weight)

    def drive(self, visible: Tensor) -> Tensor:
        return product(self.weight, visible, self._drive).add_(self.hidden_bias)

    def hidden_mean(self, drive: Tensor, out: Tensor) -> Tensor:
        if self.rectified:
            return torch.clamp_min(drive, 0, out=out)
        return _masked(torch.sigmoid(drive, out=out), self.hidden_mask)

    def hidden_sample(self, drive: Tensor, noise: Tensor) -> Tensor:
        """Normal noise of variance sigmoid(drive) if rectified; else uniform noise is compared."""
        chance = torch.sigmoid(drive, out=self._sample)
        if self.rectified:
            torch.addcdiv(drive, noise, chance.rsqrt_(), out=self._sample).clamp_min_(0)
        else:
            torch.gt(chance, noise, out=self._sample)
        return _masked(self._sample, self.hidden_mask)

    def visible_mean(self, hidden: Tensor) -> Tensor:
        visible = product(self.weight.mT, hidden, self._visible).add_(self.visible_bias)
        if self.centre.shape[1]:
            visible[:, self.gaussian :].sigmoid_().sub_(self.centre)
            _masked(visible, self.visible_mask)
        return visible

    def free_energy(self, visible: Tensor) -> Tensor:
        """(nets, batch): −log of each row's unnormalised probability."""
        drive = self.drive(visible)
        hidden = drive.relu().square() / 2 if self.rectified else softplus(drive)
        quadratic = visible[:, : self.gaussian].square().sum(1) / 2
        linear = (visible * self.visible_bias).sum(1)
        return quadratic - linear - _masked(hidden, self.hidden_mask).sum(1)

    def ascend(self, data: Tensor, noise: Iterator[Tensor], k: int, rate: Tensor) -> None:
        """One step of CD-k at `rate` (nets, 1, 1); the chain's visible units are mean-field."""
        drive = self.drive(data)
        self.hidden_mean(drive, self._data)
        for _ in range(k):
            model = self.visible_mean(self.hidden_sample(drive, next(noise)))
            drive = self.drive(model)
        self.update(data, self._data, model, self.hidden_mean(drive, self._model), rate)

    def update(
        self, data: Tensor, data_hidden: Tensor, model: Tensor, model_hidden: Tensor, rate: Tensor
    ) -> None:
        """Add `rate` times the summed statistics of the data, less those of the model."""
        product(data_hidden, data.mT, self._positive)
        self._positive.sub_(product(model_hidden, model.mT, self._negative))
        self.weight.addcmul_(self._positive, rate)
        self.hidden_bias.addcmul_(data_hidden.sub_(model_hidden).sum(2, keepdim=True), rate)
        self.visible_bias.addcmul_(data.sum(2, keepdim=True) - model.sum(2, keepdim=True), rate)


def _masked(units: Tensor, mask: Tensor | None) -> Tensor:
    return units if mask is None else units.mul_(mask)
