"""Tuning a baseline briefly on the model's folds, one setting at a time."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from psodbn_cli.compute.tasks import Arrays
from psodbn_cli.data.features import sample
from psodbn_cli.evaluation.learners import LearnerTask
from psodbn_cli.methods.selection import validation_error
from psodbn_cli.methods.training_data import Fold, TrainingData

TRIAL_FOLDS, TRIAL_ROWS = 3, 2500  # at most so many folds and validation rows rank the settings
PASSES = 2  # over the settings, as the best value of one depends on the others
SMOOTHING = 1e-3  # spread over the classes, since a few neighbours or trees rule most of them out

Values = tuple[Any, ...]  # one for each setting of a learner


@dataclass(frozen=True, eq=False)
class TuningTask:
    """Chooses the settings of `final`'s learner, and carries that task out with them.

    It returns the task's `outputs`, the `out_of_fold` outputs, and the `settings` as JSON.
    """

    final: LearnerTask
    folds: tuple[Fold, ...]
    measure: str

    def __call__(self, data: TrainingData) -> Arrays:
        learner = self.final.learner

        @cache
        def validated(values: Values, fold: Fold, rows: int, most: int) -> np.ndarray:
            task = replace(
                self._with(values),
                learner=replace(learner, most_rows=rows),
                fold=fold,
                shown=sample(fold.validation, most),
                unseen=data.x[:0],
            )
            return task(data)["outputs"]

        def outputs(values: Values, fold: Fold, rows: int, most: int) -> np.ndarray:
            # With the limits cut to the fold, the trials of a small table serve as its final fits.
            return validated(
                values, fold, min(rows, len(fold.train)), min(most, len(fold.validation))
            )

        # The last folds, since those of a chronological split have the most rows to learn from.
        count = min(TRIAL_FOLDS, math.ceil(TRIAL_ROWS / len(self.folds[-1].validation)))
        trials = self.folds[-count:]
        rows = np.concatenate([sample(fold.validation, TRIAL_ROWS) for fold in trials])

        def error(values: Values) -> float:
            found = [outputs(values, fold, learner.trial_rows, TRIAL_ROWS) for fold in trials]
            return self._calibration(data, rows, np.concatenate(found))[0]

        best = coordinate_search([*learner.space(bool(data.classes)).values()], cache(error))
        out_of_fold = data.blank_outputs()
        for fold in self.folds:
            out_of_fold[fold.validation] = outputs(best, fold, learner.most_rows, len(data.y))
        rows = np.concatenate([fold.validation for fold in self.folds])
        _, calibrated = self._calibration(data, rows, out_of_fold[rows])
        out_of_fold[rows] = calibrated(out_of_fold[rows])
        final = self._with(best)
        return {
            "outputs": calibrated(final(data)["outputs"]) if data.tested else out_of_fold[:0],
            "out_of_fold": out_of_fold,
            "settings": np.frombuffer(json.dumps(final.settings).encode(), np.uint8),
        }

    def _with(self, values: Values) -> LearnerTask:
        names = self.final.learner.space(self.measure == "log_loss")
        return replace(self.final, settings=dict(zip(names, values, strict=True)))

    def _calibration(
        self, data: TrainingData, rows: np.ndarray, outputs: np.ndarray
    ) -> tuple[float, Callable[[np.ndarray], np.ndarray]]:
        """Return the error of these outputs, and the map of outputs under which it is reached.

        Probabilities get the best temperature (Guo et al. 2017), which changes no decision.
        """
        from scipy.optimize import minimize_scalar
        from scipy.special import softmax

        error = validation_error(data, rows, self.measure)
        if not data.classes:
            return error(outputs), lambda same: same

        def tempered(probabilities: np.ndarray, log_power: float) -> np.ndarray:
            logits = np.log(probabilities + SMOOTHING / data.classes)
            return softmax(logits * math.exp(log_power), axis=1)

        found = minimize_scalar(lambda power: error(tempered(outputs, power)), bounds=(-3, 3))
        return found.fun, lambda probabilities: tempered(probabilities, found.x)


def coordinate_search(axes: list[Values], error: Callable[[Values], float]) -> Values:
    """Start from each axis's first value, and move to the best point along one axis at a time."""
    best = tuple(axis[0] for axis in axes)
    for _ in range(PASSES):
        for place, axis in enumerate(axes):
            best = min(((*best[:place], value, *best[place + 1 :]) for value in axis), key=error)
    return best
