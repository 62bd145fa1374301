"""Prediction intervals: conformal bounds on errors that are divided by their local scale.

The scale (Papadopoulos et al. 2008; Lei et al. 2018) is a product of powers of four terms: a
forest's and a log-linear estimate of the absolute error, the size of the prediction, and the row's
distance from the training rows. The last two go on growing outside the training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.data.targets import Transform
from psodbn_cli.model.conformal import Conformal
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.ensemble import Member, restore_named, store_members
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.nets.net import Arrays

# A term's usual size is about 1. These keep it from vanishing, and the log-linear one in bounds.
LEAST_ERROR, OFFSET, LINEAR_REACH = 0.001, 0.1, 3.0


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The distribution of one target's errors, or of the errors of positions."""

    transform: Transform  # of the scale on which errors are measured
    limits: tuple[float, ...]  # the least and the greatest value that the target can have
    size: float  # of a usual prediction
    powers: np.ndarray  # of the four terms
    below: Conformal  # of the prediction less the target, over the local scale
    above: Conformal  # of the target less the prediction, likewise

    def bounds(self, predicted: np.ndarray, scale: np.ndarray, level: float) -> np.ndarray:
        """Return the (2, rows) bounds of an interval with equal tails that holds `predicted`."""
        side = (1 + level) / 2
        margins = np.outer([-self.below.quantile(side), self.above.quantile(side)], scale)
        ends = self.transform.backward(self.transform.forward(predicted) + margins)
        ends = ends.clip(self.limits[0], self.limits[1])
        return np.array([np.minimum(ends[0], predicted), np.maximum(ends[1], predicted)])


@dataclass(frozen=True, eq=False)
class PredictionIntervals:
    """The bounds of a member's outputs, or the radius around its positions."""

    forest: Member  # from the inputs and the outputs to each absolute error over its mean
    linear: Member  # likewise, to the logarithm of that
    domain: Domain
    errors: tuple[ErrorModel, ...]  # one for each target, or one for a position
    highest_level: float  # above it the validation rows were too few, and bounds are extrapolated

    def bounds(self, x: np.ndarray, outputs: np.ndarray, level: float) -> np.ndarray:
        """Return (2, rows, targets): the lower and upper bounds of the outputs for these rows."""
        targets = zip(self.errors, outputs.T, self._scales(x, outputs), strict=True)
        return np.stack([errors.bounds(y, scale, level) for errors, y, scale in targets], axis=2)

    def radius(self, x: np.ndarray, positions: np.ndarray, level: float) -> np.ndarray:
        """Return the distance from each predicted position within which this share of tags lie."""
        return self.errors[0].above.quantile(level) * self._scales(x, positions)[0]

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description and named arrays. The domain is the model's to store."""
        description, arrays = store_members(forest=self.forest, linear=self.linear)
        description |= {"errors": to_plain(self.errors), "highest_level": self.highest_level}
        return description, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays, domain: Domain) -> Self:
        forest, linear = (restore_named(name, description, arrays) for name in ("forest", "linear"))
        errors = tuple(from_plain(ErrorModel, plain) for plain in description["errors"])
        return cls(forest, linear, domain, errors, description["highest_level"])

    def _scales(self, x: np.ndarray, outputs: np.ndarray) -> Sequence[np.ndarray]:
        table, distances = np.hstack([x, outputs]), relative_distances(self.domain, x)
        estimates = [member(table, prediction_threads()).T for member in (self.forest, self.linear)]
        targets = zip(self.errors, np.stack(estimates, axis=1), outputs.T, strict=False)
        return [
            local_scale(log_terms(estimated, predicted / errors.size, distances), errors.powers)
            for errors, estimated, predicted in targets
        ]


def relative_distances(domain: Domain, x: np.ndarray) -> np.ndarray:
    """Return each row's distance from the training rows. Warnings begin at 1."""
    return domain.distances(x) / (domain.radius or 1)


def log_terms(estimates: np.ndarray, sizes: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the terms' logarithms as (rows, 4), given the (2, rows) estimates of the errors."""
    forest, linear = np.log(estimates[0] + LEAST_ERROR), estimates[1]
    others = np.log(np.abs([sizes, distances]) + OFFSET)
    return np.column_stack([forest, linear.clip(-LINEAR_REACH, LINEAR_REACH), *others])


def local_scale(terms: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return each row's scale.

    Few validation rows lie far out, and they tell little of the errors there. So from where
    warnings begin, the scale also grows in proportion to the distance.
    """
    beyond = np.maximum(terms[:, -1] - np.log(1 + OFFSET), 0)
    return np.exp((terms * powers).sum(axis=1) + beyond)
