"""How well probabilities rank one class above the rest: AUC, average precision and their curves."""

from typing import NamedTuple

import numpy as np


class Curves(NamedTuple):
    """A point for each threshold, from the highest down."""

    false_positive_rate: np.ndarray
    recall: np.ndarray
    precision: np.ndarray


def ranking_scores(probabilities: np.ndarray, positive: np.ndarray) -> dict[str, float | None]:
    """Return `auc` and `average_precision`, which are None without both kinds of rows."""
    ours, others = np.sort(probabilities[positive]), np.sort(probabilities[~positive])
    if not (len(ours) and len(others)):
        return {"auc": None, "average_precision": None}
    hits, alarms = len(ours) - ours.searchsorted(ours), len(others) - others.searchsorted(ours)
    return {
        "auc": float(_shares_below(ours, others).mean()),
        "average_precision": float(np.mean(hits / (hits + alarms))),
    }


def auc_terms(probabilities: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return a term for each row. Their mean is the AUC, and varies as it does (DeLong 1988)."""
    ours, others = probabilities[positive], probabilities[~positive]
    wins = np.empty(len(probabilities))
    wins[positive] = _shares_below(ours, np.sort(others))
    wins[~positive] = 1 - _shares_below(others, np.sort(ours))
    auc = wins[positive].mean()
    return auc + (wins - auc) * len(wins) / np.where(positive, len(ours), len(others))


def curves(probabilities: np.ndarray, positive: np.ndarray) -> Curves:
    """Return the ROC and precision-recall curves of rows of both kinds."""
    _, codes = np.unique(-probabilities, return_inverse=True)
    hits, claimed = np.bincount(codes, positive).cumsum(), np.bincount(codes).cumsum()
    return Curves((claimed - hits) / np.sum(~positive), hits / hits[-1], hits / claimed)


def _shares_below(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Return the share of `ordered` that lies below each value. A tie counts as half."""
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / len(ordered) / 2
