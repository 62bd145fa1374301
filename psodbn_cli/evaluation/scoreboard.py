"""Reading a result: which rows it was scored on, and how the model and the baselines scored."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from psodbn_cli.evaluation.metrics import HIGHER_IS_BETTER, LABELS
from psodbn_cli.formatting import mid_sentence

ResultMapping = Mapping[str, Any]  # as in result.json

_MEANS_OVER_CLASSES = {"precision": "Macro precision", "recall": "Macro recall", "f1": "Macro F1"}


def scored_split(result: ResultMapping) -> str:
    """Return the rows that the model and baselines are compared on: `test`, else `validation`."""
    return "test" if result.get("test") else "validation"


def model_scores(result: ResultMapping) -> Mapping[str, Any]:
    """Return the model's scores on the rows of `scored_split`."""
    return result[scored_split(result)]


def is_forecast(result: ResultMapping) -> bool:
    return "persistence" in (result.get("baselines") or {})


def naive_baselines(result: ResultMapping) -> list[str]:
    """Return the names of a forecast's naive baselines, best first."""
    naive = ("persistence", "drift", "mean", "seasonal_naive")
    return [name for name in ranked_baselines(result) if name.startswith(naive)]


def sign(metric: str) -> int:
    """Return the factor that makes a higher score the better one."""
    return 1 if metric in HIGHER_IS_BETTER else -1


def ranked_baselines(result: ResultMapping) -> list[str]:
    """Return the baselines' names, best first. Those without a headline score come last."""
    metric, baselines = result["metric"], result.get("baselines") or {}

    def merit(name: str) -> float:
        value = baselines[name].get(metric)
        return -math.inf if value is None or math.isnan(value) else sign(metric) * value

    return sorted(baselines, key=merit, reverse=True)


def rival_scores(result: ResultMapping) -> dict[str, Any]:
    """Return the scores that stand beside the model's: those of `pso-dbn` and the baselines."""
    dbn = {"pso-dbn": result["pso-dbn"]} if result.get("pso-dbn") else {}
    return dbn | (result.get("baselines") or {})


def repeat_scores(result: ResultMapping) -> dict[str, np.ndarray]:
    """Return each repeat's headline score, for `model`, `pso-dbn` and the baselines."""
    metric, split = result["metric"], scored_split(result)
    repeats = [
        {"model": repeat[split], **rival_scores(repeat)}
        for repeat in result.get("repeats") or [result]
    ]
    names = [name for name in repeats[0] if all(name in repeat for repeat in repeats)]
    return {name: np.array([repeat[name][metric] for repeat in repeats], float) for name in names}


def label(key: str, of_one_class: bool = False) -> str:
    """Return a score's name, as a heading."""
    return (LABELS if of_one_class else LABELS | _MEANS_OVER_CLASSES).get(key, key)


def in_prose(key: str) -> str:
    """Return a score's name for the middle of a sentence."""
    return mid_sentence(label(key))
