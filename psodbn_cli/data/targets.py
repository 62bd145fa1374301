"""Targets to what a model is trained to output, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.data.compression import compress, fit_limits
from psodbn_cli.data.features import Features, sample
from psodbn_cli.data.probe import ROWS, clearly_lower, probe_inputs, probe_predictions

TRANSFORMS = ("plain", "log", "robust")
FLOORED = "floored"  # plain, but no prediction is below 0
HEADROOM = 10.0  # a log scale predicts at most this factor beyond the targets that it has seen
EXTREME_ROWS = 32  # at each end of the targets, which a sample must not miss
PROBE_BINS = 8
# By what factor a transform may raise the MSE. A few rows decide a skewed target's MSE, so `log`
# has some slack. `robust` has none: if the plain fit predicts far targets at all, they are real.
SQUARED_SLACK = {"log": 1.1, "robust": 1.0}


@dataclass(frozen=True)
class Transform:
    """One target's transform, which is named in `TRANSFORMS`.

    `log` is asinh(y / width): the logarithm of large values, and defined for 0 and below too. Its
    inverse grows so fast that it is applied only within [low, high].

    `robust` compresses what lies outside [low, high] into a margin of `width`. It is for far
    targets that nothing predicts, so outputs are not expanded again.
    """

    name: str = "plain"
    low: float = 0.0
    high: float = 0.0
    width: float = 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        if self.name == "robust":
            return compress(y, self.low, self.high, self.width)
        return np.arcsinh(y / self.width) if self.name == "log" else y

    def backward(self, outputs: np.ndarray) -> np.ndarray:
        if self.name == "log":
            return self.width * np.sinh(np.clip(outputs, self.low, self.high))
        return outputs


@dataclass(frozen=True)
class TargetScale:
    """Transforms and standardises numeric targets, and keeps a NaN among them.

    With `classes`, it maps codes to one-hot rows and logits to probabilities.
    """

    mean: np.ndarray
    scale: np.ndarray
    classes: int = 0
    transforms: tuple[Transform, ...] = ()  # one for each target, or none if all are plain
    floored: tuple[int, ...] = ()  # the targets that are never predicted below 0
    constant: tuple[int, ...] = ()  # the targets that had one value, which is always predicted

    @property
    def outputs(self) -> int:
        return self.classes or len(self.mean)

    @property
    def gain(self) -> np.ndarray:
        """What `decode` multiplies the outputs by."""
        return self.scale * [target not in self.constant for target in range(len(self.scale))]

    def encode(self, y: np.ndarray) -> np.ndarray:
        if self.classes:
            return (y == np.arange(self.classes)).astype(np.float32)
        return ((_transformed(y, self.transforms) - self.mean) / self.scale).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        if self.classes:
            odds = np.exp(outputs - outputs.max(-1, keepdims=True))
            return odds / odds.cumsum(-1)[..., -1:]  # `sum` picks its order by the layout
        y = outputs * self.gain + self.mean
        for target, transform in enumerate(self.transforms):
            y[..., target] = transform.backward(y[..., target])
        for target in self.floored:
            y[..., target] = np.maximum(y[..., target], 0)
        return y

    def mean_shift(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return what to add to a model's outputs so that they decode to means, not medians.

        On a log scale that is half the variance of the residuals; on the others, 0.
        """
        shift = np.zeros(self.outputs)
        for target, transform in enumerate(self.transforms):
            residuals = transform.forward(y[:, target]) - transform.forward(predicted[:, target])
            shift[target] = _mean_shift(transform, residuals) / self.scale[target]
        return shift


def fit_target_scale(
    y: np.ndarray, classes: int = 0, transforms: Sequence[str] = (), minmax: bool = False
) -> TargetScale:
    """Fit the scale of (rows, targets). `transforms` has a name for each, such as `log`.

    The targets get a mean of 0 and a variance of 1 or, with `minmax`, span 0 to 1.
    """
    y = np.where(np.isnan(y).all(0), 0, y)  # a fold may have no value of a target
    floored = tuple(target for target, name in enumerate(transforms) if name == FLOORED)
    transforms = ["plain" if name == FLOORED else name for name in transforms]
    fitted = tuple(map(_fit_transform, transforms, y.T)) if set(transforms) - {"plain"} else ()
    y = _transformed(y, fitted)
    low, span = np.nanmin(y, 0), np.nanmax(y, 0) - np.nanmin(y, 0)
    origin = low if minmax else np.where(span > 0, np.nanmean(y, 0), low)
    spread = np.where(span > 0, span if minmax else np.nanstd(y, 0), 0)
    constant = tuple(np.flatnonzero(span == 0).tolist())
    return TargetScale(origin, np.where(spread > 0, spread, 1), classes, fitted, floored, constant)


