"""What a model or a baseline gave for the rows of a split."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.nets.inference import on_threads

BLOCK_ROWS = 32_768  # for one thread at a time; fixed, so that no rounding depends on the threads


@dataclass(frozen=True, eq=False)
class Outputs:
    """Arrays of (rows, outputs), NaN where there are none.

    Outputs are as training defines them: for a series, usually changes from the last known value.
    """

    in_sample: np.ndarray  # for the labelled training rows
    test: np.ndarray
    out_of_fold: np.ndarray  # for the labelled training rows
    timing: dict[str, float | None] | None = None  # seconds to train, and to predict the test rows
    nets: CrossValidation | None = None  # of a baseline that is a net
    settings: dict[str, Any] | None = None  # that tuning chose

    @classmethod
    def of(cls, predictor: Predictor, split: PreparedSplit, in_sample: bool, threads: int) -> Self:
        """Predict the test rows and, with `in_sample`, the training rows."""
        data, unseen = split.data, split.dataset.x[split.rows.test]
        predict = partial(_predict, predictor, threads)
        start = time.perf_counter()
        test = predict(unseen) if len(unseen) else data.blank_outputs()[:0]
        timing = {
            "train_seconds": predictor.seconds,
            "predict_seconds": time.perf_counter() - start,
        }
        known = predict(data.x[: len(data.y)]) if in_sample else data.blank_outputs()
        return cls(known, test, predictor.out_of_fold, timing)


def _predict(predictor: Predictor, threads: int, x: np.ndarray) -> np.ndarray:
    blocks = np.array_split(x, max(1, -(-len(x) // BLOCK_ROWS)))
    return np.concatenate(on_threads(predictor.predict, blocks, min(threads, available_cores())))
