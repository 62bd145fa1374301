"""How well prediction intervals hold the targets: their coverage and their width."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psodbn_cli.evaluation.confidence import wilson
from psodbn_cli.evaluation.metrics import Scores, summarise
from psodbn_cli.formatting import counted, number
from psodbn_cli.model.conformal import RADIUS

TOLERANCE = 0.03  # by which a few hundred validation rows may set the true coverage too low


def coverage_scores(
    actual: np.ndarray, predicted: pd.DataFrame, targets: Sequence[str], level: float
) -> Scores:
    """Score the bounds or the radius among the columns of `predict` against (rows, targets)."""

    def values(prefix: str) -> np.ndarray:
        return predicted[[f"{prefix}_{name}" for name in targets]].to_numpy(float)

    if f"lower_{targets[0]}" in predicted:
        return interval_scores(actual, np.array([values("lower"), values("upper")]), targets, level)
    radius = predicted[RADIUS].to_numpy(float)
    inside = np.linalg.norm(values("predicted") - actual, axis=1) <= radius
    scores = {"picp": float(inside.mean()), "mean_radius": float(radius.mean())}
    return {"level": level, "rows": len(actual)} | scores


def interval_scores(
    actual: np.ndarray, bounds: np.ndarray, targets: Sequence[str], level: float
) -> Scores:
    """Score (2, rows, targets) bounds. Several targets are scored each and, averaged, overall.

    `picp` is the share of rows within their bounds, and `pinaw` the mean width over the range of
    the targets. `interval_score` adds 2 / (1 − level) times the distance of each miss to the width.
    """
    per_target = {}
    for name, y, low, high in zip(targets, actual.T, *bounds.swapaxes(1, 2), strict=True):
        if (known := ~np.isnan(y)).any():
            misses, width = np.maximum(low - y, y - high)[known], float((high - low)[known].mean())
            per_target[name] = {
                "picp": float(np.mean(misses <= 0)),
                "mean_width": width,
                "pinaw": width / span if (span := float(np.ptp(y[known]))) else None,
                "interval_score": width + 2 / (1 - level) * float(np.maximum(misses, 0).mean()),
            }
    scores = {"level": level, "rows": len(actual)} | summarise([*per_target.values()], np.mean)
    return scores | ({"per_target": per_target} if len(targets) > 1 else {})


def coverage_sentence(scores: Scores, noun: str = "row") -> str:
    """Return the scores in words, with a caution if the intervals hold too few of the rows."""
    level, rows, picp = scores["level"], scores["rows"], scores["picp"]
    share, held = f"{number(100 * level, 6)}%", f"{picp:.1%} of {counted(rows, noun)} (PICP)"
    if "mean_radius" in scores:
        text = (
            f"The {share} radius holds {held}, and is {number(scores['mean_radius'])} on average."
        )
    else:
        relative = f"{number(scores['pinaw'], 2)} of the range (PINAW)"
        width = (
            relative if "per_target" in scores else f"{number(scores['mean_width'])}, {relative}"
        )
        text = f"The {share} intervals hold {held}, at a mean width of {width}."
    if wilson(picp * rows, rows).high < level - TOLERANCE:
        text += " That is too few: these rows are harder than the validation rows were."
    return text
