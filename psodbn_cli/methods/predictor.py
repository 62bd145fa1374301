"""A fitted predictor with its out-of-fold outputs, and a placeholder for its scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictor:
    """Anything that was fitted on the folds: the model, a part of it or a baseline."""

    predict: Callable[[np.ndarray], np.ndarray]  # from rows of `TrainingData.x` to outputs
    out_of_fold: np.ndarray  # (labelled rows, outputs), by fits that never saw the row; or NaN
    seconds: float | None = None  # of training, if the result is to give times


@dataclass(frozen=True)
class ScoresOf:
    """A placeholder in a method's results, which the evaluation replaces with these scores."""

    predictor: Predictor
    side: Literal["validation", "test"]
