"""What the fitting of every head shares: encoding rows, calibration and the form of a result."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.model.ensemble import prefixed, store_member
from psodbn_cli.model.heads import CHUNK_CELLS, Calibration, Head, Inputs, Part, summed
from psodbn_cli.model.nets import NetEnsemble
from psodbn_cli.nets.net import Arrays

Examples = tuple[np.ndarray, np.ndarray]  # units, and their scaled or one-hot targets

FLOORS = (0.003, 0.03, 0.3)
CALIBRATION_CELLS = 200_000
WORST_LOSS = 7.0  # a row's log loss counts up to this, so that a few outliers flatten nothing


class Fitting:
    """One head's view of the data, and its out-of-fold scores so far.

    The scaling of inputs and targets is fitted once, on all rows. All else is fitted in each fold.
    With `unlabelled`, rows without a target count towards the inputs' scaling too.
    """

    def __init__(
        self,
        data: MemberData,
        encoding: str = "standard",
        dbn: NetEnsemble | None = None,
        unlabelled: bool = False,
    ) -> None:
        self.data, self.rows = data, np.arange(len(data.y))
        scaled = np.arange(len(data.x)) if unlabelled else self.rows
        some = sample(sample(scaled), max(1000, CHUNK_CELLS // len(data.features)))
        self.inputs = Inputs(fit_encoder(data.x[some], data.features, encoding), dbn)
        self.scale = fit_target_scale(data.y, data.classes, data.transforms)
        self._scores = np.full((len(data.y), self.scale.outputs), np.nan)

    def examples(self, rows: np.ndarray, most: int) -> Examples:
        """Return the units and the scaled or one-hot targets of at most so many of the rows."""
        rows = sample(rows, most)
        return self.inputs(self.data.x[rows]), self.scale.encode(self.data.y[rows]).astype(float)

    def validate(self, parts: Sequence[Part], rows: np.ndarray) -> None:
        """Record the scores of rows that these parts were not fitted on."""
        for chunk in self.inputs.chunks(len(rows)):
            self._scores[rows[chunk]] = summed(parts, self.inputs(self.data.x[rows[chunk]]))

    def result(
        self, head: type[Head], fit: Callable[[], Sequence[Part]], logits: bool = False
    ) -> Arrays:
        """Calibrate on the recorded scores, and return the task's result.

        `fit` returns the parts that learn from all rows. For classes, the scores estimate
        probabilities unless they are `logits`.
        """
        known = np.flatnonzero(~np.isnan(self._scores[:, 0]))
        some = sample(known, max(1000, CALIBRATION_CELLS // self.scale.outputs))
        scores, y = self._scores[some], self.data.y[some]
        scale, calibration = self.scale, Calibration()
        if self.data.classes:
            calibration = calibrate(scores, y[:, 0].astype(int), (0.0,) if logits else FLOORS)
        else:
            shift = scale.mean_shift(scale.decode(scores), y)
            scale = replace(scale, mean=scale.mean + shift * scale.scale)
        result = {"out_of_fold": scale.decode(calibration(self._scores))}
        if not self.data.keep:
            return result
        entry, arrays = store_member(head(self.inputs, fit(), calibration, scale))
        result["entry"] = np.frombuffer(json.dumps(entry).encode(), np.uint8)
        return result | prefixed("member", arrays)


def calibrate(scores: np.ndarray, labels: np.ndarray, floors: Sequence[float]) -> Calibration:
    """Return the slope, and the one of these floors, that give the lowest log loss.

    As in Platt (1999), labels are smoothed by one row, which keeps the slope finite without errors.
    """

    def loss(log_slope: float, logits: np.ndarray) -> float:
        losses = -log_softmax(np.exp(log_slope) * logits, axis=1)
        actual = -np.logaddexp(-losses[np.arange(len(labels)), labels], -WORST_LOSS)
        return actual.sum() + np.median(losses.mean(1))

    fits = {
        floor: minimize_scalar(
            loss, bounds=(-3, 3), args=(Calibration(1, floor)(scores),), options={"xatol": 0.01}
        )
        for floor in floors
    }
    floor = min(fits, key=lambda floor: fits[floor].fun)
    return Calibration(float(np.exp(fits[floor].x)), floor)


def target_groups(targets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the (rows, columns) of each set of targets that the same rows have, if any do."""
    known, groups = ~np.isnan(targets), dict[bytes, list[int]]()
    for column in np.flatnonzero(known.any(0)).tolist():
        groups.setdefault(known[:, column].tobytes(), []).append(column)
    return [(np.flatnonzero(known[:, group[0]]), np.array(group)) for group in groups.values()]


def unseen_logits(targets: np.ndarray) -> np.ndarray:
    """Return 0 for each class among these one-hot rows, and a very low logit for the others."""
    return np.where(targets.any(0), 0.0, -20.0)