def choose_transforms(
    x: np.ndarray, y: np.ndarray, features: Features, folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> tuple[str, ...]:
    """Return the name of each numeric target's transform, from (train, validation) row indices.

    It is `plain` unless another gives a ridge regression clearly lower absolute errors on the
    validation rows, in the target's units, and squared errors that are about as low. It is
    `FLOORED` if the plain fit predicts rows below 0 although no target is.
    """
    used = np.zeros(len(y), bool)
    for train, validation in folds:
        used[train] = used[validation] = True
    rows = _sample_with_extremes(y, np.flatnonzero(used))
    inputs = probe_inputs(x[rows], features, PROBE_BINS)
    masks = [(np.isin(rows, train), np.isin(rows, validation)) for train, validation in folds]
    return tuple(_choose_transform(inputs, target, masks) for target in y[rows].T)


def _choose_transform(
    inputs: np.ndarray, y: np.ndarray, masks: Sequence[tuple[np.ndarray, np.ndarray]]
) -> str:
    known = ~np.isnan(y)
    masks = [(train & known, validation & known) for train, validation in masks]
    fits = [
        _validation_predictions(inputs, y, train, validation)
        for train, validation in masks
        if train.any() and validation.any()
    ]
    if not fits:
        return "plain"
    actual, *predicted = np.concatenate(fits, axis=1)
    plain, *others = np.abs(predicted - actual)
    winners = {
        name: other.mean()
        for name, other in zip(TRANSFORMS[1:], others, strict=True)
        if clearly_lower(other, plain) and other @ other <= SQUARED_SLACK[name] * (plain @ plain)
    }
    overshoots = predicted[0].min() < 0 <= y[known].min()
    return min(winners, key=winners.__getitem__, default=FLOORED if overshoots else "plain")


def _validation_predictions(
    inputs: np.ndarray, y: np.ndarray, train: np.ndarray, validation: np.ndarray
) -> np.ndarray:
    """Return the targets, then each transform's predictions: (1 + transforms, validation rows)."""
    transforms = [_fit_transform(name, y[train]) for name in TRANSFORMS]
    targets = np.stack([transform.forward(y) for transform in transforms], 1)
    outputs = probe_predictions(inputs[train], targets[train], inputs[validation])
    residuals = targets[validation] - outputs
    predicted = [
        transform.backward(outputs[:, i] + _mean_shift(transform, residuals[:, i]))
        for i, transform in enumerate(transforms)
    ]
    return np.array([y[validation], *predicted])


def _fit_transform(name: str, y: np.ndarray) -> Transform:
    y = y[~np.isnan(y)]
    if name == "plain" or y.min() == y.max():
        return Transform()
    if name == "robust":
        return Transform(name, *map(float, fit_limits(y)))
    # With zeros or both signs it is linear among the smallest values, which 0 should lie next to.
    width = float(y.min() / 1000 if y.min() > 0 else np.quantile(np.abs(y[y != 0]), 0.1))
    ends = np.outer([y.min(), y.max()], [HEADROOM, 1 / HEADROOM])
    low, high = np.arcsinh(np.array([ends.min(), ends.max()]) / width).tolist()
    return Transform(name, low, high, width)


def _mean_shift(transform: Transform, residuals: np.ndarray) -> float:
    """Return the log of a log-normal's mean over its median, from the median absolute residual."""
    residuals = residuals[~np.isnan(residuals)]
    if transform.name != "log" or not len(residuals):
        return 0.0
    return float(1.4826 * np.median(np.abs(residuals))) ** 2 / 2


def _transformed(y: np.ndarray, transforms: Sequence[Transform]) -> np.ndarray:
    if not transforms:
        return y
    return np.stack([transform.forward(y[:, i]) for i, transform in enumerate(transforms)], 1)


def _sample_with_extremes(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a sample of the rows that includes those with the largest and smallest targets."""
    count = min(len(rows), -(-EXTREME_ROWS // y.shape[1]))
    # A NaN sorts last, with either sign.
    ends = [np.argpartition(sign * y[rows], count - 1, axis=0)[:count] for sign in (1, -1)]
    return np.union1d(sample(rows, ROWS), rows[np.ravel(ends)])
