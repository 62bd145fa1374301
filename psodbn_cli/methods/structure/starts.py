"""Hyperparameters from which the swarm starts, each set of which suits some kind of table."""

from typing import Any

from psodbn_cli.methods.structure.space import Space

_KEYS = (
    *("depth", "width1", "width2", "activation", "bins", "attention", "pretrain_epochs"),
    *("learning_rate", "weight_decay", "dropout", "lasso", "loss", "linear_path"),
)
_MOST = 10_000  # as many as the range allows
_VALUES = (
    # All-round: a few bins and a little of every regulariser.
    (2, 64, 64, "relu", 8, False, _MOST, 0.005, 0.1, 0.05, 1.5e-4, "huber", False),
    # Fine detail in a few columns, such as places or codes.
    (2, 64, 128, "relu", _MOST, True, 2, 0.01, 0.1, 0.15, 1.5e-4, "huber", False),
    # A smooth law, measured with little noise.
    (2, 48, 48, "silu", 1, False, 0, 0.012, 0.1, 0.0, 2e-4, "mse", False),
    # Noisy and nearly linear.
    (2, 48, 48, "silu", 1, False, _MOST, 0.002, 1.0, 0.05, 2e-4, "mse", True),
    # Steps and interactions, with little noise.
    (2, 48, 48, "silu", 24, True, 0, 0.013, 0.06, 0.0, 3e-5, "huber", False),
    # Noisy, with some structure.
    (2, 48, 48, "relu", 3, False, 1, 0.003, 1.0, 0.15, 4e-4, "mse", True),
    # Many bins, lightly regularised.
    (2, 64, 96, "relu", _MOST, True, 0, 0.008, 0.1, 0.05, 2e-5, "huber", False),
    # Few columns matter.
    (3, 48, 48, "silu", 1, False, 0, 0.012, 0.1, 0.0, 1.2e-3, "mse", True),
)

_SHARED = {"projection": "none", "label_smoothing": 0.02}
STARTS = [_SHARED | dict(zip(_KEYS, values, strict=True)) for values in _VALUES]

# Each changes the start for a smooth law, and is of use only where its first setting is allowed.
_SPECIAL: tuple[dict[str, Any], ...] = (
    # Nearly collinear columns.
    {"projection": "whitened", "activation": "relu"},
    # A few useful columns among many.
    {"projection": "selected", "activation": "relu", "dropout": 0.15, "lasso": 0.002},
    # Much noise, in many weak columns.
    {"lasso": 0.008, "activation": "relu", "dropout": 0.15},
)


def starting_points(space: Space, particles: int) -> list[dict[str, Any]]:
    """Return general starts for two thirds of the particles, then the special ones that fit."""
    special = [STARTS[2] | start for start in _SPECIAL if space.allows(*next(iter(start.items())))]
    starts = (STARTS[: particles * 2 // 3] + special)[:particles]
    if "self_training" not in space.searched:
        return starts
    return [start | {"self_training": n % 2 == 0} for n, start in enumerate(starts)]
