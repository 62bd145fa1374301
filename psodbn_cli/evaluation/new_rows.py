"""Scores of a saved model's predictions for new rows whose targets are known."""

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.metrics import (
    Scores,
    forecast_scores,
    position_scores,
    score_outputs,
)
from psodbn_cli.model.series import ORIGIN, Forecaster
from psodbn_cli.model.table import Model


def scorable(model: Model, actual: np.ndarray) -> np.ndarray:
    """Return the mask of the rows that have any target or, for positions, every coordinate."""
    known = ~np.isnan(actual)
    return known.all(axis=1) if model.kind == "positions" else known.any(axis=1)


def score_predictions(model: Model, actual: np.ndarray, predicted: pd.DataFrame) -> Scores:
    """Score the output of `model.predict` against `schema.target_matrix` of the same rows.

    Rows without a prediction are left out. A forecast's scores include those of `persistence`.
    """
    schema = model.schema
    rows = predicted.reset_index(drop=True)[: len(actual)]
    rows = rows[rows[f"predicted_{schema.targets[0]}"].notna()]

    def values(prefix: str, names: tuple[str, ...] = schema.targets) -> np.ndarray:
        return rows[[f"{prefix}_{name}" for name in names]].to_numpy(float)

    if isinstance(model, Forecaster):
        rows = rows.sort_values(ORIGIN)
        series, spans = pd.factorize(model.keys.labels(rows))[0], np.array(model.spans)
        ours, naive = (
            forecast_scores(actual[rows.index], values(name), schema.targets, spans, series)
            for name in ("predicted", "persistence")
        )
        return ours | {"persistence": naive}
    if model.kind == "positions":
        return position_scores(actual[rows.index], values("predicted"), schema.targets)
    outputs = values("probability", schema.classes) if schema.classes else values("predicted")
    return score_outputs(schema, actual[rows.index], outputs)
