"""Settings that the config leaves open, sized from the table. None of them reads the machine."""

import math
from typing import Any

import numpy as np

from psodbn_cli.config.ranges import between, choice
from psodbn_cli.config.structure import StructureConfig
from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import sample
from psodbn_cli.methods.members.sizes import FEW_ROWS
from psodbn_cli.methods.training_data import TrainingData

HOLD_OUT_FROM = 60_000  # labelled training rows; fewer are cross-validated
LIGHT_STEPS, FINAL_STEPS = 450, 1600
MOST_LIGHT_EPOCHS = 250
MOST_FINALISTS = 4
SEARCH_ROWS = 100_000
STEADY_ROWS = 2500  # validation rows that rank candidates well enough
STOPPING_ROWS = 100  # on fewer validation rows, early stopping mostly fits their noise
MOST_RAMPS, FORECAST_BINS = 1024, 4
ATTENTION_COLUMNS = 64
MANY_COLUMNS = 20  # from so many features, it may pay to leave most of them out
WHITENED_COLUMNS = 1024  # for more numeric ones, whitening would cost more than training
COLLINEAR = 0.3  # the median variance along the principal axes of standardised columns


def resolve(config: StructureConfig, data: TrainingData) -> StructureConfig:
    rows, classes = len(data.y), data.classes
    split = config.split.filled(folds=5 if rows < HOLD_OUT_FROM else 1)
    folds = split.folds or 1
    held = max(1, round(rows * (split.validation if folds == 1 else 1 / folds)))
    train = max(1, rows - held)
    fitness = config.fitness.filled(
        metric="log_loss"
        if classes
        else "mae"
        if data.has_outliers or data.simple_forecasts
        else "rmse",
        folds=min(folds, math.ceil(STEADY_ROWS / held)),
        rows=SEARCH_ROWS,
    )
    fitness = fitness.model_copy(update={"folds": min(folds, fitness.folds or 1)})
    light = min(train, fitness.rows or train)
    dbn = config.dbn.filled(batch_size=choice(_power_of_two(light / 40, 64, 512)))
    assert dbn.batch_size
    batch = max(dbn.batch_size.values)
    dbn = dbn.filled(epochs=choice(min(MOST_LIGHT_EPOCHS, _epochs(LIGHT_STEPS, light, batch))))
    assert dbn.epochs
    epochs = max(dbn.epochs.values)
    if dbn.layers and not dbn.depth:
        dbn = dbn.filled(depth=choice(len(dbn.layers)))
    if dbn.encoding and "piecewise" not in dbn.encoding.values:
        dbn = dbn.model_copy(update={"bins": choice(1)})
    if not (dbn.encoding or dbn.bins or dbn.attention):  # else the config has a recipe of its own
        dbn = dbn.filled(**_extended_ranges(data))
    dbn = dbn.filled(**_ranges(light, data, epochs))

    stopping = held >= STOPPING_ROWS
    final_steps = max(FINAL_STEPS, 20 * train / batch)
    longer = max(epochs, _epochs(final_steps, train, batch)) if stopping else epochs
    finals = config.finals.filled(seeds=1, epochs=longer if choice(epochs) == dbn.epochs else None)
    if finals.patience == "auto":
        patience = math.ceil(0.4 * (finals.epochs or epochs)) if stopping else None
        finals = finals.model_copy(update={"patience": patience})
    iterations = 2 if len(data.x) < FEW_ROWS else 4 if train < 2000 else 3
    pso = config.pso.filled(particles=12, iterations=iterations)
    # A config that gives the swarm's coefficients means the published swarm.
    published = {"inertia", "c1", "c2"} & pso.model_fields_set
    if pso.method == "pso" and not (published or fitness.size):
        pso = pso.filled(moves=256)
    if pso.screens and not fitness.size:  # racing would stop the small nets of a front
        fitness = fitness.filled(racing=True)
    sections = {"split": split, "fitness": fitness, "dbn": dbn, "finals": finals, "pso": pso}
    return config.model_copy(update=sections)


def _ranges(rows: int, data: TrainingData, epochs: int) -> dict[str, Any]:
    features, classes = data.features, data.classes
    losses = ["huber"] if data.has_outliers else ["mse", "huber"]
    graded = max(1, int((features.distinct > 2).sum()))
    bins = int(
        min(rows / 12, min(MOST_RAMPS, 4 * rows) / graded, features.distinct.max(initial=2), 256)
    )
    if data.simple_forecasts:  # a target recurs at every step, and fine bins would memorise it
        bins = min(bins, FORECAST_BINS)
    large = rows >= 2000
    # An epoch of pretraining passes over the unlabelled rows too.
    passes = epochs * min(1, 4 * len(data.y) / len(data.x))
    return {
        "layers": (between(24, 96, "log"), between(32, 192 if large else 96, "log")),
        "depth": between(2, 3),
        "activation": choice("relu", "silu"),
        "encoding": choice("piecewise"),
        "bins": between(1, max(1, bins), "log"),
        "linear_path": choice(False, True) if classes else choice(True),
        "attention": choice(False, 1 < len(features) <= ATTENTION_COLUMNS),
        "pretrain_epochs": choice(0, math.ceil(passes / 32), math.ceil(passes / 10)),
        "learning_rate": between(0.0015, 0.03, "log"),
        "weight_decay": between(0.01, 2.0, "log"),
        "dropout": choice(0.0, 0.05, 0.15, 0.3),
        "lasso": between(5e-6, 2e-3, "log"),
        "loss": choice("log_loss") if classes else choice(*losses),
    }


def _extended_ranges(data: TrainingData) -> dict[str, Any]:
    """Return the ranges that are searched only if the config leaves the net's inputs open."""
    wide = len(data.features) >= MANY_COLUMNS
    useful = {"none": True, "whitened": _collinear(data), "selected": wide}
    ranges = {
        "beta2": choice(0.95),
        "projection": choice(*(name for name in useful if useful[name])),
        "lasso": between(5e-6, 0.02, "log"),
    }
    if data.classes and data.semi_supervised:
        ranges["self_training"] = choice(False, True)
    if data.classes:
        ranges["label_smoothing"] = choice(0.0, 0.005, 0.02)
    elif wide and data.levels is None:  # a series needs the path for its trend
        ranges["linear_path"] = choice(True, False)  # a fixed fit to many columns keeps their noise
    return ranges


def _collinear(data: TrainingData) -> bool:
    """Return whether the numeric columns vary little in most directions."""
    numeric = len(data.features.numeric)
    if not 1 < numeric <= WHITENED_COLUMNS:
        return False
    x = sample(data.x[: len(data.y)], 1000)
    columns = fit_encoder(x, data.features, "standard")(x)[:, :numeric].astype(float)
    return bool(np.median(np.linalg.svdvals(columns)) ** 2 < COLLINEAR * len(x))


def _epochs(steps: float, rows: int, batch: int) -> int:
    return math.ceil(steps / math.ceil(rows / batch))


def _power_of_two(value: float, low: int, high: int) -> int:
    return min(max(2 ** round(math.log2(value)), low), high)
