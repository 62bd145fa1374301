"""Runs grouped by their settings, ranked on validation scores and tested against the leader."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psodbn_cli.config.loading import PATH_KEYS
from psodbn_cli.errors import InputError
from psodbn_cli.metrics import HIGHER_IS_BETTER
from psodbn_cli.report.intervals import repeat_scores
from psodbn_cli.report.listing import ListedRun, differing_keys, list_runs
from psodbn_cli.report.record import Record

_DATA_SECTIONS = ("dataset.", "simulator.")
_NOT_SETTINGS = {"seed", *(f"dataset.{key}" for key in PATH_KEYS)}


class Trial(NamedTuple):
    """What two scores must share to be a pair."""

    test_rows: str
    seed: int
    repeat: int


class Test(NamedTuple):
    p: float
    paired: bool
    sizes: tuple[int, int]
    higher: bool  # whether the first side's scores rank higher; an outlier can turn the means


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
        record = self.record
        if not len(record.test):
            return record.manifest.data.fingerprint
        rows = record.test[["row", *(f"actual_{name}" for name in record.targets)]]
        return hashlib.sha256(rows.to_csv(index=False).encode()).hexdigest()

    @property
    def validation(self) -> float:
        value = (self.record.result.get("validation") or {}).get(self.record.result["metric"])
        return np.nan if value is None else value

    def differences(self, other: "Run") -> list[str]:
        ours, theirs = self.listed.settings, other.listed.settings
        return [k for k in ours | theirs if k not in _NOT_SETTINGS and ours.get(k) != theirs.get(k)]

    def is_sibling(self, other: "Run") -> bool:
        """A default may follow from the number of training rows, and so from the seed."""
        free = set(self.record.manifest.defaulted) & set(other.record.manifest.defaulted)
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

    @property
    def source(self) -> tuple[object, ...]:
        """Equal for groups that used the same data."""
        run = self.first
        recipe = {k: v for k, v in run.listed.settings.items() if k.startswith(_DATA_SECTIONS)}
        return (run.data,) if run.data else (None, repr(recipe))

    def shares_task(self, other: "Group") -> bool:
        """Other inputs for the same test rows are still the same task."""
        rows = {run.test_rows for run in self.runs} & {run.test_rows for run in other.runs}
        return self.metric == other.metric and (self.source == other.source or bool(rows))


@dataclass(frozen=True)
class Comparison:
    contests: list[list[Group]]  # of groups whose scores can be compared, the leader first
    waiting: list[Group]  # with no finished run
    left_out: list[str]  # a sentence for each folder

    @property
    def groups(self) -> list[Group]:
        return [*(group for contest in self.contests for group in contest), *self.waiting]


def compare(paths: Iterable[Path]) -> Comparison:
    """Each path is a run, or a folder of runs."""
    groups, left_out = _grouped(_listed(paths))
    if not groups:
        raise InputError("\n".join(["There is no run to compare.", *left_out]))
    contests: list[list[Group]] = []
    for group in (group for group in groups if group.runs):
        if (contest := next((c for c in contests if c[0].shares_task(group)), None)) is None:
            contests.append(contest := [])
        contest.append(group)
    for contest in contests:
        contest.sort(key=lambda own: np.nan_to_num(own.sign * own.validation, nan=np.inf))
        _test_against_leader(contest)
    comparison = Comparison(contests, [group for group in groups if not group.runs], left_out)
    _describe(comparison)
    return comparison


def wilcoxon(ours: dict[Trial, float], theirs: dict[Trial, float]) -> Test | None:
    """The signed-rank test where most splits match, else the rank-sum test; both two-sided."""
    from scipy import stats

    pairs, fewest = [trial for trial in ours if trial in theirs], min(len(ours), len(theirs))
    if fewest < 2:
        return None
    if 2 * len(pairs) <= fewest:
        wins, p = stats.mannwhitneyu(list(ours.values()), list(theirs.values()))
        higher = bool(2 * wins > len(ours) * len(theirs))
        return Test(float(np.nan_to_num(p, nan=1.0)), False, (len(ours), len(theirs)), higher)
    # Twelve digits keep equal differences between accuracies tied.
    gaps = [float(f"{ours[trial] - theirs[trial]:.12g}") for trial in pairs]
    moved = [gap for gap in gaps if gap]
    higher = bool(np.sign(moved) @ stats.rankdata(np.abs(moved)) > 0)
    p = float(stats.wilcoxon(gaps).pvalue) if moved else 1.0
    return Test(p, True, (len(pairs),) * 2, higher)


def holm(chances: list[float]) -> list[float]:
    """p-values that allow for the number of tests (Holm 1979)."""
    order = np.argsort(chances, kind="stable")
    adjusted = np.maximum.accumulate(np.take(chances, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1.0)[np.argsort(order)].tolist())


def _listed(paths: Iterable[Path]) -> list[ListedRun]:
    runs: dict[Path, ListedRun] = {}
    for path in paths:
        if not (found := list_runs(path)) and not path.is_file():  # `runs/*` may match a log
            raise InputError(f"There is no run at or in {path}. `psodbn status` lists the runs.")
        runs |= {run.path.resolve(): run for run in found}
    return list(runs.values())


def _grouped(runs: list[ListedRun]) -> tuple[list[Group], list[str]]:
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


def _test_against_leader(contest: list[Group]) -> None:
    leader, *others = contest
    tests = {group: test for group in others if (test := wilcoxon(leader.scores, group.scores))}
    chances = holm([test.p for test in tests.values()]) if tests else []
    for (group, test), p in zip(tests.items(), chances, strict=True):
        group.test = test._replace(p=p)


def _describe(comparison: Comparison) -> None:
    """Name the groups A, B, …, and give each the settings that set it apart from its rivals."""
    groups = comparison.groups
    sources = list(dict.fromkeys(group.source for group in groups))
    for number, group in enumerate(groups):
        group.name = chr(ord("A") + number % 26) + (str(number // 26 + 1) if number > 25 else "")
        if len(sources) > 1:
            origin = group.first.record.source
            namesakes = {own.source for own in groups if own.first.record.source == origin}
            version = f" ({sources.index(group.source) + 1})" if len(namesakes) > 1 else ""
            group.settings["data"] = origin + version
        rivals = next(
            (contest for contest in comparison.contests if group in contest),
            [own for own in groups if own.source == group.source],
        )
        settings = group.first.listed.settings
        group.settings |= {key: settings[key] for key in _telling_keys(rivals) if key in settings}


def _telling_keys(groups: list[Group]) -> list[str]:
    """Without the defaults that differ only because the data or another setting does."""
    defaulted = set.intersection(*(set(own.first.record.manifest.defaulted) for own in groups))
    keys = differing_keys([group.first.listed for group in groups])
    return [key for key in keys if key not in _NOT_SETTINGS | defaulted]
