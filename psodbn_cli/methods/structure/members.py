"""The final round's candidates that are no nets: kernels, trees and ridge regression.

Candidates of one kind make much the same errors. So they are first compared in a short trial, and
only one or two that matter there are fitted in full.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from psodbn_cli.compute.tasks import Arrays, Routine, task_key
from psodbn_cli.data.features import sample
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.members.sizes import EXACT_ROWS, FEW_ROWS
from psodbn_cli.methods.members.table import MemberTask, candidates, fitted_member, table_shape
from psodbn_cli.methods.selection import Component, greedy_weights, validation_error
from psodbn_cli.methods.training_data import Fold, TrainingData

EFFORTS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01)  # that a budget chooses from
TRIAL_EFFORT = 0.25
TRIAL_ROWS = 400, 2000  # the validation rows that a trial wants, and the most in a fold
CLOSE = 1.15  # times the best loss; a trial is too rough to rule out the usual best within that
UNLIKE = 0.03  # two are both fitted only if their mean's loss is this far below their mean loss
USEFUL = 0.25  # the weight in the trials' ensemble that earns a full fit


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
        self.kinds, self.groups = kinds, self._rival_groups(_worth_trials(data, kinds))

    def seconds(self) -> float:
        """Return the expected time on one core, of the trials and of a full fit in each group."""
        trials = dict.fromkeys(self._rivals(), TRIAL_EFFORT * self.effort)
        stages = (trials, self._trial_folds()), (self._first_of_each(), self.folds)
        return sum(sum(self._seconds(*stage).values()) for stage in stages)

    def fit_within(self, seconds: float) -> None:
        """Keep two rivals in each group, and lower the effort, until the members fit the time."""
        self.effort = EFFORTS[0]
        if self.seconds() > seconds:
            self.groups = [group[:2] for group in self._rival_groups(self.kinds)]
        for effort in EFFORTS:
            self.effort = effort
            if self.seconds() <= seconds:
                break

    def choose(self, measure: str, progress_per_second: float) -> Routine[dict[str, float]]:
        """Run the trials, and return the effort of each candidate that is to be fitted.

        A group that adds nothing to the trials' ensemble still has its best fitted, more briefly.
        """
        folds, brief = self._trial_folds(), TRIAL_EFFORT * self.effort
        done = yield from self._run(
            dict.fromkeys(self._rivals(), brief), folds, False, progress_per_second
        )
        rows = np.concatenate([fold.validation for fold in folds])
        tried = {name: arrays["out_of_fold"][rows] for name, arrays in done.items()}
        tried = {name: outputs for name, outputs in tried.items() if np.isfinite(outputs).all()}
        error, efforts = validation_error(self.data, rows, measure), dict[str, float]()
        weights = greedy_weights(np.stack([*tried.values()]), error) if tried else ()
        useful = {name for name, weight in zip(tried, weights, strict=True) if weight >= USEFUL}
        for group in self.groups:
            errors, usual = {name: error(tried[name]) for name in group if name in tried}, group[0]
            ranked = sorted(errors, key=errors.__getitem__)
            if not ranked:  # it has no rival, or every trial failed
                efforts[usual] = self.effort
            elif not (names := [name for name in ranked if name in useful]):
                efforts[ranked[0]] = brief
            else:
                if usual != names[0] and errors.get(usual, math.inf) <= CLOSE * errors[ranked[0]]:
                    names.insert(1, usual)
                pair = [tried[name] for name in names[:2]]
                unlike = error(np.mean(pair, 0)) < (1 - UNLIKE) * np.mean([*map(error, pair)])
                kept = [usual] if usual in names[:2] else names[:1]
                efforts |= dict.fromkeys(names[:2] if unlike else kept, self.effort)
        return efforts

    def fit(
        self, efforts: Mapping[str, float], progress_per_second: float
    ) -> Routine[dict[str, Component | None]]:
        """Return each of these candidates by name, or None for one whose fit failed."""
        expected = sum(self._seconds(self._first_of_each(), self.folds).values())
        planned = sum(self._seconds(efforts, self.folds).values()) or 1
        pace = progress_per_second * expected / planned
        done = yield from self._run(efforts, self.folds, True, pace)
        rows = np.concatenate([fold.validation for fold in self.folds])
        fitted: dict[str, Component | None] = dict.fromkeys(efforts)
        for name, arrays in done.items():
            candidate, outputs = self.candidates[name], arrays["out_of_fold"]
            if np.isfinite(outputs[rows]).all():
                supervised = not (candidate.reads_dbn or candidate.self_trains)
                fitted[name] = Component(candidate.kind, fitted_member(arrays), outputs, supervised)
        return fitted

    def _rival_groups(self, kinds: Collection[str]) -> list[list[str]]:
        """Return the candidates in groups of rivals. Only those of these kinds have any."""
        groups: dict[str, list[str]] = {}
        for name, candidate in self.candidates.items():
            alone = candidate.self_trains or candidate.kind not in kinds
            groups.setdefault(f"only {name}" if alone else candidate.kind, []).append(name)
        return list(groups.values())

    def _first_of_each(self) -> dict[str, float]:
        return {group[0]: self.effort for group in self.groups}

    def _rivals(self) -> list[str]:
        return [name for group in self.groups if group[1:] for name in group]

    def _trial_folds(self) -> list[Fold]:
        """Return the last few folds, as those of a chronological split have the most rows."""
        wanted, most = TRIAL_ROWS
        count = math.ceil(wanted / len(self.folds[-1].validation))
        return [replace(f, validation=sample(f.validation, most)) for f in self.folds[-count:]]

    def _seconds(self, efforts: Mapping[str, float], folds: list[Fold]) -> dict[str, float]:
        shape = self.shape._replace(folds=len(folds))
        return {name: self.candidates[name].seconds(shape, efforts[name]) for name in efforts}

    def _run(
        self, efforts: Mapping[str, float], folds: list[Fold], keep: bool, progress: float
    ) -> Routine[dict[str, Arrays]]:
        tasks, costs = {}, {}
        for name, seconds in self._seconds(efforts, folds).items():
            dbn = self.dbn if self.candidates[name].reads_dbn else None
            task = MemberTask(name, tuple(folds), efforts[name], dbn, keep)
            tasks[key := task_key(name, task)], costs[key] = task, seconds * progress
        done = yield from self.data.run(tasks, costs)
        return {name: arrays for name, (arrays, _) in zip(efforts, done.values(), strict=True)}


def _worth_trials(data: TrainingData, kinds: set[str]) -> set[str]:
    """Return the kinds whose candidates a trial can rank. Of the others, all are fitted."""
    if len(data.x) < FEW_ROWS:
        return set()
    # A large table's kernels work on cells, and a trial's cells are smaller.
    return kinds - {"kernel"} if len(data.y) > EXACT_ROWS else kinds
