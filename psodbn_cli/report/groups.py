"""Runs that differ only by seed, as groups."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from psodbn_cli.config.settings import PATH_KEYS, flatten
from psodbn_cli.evaluation.scoreboard import model_scores, repeat_scores
from psodbn_cli.report.listing import ListedRun, differing_keys
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import CorrectedTest, PairingKey

_NOT_SETTINGS = {"seed", *(f"dataset.{key}" for key in PATH_KEYS)}

T = TypeVar("T")


@dataclass(eq=False)
class Group:
    """Runs that differ only by seed."""

    runs: list[Record]  # finished, one for each seed
    unfinished: list[Record] = field(default_factory=list)
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those in which the groups differ
    test: CorrectedTest | None = None  # against the leader of its ranking

    def __post_init__(self) -> None:
        """Judge all runs by one score: a seed whose test rows hold a single class has no AUC."""
        for metric in [run.result["metric"] for run in self.runs]:
            if all(model_scores(run.result).get(metric) is not None for run in self.runs):
                self.runs = [replace(r, result=r.result | {"metric": metric}) for r in self.runs]
                return

    @property
    def record(self) -> Record:
        """The first run."""
        return [*self.runs, *self.unfinished][0]

    @property
    def metric(self) -> str:
        return str(self.record.result["metric"])

    @property
    def split(self) -> str:
        return self.record.split

    @property
    def validation(self) -> float:
        return float(np.mean([run.validation for run in self.runs]))

    @cached_property
    def scores(self) -> dict[PairingKey, float]:
        """The headline score of each run, or of each of its repeats."""
        return {
            PairingKey(run.scored_fingerprint, run.config["seed"], repeat): value
            for run in self.runs
            for repeat, value in enumerate(repeat_scores(run.result)["model"].tolist())
        }

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.scores.values()))

    @cached_property
    def best_fitness(self) -> pd.DataFrame:
        """The best fitness so far, with a row per iteration and a column per search."""
        curves = [run.history("best_fitness") for run in self.runs]
        return pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill()

    @cached_property
    def source(self) -> str:
        """A text that is equal for groups that used the same data."""
        return _source(self.record)

    def shares_task(self, other: "Group") -> bool:
        """Return whether the scores can be compared: same data, or same rows and targets."""
        ours, theirs = ({run.scored_fingerprint for run in g.runs} for g in (self, other))
        alike = (self.metric, self.split) == (other.metric, other.split)
        return alike and (self.source == other.source or bool(ours & theirs))


def grouped(runs: list[ListedRun]) -> tuple[list[Group], list[str]]:
    """Return the groups, and a sentence for each run that is in none."""
    left_out = [f"{run.path} is left out. {run.problem}" for run in runs if not run.settings]
    readable = (Record.read(run.path, run.result) for run in runs if run.settings)
    groups = []
    for siblings in partitioned(readable, _differ_only_by_seed):
        by_seed: dict[int, Record] = {}
        for run in (run for run in siblings if run.result):
            if (first := by_seed.setdefault(run.config["seed"], run)) is not run:
                left_out.append(f"{run.path} is left out: it repeats {first.path}, seed and all.")
        groups.append(Group([*by_seed.values()], [run for run in siblings if not run.result]))
    return groups, left_out


def distinguishing_keys(runs: Sequence[Record]) -> list[str]:
    """Return the settings in which the runs differ, but for seeds, paths and defaults."""
    defaulted = set.intersection(*(set(run.manifest.defaulted) for run in runs))
    keys = differing_keys([flatten(run.config) for run in runs])
    return [key for key in keys if key not in _NOT_SETTINGS | defaulted]


def alike_in_fitness(groups: Iterable[Group]) -> list[Group]:
    """Return the groups that had a search, and whose fitness is of the first such one's kind."""
    searched = [group for group in groups if group.best_fitness.notna().any(axis=None)]
    kinds = [replace(group.record, given_labels={}).fitness_label for group in searched]
    return [group for group, kind in zip(searched, kinds, strict=True) if kind == kinds[0]]


def partitioned(items: Iterable[T], alike: Callable[[T, T], bool]) -> list[list[T]]:
    """Return the items in lists. Each joins the first list whose first item it is like."""
    parts: list[list[T]] = []
    for item in items:
        if (part := next((part for part in parts if alike(part[0], item)), None)) is None:
            parts.append(part := [])
        part.append(item)
    return parts


def _differ_only_by_seed(one: Record, other: Record) -> bool:
    """Return whether nothing else differs than the seed and the defaults that follow from it."""
    ours, theirs = flatten(one.config), flatten(other.config)
    free = _NOT_SETTINGS | (set(one.manifest.defaulted) & set(other.manifest.defaulted))
    same = all(ours.get(key) == theirs.get(key) for key in (ours | theirs).keys() - free)
    return same and (one.is_builtin or _source(one) == _source(other))


def _source(run: Record) -> str:
    """Return the data's fingerprint or, for built-in data that a seed may draw, its settings."""
    settings = run.config["dataset"], run.config.get("simulator")
    return repr(settings) if run.is_builtin else run.manifest.data.fingerprint
