"""Dividing rows into two sides or into folds, keeping groups, classes and time order."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from psodbn_cli.errors import InputError

Sides = tuple[np.ndarray, np.ndarray]  # ascending indices of the kept and of the held-out rows


@dataclass(frozen=True, eq=False)
class Splitter:
    """All that a division depends on. Each array has an entry per row."""

    groups: np.ndarray  # rows with the same number stay on one side
    steps: np.ndarray  # the row's place in its table, which is oldest first if it has a time
    classes: np.ndarray | None  # to stratify by
    periods: np.ndarray | None  # of a chronological division: rows with the same value stay whole
    # Of a forecast: the ranks of the times at which it is made, and at which its target is known.
    origins: np.ndarray | None = None
    due: np.ndarray | None = None

    @property
    def chronological(self) -> bool:
        return self.periods is not None

    def subset(self, rows: np.ndarray) -> Self:
        """Return the splitter of these rows alone."""
        arrays = {name: value for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    def hold_out(self, rows: np.ndarray, share: float, rng: np.random.Generator) -> Sides:
        """Hold out a share of the rows: the latest, or a random draw."""
        units, sizes = self.units(rows)
        wanted = math.ceil(round(share * len(rows), 6))
        if self.chronological:
            held = np.arange(len(sizes)) >= _cut(sizes, len(rows) - wanted)
        else:
            held = _draw(sizes, self._strata(rows, units), wanted, rng)
        return rows[~held[units]], rows[held[units]]

    def folds(
        self, rows: np.ndarray, count: int, share: float, rng: np.random.Generator
    ) -> list[Sides]:
        """Return cross-validation folds, or for a count of 1 one hold-out of `share`.

        Chronological folds walk forward through the later half, each training on all that is
        earlier. There are fewer folds than asked for if there are too few groups.
        """
        if count == 1:
            sides = [self.hold_out(rows, share, rng)]
        elif self.chronological:
            units, sizes = self.units(rows)
            cuts = {_cut(sizes, len(rows) * (1 + fold / count) / 2) for fold in range(count)}
            sides = [
                (rows[units < start], rows[(units >= start) & (units < stop)])
                for start, stop in pairwise([*sorted(cuts), len(sizes)])
            ]
        else:
            # Dealing like cards, class by class and large groups first, balances both.
            units, sizes = self.units(rows)
            count = min(count, len(sizes))
            order = np.lexsort((rng.permutation(len(sizes)), -sizes, self._strata(rows, units)))
            fold_of = (np.argsort(order) % count)[units]
            sides = [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(count)]
        return [(self.known_by(train, validation), validation) for train, validation in sides]

    def known_by(self, train: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return the training rows whose targets are known when `later` begins to be forecast."""
        if self.origins is None or self.due is None or not len(later):
            return train
        known = train[self.due[train] <= self.origins[later].min()]
        if len(known) < 2:
            raise InputError(
                "The series is too short for this horizon: no rows are left to train on. "
                "Lower dataset.horizon, split.test or split.validation."
            )
        return known

    def apart_from(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Return those of `rows` that share no group with the `held` rows."""
        return rows[~np.isin(self.groups[rows], self.groups[held], kind="table")]

    def units(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's unit, which is never divided, and the units' sizes.

        The units of a chronological division are numbered from the earliest.
        """
        keys = (self.groups if self.periods is None else self.periods)[rows]
        _, units, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            what = "date or group" if self.chronological else "group"
            raise InputError(
                f"Training, validation and test rows each need a {what} of their own, and there "
                "are too few. Check dataset.group, dataset.time and split.test, or set "
                "split.method."
            )
        if self.chronological:
            order = np.argsort(np.bincount(units, weights=self.steps[rows]) / sizes, kind="stable")
            return np.argsort(order)[units], sizes[order]
        return units, sizes

    def _strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Return each unit's class, the rarest if it has several; all the same in regression."""
        strata = np.zeros(units.max() + 1, dtype=np.intp)
        if self.classes is not None:
            classes = self.classes[rows].astype(np.intp)
            rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
            np.maximum.at(strata, units, rarity[classes])
        return strata


def _cut(sizes: np.ndarray, rows: float) -> int:
    """Return how many leading units come nearest to `rows` rows, leaving some on both sides."""
    return int(np.abs(np.cumsum(sizes)[:-1] - rows).argmin()) + 1


def _draw(
    sizes: np.ndarray, strata: np.ndarray, wanted: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of random units with about `wanted` rows, drawn from each stratum."""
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
