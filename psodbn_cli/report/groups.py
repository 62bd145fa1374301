"""Runs that differ only by seed, as groups."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.metrics import HIGHER_IS_BETTER
from psodbn_cli.report.intervals import repeat_scores
from psodbn_cli.report.listing import ListedRun
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import Test, Trial

NOT_SETTINGS = {"seed", *(f"dataset.{key}" for key in PATH_KEYS)}
_DATA_SECTIONS = ("dataset.", "simulator.")


@dataclass(eq=False)
class Run:
    listed: ListedRun
    record: Record

    @property
    def data(self) -> str | None:
        """None for data that the settings and the seed bring forth."""
        given = self.record.config["dataset"].get("path")
        return self.record.manifest.data.fingerprint if given else None

    @cached_property
    def test_rows(self) -> str:
        return self.record.test_fingerprint()

    @property
    def validation(self) -> float:
        value = (self.record.result.get("validation") or {}).get(self.record.result["metric"])
        return np.nan if value is None else value

    def differences(self, other: "Run") -> list[str]:
        ours, theirs = self.listed.settings, other.listed.settings
        return [k for k in ours | theirs if k not in NOT_SETTINGS and ours.get(k) != theirs.get(k)]

    def is_sibling(self, other: "Run") -> bool:
        """A default may follow from the number of training rows, and so from the seed."""
        free = self.listed.defaulted & other.listed.defaulted
        return self.data == other.data and set(self.differences(other)) <= free


@dataclass(eq=False)
class Group:
    """Runs that differ only by seed."""

    runs: list[Run] = field(default_factory=list)  # finished, one for each seed
    unfinished: list[Run] = field(default_factory=list)
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those in which the groups differ
    test: Test | None = None  # against the leader of its contest

    @property
    def first(self) -> Run:
        return [*self.runs, *self.unfinished][0]

    @property
    def metric(self) -> str:
        return str(self.runs[0].record.result["metric"])

    @property
    def sign(self) -> int:
        """Times a score, this is lowest for the best."""
        return -1 if self.metric in HIGHER_IS_BETTER else 1

    @property
    def validation(self) -> float:
        return float(np.mean([run.validation for run in self.runs]))

    @cached_property
    def scores(self) -> dict[Trial, float]:
        """The test score of each run, or of each of its repeats."""
        return {
            Trial(run.test_rows, run.record.config["seed"], repeat): value
            for run in self.runs
            for repeat, value in enumerate(repeat_scores(run.record)["model"].tolist())
        }

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.scores.values()))

    @cached_property
    def source(self) -> tuple[object, ...]:
        """Equal for groups that used the same data."""
        run = self.first
        recipe = {k: v for k, v in run.listed.settings.items() if k.startswith(_DATA_SECTIONS)}
        return (run.data,) if run.data else (None, repr(recipe))

    def shares_task(self, other: "Group") -> bool:
        """Other inputs for the same test rows are still the same task."""
        rows = {run.test_rows for run in self.runs} & {run.test_rows for run in other.runs}
        return self.metric == other.metric and (self.source == other.source or bool(rows))


def grouped(runs: list[ListedRun]) -> tuple[list[Group], list[str]]:
    """The groups, and a sentence for each run that is in none."""
    groups: list[Group] = []
    left_out = []
    for listed in runs:
        if not listed.settings:
            left_out.append(f"{listed.path} is left out. {listed.problem}")
            continue
        run = Run(listed, Record.read(listed.path, listed.result))
        if (group := next((own for own in groups if own.first.is_sibling(run)), None)) is None:
            groups.append(group := Group())
        seed = listed.settings["seed"]
        twin = next((own for own in group.runs if own.listed.settings["seed"] == seed), None)
        if twin and listed.result:
            left_out.append(
                f"{listed.path} is left out: it repeats {twin.listed.path}, seed and all."
            )
        else:
            (group.runs if listed.result else group.unfinished).append(run)
    return groups, left_out
