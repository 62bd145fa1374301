"""Runs that differ only by seed, as groups."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.evaluation.scoreboard import model_scores, repeat_scores
from psodbn_cli.report.listing import ListedRun
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import CorrectedTest, PairingKey

NOT_SETTINGS = {"seed", *(f"dataset.{key}" for key in PATH_KEYS)}
_DATA_SECTIONS = ("dataset.", "simulator.")

T = TypeVar("T")


@dataclass(eq=False)
class ComparedRun:
    """A run in a comparison."""

    listed: ListedRun
    record: Record

    @property
    def data(self) -> str | None:
        """The fingerprint of the user's data; None for built-in or simulated data."""
        builtin = self.record.config["dataset"].get("builtin")
        return None if builtin else self.record.manifest.data.fingerprint

    @cached_property
    def scored_rows(self) -> str:
        return self.record.scored_fingerprint()

    @property
    def validation(self) -> float:
        value = (self.record.result.get("validation") or {}).get(self.record.result["metric"])
        return np.nan if value is None else value

    def is_sibling(self, other: "ComparedRun") -> bool:
        """Return whether the runs differ only by seed, and by defaults that follow from it."""
        ours, theirs = self.listed.settings, other.listed.settings
        keys = (
            (ours | theirs).keys() - NOT_SETTINGS - (self.listed.defaulted & other.listed.defaulted)
        )
        return self.data == other.data and all(ours.get(key) == theirs.get(key) for key in keys)


@dataclass(eq=False)
class Group:
    """Runs that differ only by seed."""

    runs: list[ComparedRun] = field(default_factory=list)  # finished, one for each seed
    unfinished: list[ComparedRun] = field(default_factory=list)
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those in which the groups differ
    test: CorrectedTest | None = None  # against the leader of its ranking

    def __post_init__(self) -> None:
        """Judge all runs by one score: a seed whose test rows hold a single class has no AUC."""
        results = [run.record.result for run in self.runs]
        for metric in (result["metric"] for result in results):
            if all(model_scores(result).get(metric) is not None for result in results):
                for run, result in zip(self.runs, results, strict=True):
                    run.record = replace(run.record, result=result | {"metric": metric})
                return

    @property
    def first(self) -> ComparedRun:
        return [*self.runs, *self.unfinished][0]

    @property
    def record(self) -> Record:
        return self.first.record

    @property
    def metric(self) -> str:
        return str(self.record.result["metric"])

    @property
    def split(self) -> str:
        """The rows that `scores` are of: `test`, or `validation` for runs without test rows."""
        return self.record.split

    @property
    def validation(self) -> float:
        return float(np.mean([run.validation for run in self.runs]))

    @cached_property
    def scores(self) -> dict[PairingKey, float]:
        """The score of each run, or of each of its repeats."""
        return {
            PairingKey(run.scored_rows, run.record.config["seed"], repeat): value
            for run in self.runs
            for repeat, value in enumerate(repeat_scores(run.record.result)["model"].tolist())
        }

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.scores.values()))

    @cached_property
    def best_fitness(self) -> pd.DataFrame:
        """The best fitness so far, with a row per iteration and a column per search."""
        curves = [run.record.history("best_fitness") for run in self.runs]
        return pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill()

    @cached_property
    def source(self) -> tuple[object, ...]:
        """A value that is equal for groups that used the same data."""
        run = self.first
        settings = {k: v for k, v in run.listed.settings.items() if k.startswith(_DATA_SECTIONS)}
        return (run.data,) if run.data else (None, repr(settings))

    def shares_task(self, other: "Group") -> bool:
        """Return whether the scores can be compared: same data, or same rows and targets."""
        rows = {run.scored_rows for run in self.runs} & {run.scored_rows for run in other.runs}
        alike = (self.metric, self.split) == (other.metric, other.split)
        return alike and (self.source == other.source or bool(rows))


def alike_in_fitness(groups: Iterable[Group]) -> list[Group]:
    """Return the groups that had a search, and whose fitness is of the first such one's kind."""
    searched = [group for group in groups if group.best_fitness.notna().any(axis=None)]
    return [g for g in searched if g.record.fitness_label == searched[0].record.fitness_label]


def partitioned(items: Iterable[T], alike: Callable[[T, T], bool]) -> list[list[T]]:
    """Return the items in lists. Each joins the first list whose first item it is like."""
    parts: list[list[T]] = []
    for item in items:
        if (part := next((part for part in parts if alike(part[0], item)), None)) is None:
            parts.append(part := [])
        part.append(item)
    return parts


def grouped(runs: list[ListedRun]) -> tuple[list[Group], list[str]]:
    """Return the groups, and a sentence for each run that is in none."""
    left_out = [f"{run.path} is left out. {run.problem}" for run in runs if not run.settings]
    readable = (ComparedRun(run, Record.read(run.path, run.result)) for run in runs if run.settings)
    groups = []
    for siblings in partitioned(readable, ComparedRun.is_sibling):
        by_seed: dict[int, ComparedRun] = {}
        for run in (run for run in siblings if run.listed.result):
            if (first := by_seed.setdefault(run.listed.settings["seed"], run)) is not run:
                left_out.append(
                    f"{run.listed.path} is left out: it repeats {first.listed.path}, seed and all."
                )
        groups.append(Group([*by_seed.values()], [r for r in siblings if not r.listed.result]))
    return groups, left_out
