"""Fitting prediction intervals on the out-of-fold errors of a model and its alternatives."""

from collections.abc import Mapping

import numpy as np

from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.conformal import fit_conformal
from psodbn_cli.model.intervals import Intervals


def fit_intervals(
    data: TrainingData, out_of_fold: Mapping[str, np.ndarray]
) -> dict[str, Intervals]:
    """Return each model's intervals by name. Classes have none, nor has an unvalidated model."""
    if data.classes:
        return {}
    groups, intervals = data.splitter.groups[: len(data.y)], {}
    for name, outputs in out_of_fold.items():
        errors = np.abs(data.y - outputs).T
        if data.signals:
            errors = np.linalg.norm(errors, axis=0, keepdims=True)
        if (known := np.isfinite(errors)).any(axis=1).all():
            pairs = zip(errors, known, strict=True)
            intervals[name] = Intervals([fit_conformal(e[rows], groups[rows]) for e, rows in pairs])
    return intervals
