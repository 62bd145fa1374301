"""Scores of what a model gave, by the measures that suit its kind."""

import numpy as np
import pandas as pd

from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.metrics import (
    Scores,
    class_scores,
    forecast_scores,
    position_scores,
    regression_scores,
)
from psodbn_cli.model.series import ORIGIN, Forecaster
from psodbn_cli.model.table import Model


def score_outputs(schema: Schema, actual: np.ndarray, outputs: np.ndarray) -> Scores:
    """Score a member's outputs against target values or class codes."""
    if schema.classes:
        return class_scores(actual, outputs, schema)
    return regression_scores(actual, outputs, schema.targets)


def scorable(model: Model, actual: np.ndarray) -> np.ndarray:
    """Return the mask of the rows that can be scored: any target will do, but no half position."""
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
