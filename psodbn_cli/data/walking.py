"""What splitting in time adds: walk-forward windows, and a gap of the forecast's horizon."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from psodbn_cli.config.dataset import SplitConfig
from psodbn_cli.errors import InputError

if TYPE_CHECKING:
    from psodbn_cli.data.dataset import Dataset


def refuse_shuffling(dataset: Dataset, config: SplitConfig) -> None:
    """For a random split: the settings that mean nothing, or leak, without an order in time."""
    if dataset.series:
        raise InputError(
            "split.method: random would train a forecast on its own future. Leave the key out."
        )
    if config.windows > 1 or config.train_rows:
        key = "train_rows" if config.train_rows else "windows"
        raise InputError(
            f"split.{key} needs rows in time order. Set dataset.time, or split.method: "
            "chronological to take the file's order."
        )


def share_to_test(rows: int, config: SplitConfig) -> float:
    if config.test_rows is None:
        return config.test
    if (wanted := config.test_rows * config.windows) >= rows:
        raise InputError(
            f"Testing on {wanted:,} of {rows:,} rows leaves none to train on. "
            "Lower split.test_rows or split.windows."
        )
    return wanted / rows


def walk_forward(
    dev: np.ndarray, test: np.ndarray, units: np.ndarray, config: SplitConfig, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows of one window, 0 being the latest; earlier windows join training.

    `units` numbers the test rows' times or groups, which stay whole.
    """
    count = int(units.max()) + 1
    if count < config.windows:
        raise InputError(
            f"split.windows: {count} test time(s) cannot fill {config.windows} windows. "
            "Lower it, or raise split.test."
        )
    back = (count - 1 - units) * config.windows // count
    return np.union1d(dev, test[back > window]), test[back == window]


def known_by(dataset: Dataset, train: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The training rows whose targets are known when the first of `later` is forecast."""
    if dataset.series is None:
        return train
    known = train[train + dataset.series.windows.horizon <= later[0]]
    if len(known) < 2:
        raise InputError(
            "The series is too short for this horizon: no rows are left to train on. "
            "Lower dataset.horizon, split.test or split.validation."
        )
    return known
