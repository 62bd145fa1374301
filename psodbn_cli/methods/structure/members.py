"""The final round's candidates that are no nets: kernels, trees and ridge regression.

Candidates of one kind make much the same errors. So they are first compared in a short trial, and
only the best is fitted in full, with a second if the two do clearly better together.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from psodbn_cli.compute.tasks import Arrays, Routine, task_key
from psodbn_cli.data.features import sample
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.members.table import MemberTask, candidates, fitted_member, table_shape
from psodbn_cli.methods.selection import Component, Error, validation_error
from psodbn_cli.methods.training_data import Fold, TrainingData

EFFORTS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01)  # that a budget chooses from
TRIAL_EFFORT = 0.1
TRIAL_ROWS = 400, 2000  # the validation rows that a trial wants, and the most in a fold
PARTNER_GAIN = 0.04  # of the validation loss, which is 2% of an RMSE


class Members:
    """The candidates of these kinds. `dbn` is the net on whose top layer a kernel is tried.

    `folds` is the finalists' list, from which a budget may yet remove some.
    """

    def __init__(
        self, data: TrainingData, folds: list[Fold], kinds: set[str], dbn: Hyperparameters
    ) -> None:
        self.data, self.folds, self.effort = data, folds, 1.0
        # It is pretrained on all rows, so it gets none of the additions: some read the targets.
        plain = replace(
            dbn,
            encoding="standard",
            projection="none",
            attention=False,
            linear_path=False,
            self_training=False,
        ).canonical()
        self.dbn = NetSpec(plain, data.all_rows(), data.seed("top layer"))
        self.shape = table_shape(data, len(folds))
        self.candidates = candidates(
            self.shape, kinds, data.semi_supervised and self.shape.classes, data.has_steps
        )
        groups: dict[tuple[str, bool], list[str]] = {}
        for name, candidate in self.candidates.items():
            groups.setdefault((candidate.kind, candidate.self_trains), []).append(name)
        self.groups = list(groups.values())  # of rivals for one place

    def seconds(self) -> float:
        """Return the expected time on one core, of the trials and of a full fit in each group."""
        full = self._seconds(self.folds, self.effort)
        trial = self._seconds(self._trial_folds(), TRIAL_EFFORT * self.effort)
        return sum(map(trial.__getitem__, self._rivals())) + sum(
            full[group[0]] for group in self.groups
        )

    def fit_within(self, seconds: float) -> None:
        """Lower the effort until the members fit the time."""
        for effort in EFFORTS:
            self.effort = effort
            if self.seconds() <= seconds:
                break

    def choose(self, measure: str, progress_per_second: float) -> Routine[list[str]]:
        """Run the trials, and return the names of the candidates that are worth a full fit."""
        folds, effort = self._trial_folds(), TRIAL_EFFORT * self.effort
        done = yield from self._run(self._rivals(), folds, effort, False, progress_per_second)
        rows = np.concatenate([fold.validation for fold in folds])
        error, chosen = validation_error(self.data, rows, measure), []
        for group in self.groups:
            tried = {name: done[name]["out_of_fold"][rows] for name in group if name in done}
            sound = {name: outputs for name, outputs in tried.items() if np.isfinite(outputs).all()}
            chosen += _best_and_partner(sound, error) if sound else group[:1]
        return chosen

    def fit(
        self, names: list[str], progress_per_second: float
    ) -> Routine[dict[str, Component | None]]:
        """Return each of these candidates by name, or None for one whose fit failed."""
        shared = progress_per_second * len(self.groups) / max(1, len(names))
        done = yield from self._run(names, self.folds, self.effort, True, shared)
        rows = np.concatenate([fold.validation for fold in self.folds])
        fitted: dict[str, Component | None] = dict.fromkeys(names)
        for name, arrays in done.items():
            candidate, outputs = self.candidates[name], arrays["out_of_fold"]
            if np.isfinite(outputs[rows]).all():
                supervised = not (candidate.reads_dbn or candidate.self_trains)
                fitted[name] = Component(candidate.kind, fitted_member(arrays), outputs, supervised)
        return fitted

    def _rivals(self) -> list[str]:
        return [name for group in self.groups if group[1:] for name in group]

    def _trial_folds(self) -> list[Fold]:
        """Return the last few folds, as those of a chronological split have the most rows."""
        wanted, most = TRIAL_ROWS
        count = math.ceil(wanted / len(self.folds[-1].validation))
        return [replace(f, validation=sample(f.validation, most)) for f in self.folds[-count:]]

    def _seconds(self, folds: list[Fold], effort: float) -> dict[str, float]:
        shape = self.shape._replace(folds=len(folds))
        return {name: c.seconds(shape, effort) for name, c in self.candidates.items()}

    def _run(
        self, names: list[str], folds: list[Fold], effort: float, keep: bool, progress: float
    ) -> Routine[dict[str, Arrays]]:
        tasks, costs, seconds = {}, {}, self._seconds(folds, effort)
        for name in names:
            dbn = self.dbn if self.candidates[name].reads_dbn else None
            task = MemberTask(name, tuple(folds), effort, dbn, keep)
            tasks[key := task_key(name, task)], costs[key] = task, seconds[name] * progress
        done = yield from self.data.run(tasks, costs)
        return {name: arrays for name, (arrays, _) in zip(names, done.values(), strict=True)}


def _best_and_partner(outputs: Mapping[str, np.ndarray], error: Error) -> list[str]:
    best = min(outputs, key=lambda name: error(outputs[name]))
    mixed = {name: error((outputs[best] + outputs[name]) / 2) for name in outputs}
    partner = min(mixed, key=mixed.__getitem__)
    return [best, partner] if mixed[partner] < (1 - PARTNER_GAIN) * mixed[best] else [best]
