"""Runs that differ only by seed, as groups."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.evaluation.scoreboard import repeat_scores, sign
from psodbn_cli.report.listing import ListedRun
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import CorrectedTest, PairingKey

NOT_SETTINGS = {"seed", *(f"dataset.{key}" for key in PATH_KEYS)}
_DATA_SECTIONS = ("dataset.", "simulator.")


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

    def differences(self, other: "ComparedRun") -> list[str]:
        ours, theirs = self.listed.settings, other.listed.settings
        return [k for k in ours | theirs if k not in NOT_SETTINGS and ours.get(k) != theirs.get(k)]

    def is_sibling(self, other: "ComparedRun") -> bool:
        """Return whether the runs differ only by seed, and by defaults that follow from it."""
        free = self.listed.defaulted & other.listed.defaulted
        return self.data == other.data and set(self.differences(other)) <= free


@dataclass(eq=False)
class Group:
    """Runs that differ only by seed."""

    runs: list[ComparedRun] = field(default_factory=list)  # finished, one for each seed
    unfinished: list[ComparedRun] = field(default_factory=list)
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those in which the groups differ
    test: CorrectedTest | None = None  # against the leader of its ranking

    @property
    def first(self) -> ComparedRun:
        return [*self.runs, *self.unfinished][0]

    @property
    def metric(self) -> str:
        return str(self.runs[0].record.result["metric"])

    @property
    def split(self) -> str:
        """The rows that `scores` are of: `test`, or `validation` for runs without test rows."""
        return self.runs[0].record.split

    @property
    def sign(self) -> int:
        """The factor that makes the best score the lowest."""
        return -sign(self.metric)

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


def grouped(runs: list[ListedRun]) -> tuple[list[Group], list[str]]:
    """Return the groups, and a sentence for each run that is in none."""
    groups: list[Group] = []
    left_out = []
    for listed in runs:
        if not listed.settings:
            left_out.append(f"{listed.path} is left out. {listed.problem}")
            continue
        run = ComparedRun(listed, Record.read(listed.path, listed.result))
        if (group := next((g for g in groups if g.first.is_sibling(run)), None)) is None:
            groups.append(group := Group())
        seed = listed.settings["seed"]
        earlier = next((r for r in group.runs if r.listed.settings["seed"] == seed), None)
        if earlier and listed.result:
            left_out.append(
                f"{listed.path} is left out: it repeats {earlier.listed.path}, seed and all."
            )
        else:
            (group.runs if listed.result else group.unfinished).append(run)
    return groups, left_out
