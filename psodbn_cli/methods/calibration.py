"""Calibrating a classifier's probabilities, and choosing its threshold, on validation rows."""

from dataclasses import replace

import numpy as np

from psodbn_cli.data.features import sample
from psodbn_cli.methods.base import Alternative
from psodbn_cli.methods.predictor import Predictor
from psodbn_cli.methods.selection import row_losses
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.calibrated import Calibrated, tempered

FEWEST_ROWS, MOST_CELLS = 1000, 200_000  # of the sample that a long table is cut to
LEAST_GAIN = 1.92  # in log likelihood: one parameter passes it by chance one time in twenty
LEAST_PROBABILITY = 1e-9


def calibration_power(data: TrainingData, out_of_fold: np.ndarray) -> float:
    """Return the power that calibrates these probabilities, or 1 unless it clearly helps."""
    rows = np.flatnonzero(~np.isnan(out_of_fold[:, 0]))
    if not (data.classes and len(rows)):
        return 1.0
    from psodbn_cli.methods.members.fitting import calibrate  # imports SciPy

    rows = sample(rows, max(FEWEST_ROWS, MOST_CELLS // data.classes))
    probabilities, losses = out_of_fold[rows], row_losses(data, rows, "log_loss")
    logits = np.log(np.maximum(probabilities, LEAST_PROBABILITY))
    power = calibrate(logits, data.y[rows, 0].astype(int), [0.0]).slope
    gain = np.sum(losses(probabilities) - losses(tempered(probabilities, power)))
    return power if gain > LEAST_GAIN else 1.0


def calibrated(data: TrainingData, model: Alternative) -> Alternative:
    """Return the member and its out-of-fold outputs, calibrated if they are probabilities."""
    if (power := calibration_power(data, model.out_of_fold)) == 1:
        return model
    return Alternative(Calibrated(model.member, power), tempered(model.out_of_fold, power))


def calibrated_predictor(data: TrainingData, predictor: Predictor) -> Predictor:
    """Return the predictor as `calibrated` would save it."""
    power = calibration_power(data, predictor.out_of_fold)
    return replace(
        predictor,
        predict=lambda x: tempered(predictor.predict(x), power),
        out_of_fold=tempered(predictor.out_of_fold, power),
    )


def choose_threshold(
    probabilities: np.ndarray, positive: np.ndarray, cost_ratio: float | None = None
) -> float:
    """Return the threshold with the best F1 or, if a miss costs so many false alarms, least cost.

    The best threshold on the rows themselves follows single rows. So the share of positive rows is
    smoothed (Platt 1999) and cut at 1 / (1 + ratio), or at half the best F1 (Lipton et al. 2014).
    """
    from scipy.special import expit, logit
    from sklearn.linear_model import LogisticRegression

    logits = logit(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    slope, offset = 1.0, 0.0
    if positive.any() and not positive.all():
        curve = LogisticRegression(C=100).fit(logits[:, None], positive)
        if curve.coef_.item() > 0:
            slope, offset = curve.coef_.item(), curve.intercept_.item()
    hits = np.sort(expit(slope * logits + offset))[::-1].cumsum()
    best_f1 = np.max(2 * hits / (np.arange(1, len(hits) + 1) + hits[-1]))
    cut = 1 / (1 + cost_ratio) if cost_ratio else best_f1 / 2
    return float(expit((logit(cut) - offset) / slope))
