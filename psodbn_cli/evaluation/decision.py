"""The positive one of two classes, and the probability from which a row is predicted as it."""

import numpy as np

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.names import find
from psodbn_cli.data.schema import Schema
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number
from psodbn_cli.methods.training_data import Fold, TrainingData

RARE = 0.2  # below this share of the training rows, accuracy says little
SETTINGS = ("positive", "threshold", "cost_ratio")


def initial_decision(
    config: DatasetConfig, data: TrainingData, folds: list[Fold]
) -> tuple[int | None, float | None]:
    """Return a schema's `positive` and `threshold`, as far as they are known before training."""
    classes, given = data.schema.classes, [key for key in SETTINGS if getattr(config, key)]
    if len(classes) != 2:
        if given:
            target = f"has {len(classes):,}" if classes else "is predicted as a number"
            advice = "" if classes else ", or set dataset.task: classification"
            raise InputError(
                f"dataset.{given[0]} needs two classes, and the target {target}. "
                f"Leave it out{advice}."
            )
        return None, None
    if config.chooses_threshold and not any(len(fold.validation) for fold in folds):
        raise InputError(
            "There are no validation rows to choose a threshold on. Set dataset.threshold to a "
            "number."
        )
    share = data.y.mean()  # of the second class
    positive = int(share <= 0.5)
    if config.positive:
        positive = classes.index(find(config.positive, classes, "dataset.positive", "class"))
    if isinstance(config.threshold, float):
        return positive, config.threshold
    return positive, 0.5 if given or min(share, 1 - share) < RARE else None


def chosen_threshold(
    config: DatasetConfig, data: TrainingData, positive: int, out_of_fold: np.ndarray
) -> float:
    """Return the threshold that the validation rows give for F1 or for `dataset.cost_ratio`."""
    from psodbn_cli.methods.calibration import choose_threshold  # imports torch

    rows = ~np.isnan(out_of_fold[:, 0])
    actual = data.y[rows, 0] == positive
    return choose_threshold(out_of_fold[rows, positive], actual, config.cost_ratio)


def decision_notes(config: DatasetConfig, schema: Schema) -> list[str]:
    """Return a sentence on the threshold, if there is one."""
    if schema.positive is None or schema.threshold is None:
        return []
    rule = (
        f"A row is called {schema.classes[schema.positive]!r} from a probability of "
        f"{number(schema.threshold)}, by the baselines too."
    )
    if config.cost_ratio:
        aim = f"the least cost, with a miss as {number(config.cost_ratio)} false alarms"
        return [f"{rule} Validation rows chose that for {aim}."]
    if config.threshold == "f1":
        return [f"{rule} Validation rows chose that for the best F1."]
    advice = " To trade precision for recall, set dataset.threshold to a number or to f1."
    return [rule + advice * (config.threshold is None)]
