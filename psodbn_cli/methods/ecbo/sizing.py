"""The settings that the config leaves open, sized from the training rows and never the machine."""

import math

import numpy as np

from psodbn_cli.config.ecbo import AutoencoderConfig, EcboConfig
from psodbn_cli.data.encoding import ramp_counts
from psodbn_cli.data.features import Features, sample
from psodbn_cli.methods.training_data import TrainingData

# λ × rows, the precisions of a Gaussian prior on the weights, to try on fewer than so many rows.
PRIORS = {20_000: (0.2, 0.6, 2, 6), 80_000: (0.6, 6), math.inf: (2,)}
NARROW, WIDE = 60, 100  # features
SEARCHED_WEIGHTS = 150_000  # a body's weights × the iterations
STACK_CELLS = 1_000_000  # hidden activations of a task's bodies: more gain no speed
MOST_CELLS = 30_000_000  # of encoded rows, which training holds whole; more are sampled


def count_units(features: Features, ecbo: AutoencoderConfig) -> int:
    """Return the number of input units after encoding."""
    return len(features) + int(ramp_counts(features, ecbo.encoding, ecbo.bins or 0).sum())


def training_rows(data: TrainingData, ecbo: AutoencoderConfig) -> np.ndarray:
    return sample(np.arange(len(data.y)), MOST_CELLS // count_units(data.features, ecbo))


def resolve(config: EcboConfig, rows: int, features: Features) -> EcboConfig:
    """Return the config with its open settings filled in."""
    large = rows >= 5000
    usual = 10 if rows < 500 else 1 if large else 5
    repeats = config.repeats or math.ceil(usual / (2 if len(features) > WIDE else 1))
    split = config.split.filled(folds=1 if large else 5)
    graded = max(1, int((features.distinct > 2).sum()))
    ecbo = config.ecbo.filled(
        hidden=64 if large else 30,
        bins=min(16, max(1, 128 // graded)) if large else min(8, max(1, 64 // graded)),
        polish=200 if large else 100,
    )
    assert ecbo.hidden and split.folds
    priors = next(some for most, some in PRIORS.items() if rows < most) if ecbo.polish else (0.2,)
    # Each of many inputs should start, and stay, smaller.
    breadth = max(1, len(features) / NARROW) if ecbo.polish else 1
    weights = ecbo.hidden * count_units(features, ecbo)
    # In many dimensions collisions achieve little, and the polish does the work.
    steps = min(max(SEARCHED_WEIGHTS // weights, 10), 50) if ecbo.polish else 50
    decay = ecbo.decay or tuple(float(f"{breadth * prior / rows:.2g}") for prior in priors)
    cells = ecbo.bodies * ecbo.hidden * min(rows, ecbo.rows) * (split.folds if ecbo.polish else 1)
    stack = min(max(1, STACK_CELLS // cells), math.ceil(repeats / 4))
    ecbo = ecbo.filled(
        iterations=steps, stack_size=stack, bounds=(round(1 / breadth, 3), 1.0)
    ).model_copy(update={"decay": decay})
    return config.model_copy(update={"repeats": repeats, "split": split, "ecbo": ecbo})
