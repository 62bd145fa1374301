"""Test rows and validation folds. Only a classification split looks at the targets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from psodbn_cli.config.dataset import SplitConfig
from psodbn_cli.data.limits import MIN_ROWS
from psodbn_cli.data.walking import known_by, refuse_shuffling, share_to_test, walk_forward
from psodbn_cli.errors import InputError

if TYPE_CHECKING:
    from psodbn_cli.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Split:
    """Ascending indices into a Dataset."""

    dev: np.ndarray  # labelled rows for training and validation
    test: np.ndarray
    unlabelled: np.ndarray  # rows without a target that pretraining may use
    description: str


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    validation: np.ndarray


def is_chronological(dataset: Dataset, config: SplitConfig) -> bool:
    return config.method == "chronological" or (
        config.method == "auto" and (dataset.times is not None or dataset.series is not None)
    )


def has_fixed_test(dataset: Dataset, config: SplitConfig) -> bool:
    """Whether every seed gives the same test rows."""
    return dataset.given_test is not None or is_chronological(dataset, config)


def split_dataset(
    dataset: Dataset, config: SplitConfig, rng: np.random.Generator, window: int = 0
) -> Split:
    """Set the test rows aside: those of one walk-forward window, counting back from the latest."""
    if not is_chronological(dataset, config):
        refuse_shuffling(dataset, config)
    labelled, given = dataset.labelled, dataset.given_test
    rows = np.flatnonzero(labelled if given is None else labelled & ~given)
    if len(rows) < MIN_ROWS:
        raise InputError(f"Only {len(rows)} row(s) have a target; at least {MIN_ROWS} are needed.")
    if given is None:
        dev, test = _hold_out(dataset, rows, config, share_to_test(len(rows), config), rng)
        description = _describe(dataset, config, test)
    else:
        dev, test = rows, np.flatnonzero(labelled & given)
        description = "the given test rows"
    if config.windows > 1:
        description += f", walking forward in {config.windows} windows"
        dev, test = walk_forward(dev, test, _units(dataset, test, config)[0], config, window)
    dev = known_by(dataset, dev, test)[-(config.train_rows or len(dev)) :]
    if len(dev) < MIN_ROWS // 2:
        raise InputError(f"Only {len(dev)} row(s) are left to train on. Lower split.test.")
    y = dataset.series.actual if dataset.series else dataset.y
    for name, values in zip(dataset.schema.targets, y[dev].T, strict=True):
        if values.min() == values.max():
            raise InputError(
                f"The target {name!r} has one value in all training rows ({description}), "
                "so there is nothing to learn. Check dataset.target and split.method."
            )

    usable = ~labelled if given is None else ~labelled & ~given
    usable &= dataset.apart_from(test)
    if is_chronological(dataset, config):
        order = np.arange(len(labelled)) if dataset.times is None else dataset.times
        if given is None or dataset.times is not None:
            usable &= order < order[test[0]]
        if config.train_rows:
            usable[: dev[0]] = False
    return Split(dev, test, np.flatnonzero(usable), description)


def make_folds(
    dataset: Dataset, rows: np.ndarray, config: SplitConfig, folds: int, rng: np.random.Generator
) -> list[Fold]:
    """Cross-validation folds over `rows`, or for `folds=1` one hold-out of `config.validation`.

    Chronological folds walk forward through the later half, each training on all that is earlier.
    There are fewer folds than asked for if there are too few groups.
    """
    rows = np.sort(rows)
    if folds == 1:
        return [_fold(dataset, *_hold_out(dataset, rows, config, config.validation, rng))]
    units, sizes = _units(dataset, rows, config)
    if is_chronological(dataset, config):
        cuts = {_cut(sizes, len(rows) * (1 + fold / folds) / 2) for fold in range(folds)}
        return [
            _fold(dataset, rows[units < start], rows[(units >= start) & (units < stop)])
            for start, stop in pairwise([*sorted(cuts), len(sizes)])
        ]
    # Dealing like cards, class by class and large groups first, balances classes and sizes.
    folds = min(folds, len(sizes))
    order = np.lexsort((rng.permutation(len(sizes)), -sizes, _strata(dataset, rows, units)))
    fold_of = (np.argsort(order) % folds)[units]
    return [Fold(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(folds)]


def _fold(dataset: Dataset, train: np.ndarray, validation: np.ndarray) -> Fold:
    return Fold(known_by(dataset, train, validation), validation)


def _units(
    dataset: Dataset, rows: np.ndarray, config: SplitConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit, which is never divided, and the units' sizes; by date if that counts."""
    chronological = is_chronological(dataset, config)
    keys, what = dataset.groups[rows], "group"
    if chronological and dataset.config.group is None:
        keys, what = rows if dataset.times is None else dataset.times[rows], "date"
    _, units, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(
            f"Training, validation and test rows each need a {what} of their own, and there are "
            "too few. Check dataset.group, dataset.time and split.test, or set split.method."
        )
    if chronological:
        order = np.argsort(np.bincount(units, weights=rows) / sizes, kind="stable")
        return np.argsort(order)[units], sizes[order]
    return units, sizes


