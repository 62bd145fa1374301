"""Scores and predictions of a survey's floors or zones."""

import numpy as np

from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.methods.base import Fitted
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.model.ensemble import MAIN


def hit_rates(split: PreparedSplit, fitted: Fitted) -> dict[str, dict[str, float]]:
    """Return each method's share of right zones among the test rows, or else validation rows."""
    if not split.survey or split.survey.zone_codes is None:
        return {}
    rows, rates = np.concatenate([split.rows.train, split.rows.test]), {}
    actual = split.survey.zone_codes[rows]
    for name, predictor in fitted.zones.items():
        probabilities = _probabilities(split, predictor)
        scored = ~np.isnan(actual + probabilities[:, 0])
        scored[: len(split.rows.train)] &= not split.data.tested
        if not scored.any():
            return {}
        rates[name] = float(np.mean(probabilities[scored].argmax(axis=1) == actual[scored]))
    return {"hit_rate": rates}


def zone_columns(split: PreparedSplit, fitted: Fitted) -> dict[str, np.ndarray]:
    """Return the known and the predicted zone of the training rows and then of the test rows."""
    if not (split.survey and (zones := split.survey.zones)) or split.survey.zone_codes is None:
        return {}
    rows = np.concatenate([split.rows.train, split.rows.test])
    # Not `actual_…`, which marks the coordinates.
    known = {f"surveyed_{zones.name}": zones.labels(split.survey.zone_codes[rows])}
    return known | zones.columns(_probabilities(split, fitted.zones[MAIN]))


def _probabilities(split: PreparedSplit, predictor: Predictor) -> np.ndarray:
    unseen = split.dataset.x[split.rows.test]
    return np.vstack([predictor.out_of_fold, *([predictor.predict(unseen)] if len(unseen) else [])])