def _strata(dataset: Dataset, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's class, the rarest if it has several; all the same in regression."""
    strata = np.zeros(units.max() + 1, dtype=np.intp)
    if dataset.schema.classes:
        classes = dataset.y[rows, 0].astype(np.intp)
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        np.maximum.at(strata, units, rarity[classes])
    return strata


def _cut(sizes: np.ndarray, rows: float) -> int:
    """How many leading units come nearest to `rows` rows, leaving some on both sides."""
    return int(np.abs(np.cumsum(sizes)[:-1] - rows).argmin()) + 1


def _hold_out(
    dataset: Dataset, rows: np.ndarray, config: SplitConfig, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are kept and the `share` that is held out."""
    units, sizes = _units(dataset, rows, config)
    wanted = math.ceil(round(share * len(rows), 6))
    if is_chronological(dataset, config):
        held = np.arange(len(sizes)) >= _cut(sizes, len(rows) - wanted)
    else:
        held = _draw(sizes, _strata(dataset, rows, units), wanted, rng)
    return rows[~held[units]], rows[held[units]]


def _draw(
    sizes: np.ndarray, strata: np.ndarray, wanted: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of random units with about `wanted` rows, in proportion from every stratum."""
    held = np.zeros(len(sizes), dtype=bool)
    order = rng.permutation(len(sizes))
    total, seen, taken = int(sizes.sum()), 0, 0
    # Rare classes go first, so that the commonest makes up for their rounding.
    for stratum in np.flatnonzero(np.bincount(strata))[::-1]:
        members = order[strata[order] == stratum]
        seen += int(sizes[members].sum())
        quota = round(wanted * seen / total)
        members = members[:-1]  # one stays, so that every class is trained on
        while len(members := members[sizes[members] < 2 * (quota - taken)]):
            count = max(1, int(np.searchsorted(np.cumsum(sizes[members]), quota - taken, "right")))
            held[members[:count]] = True
            taken += int(sizes[members[:count]].sum())
            members = members[count:]
    if not taken:
        held[order[sizes[order].argmin()]] = True
    return held


def _describe(dataset: Dataset, config: SplitConfig, test: np.ndarray) -> str:
    group = dataset.config.group
    if not is_chronological(dataset, config):
        stratified = ", stratified by class" if dataset.schema.classes else ""
        return f"random{stratified}" + (f", grouped by {group}" if group else "")
    if group:
        return f"chronological, testing on the latest groups of {group}"
    if dataset.times is None:
        return "chronological, testing on the file's last rows"
    start = dataset.times[test[0]]
    shown = np.datetime_as_string(start, "auto") if start.dtype.kind == "M" else f"{start:.15g}"
    return f"chronological, testing from {shown}"
