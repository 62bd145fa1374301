"""A study's folder as models to compare: each alternative's net and ensemble, and the baselines."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd

from psodbn_cli.config.settings import PATH_KEYS
from psodbn_cli.config.structure import MemberKind
from psodbn_cli.errors import PsodbnError
from psodbn_cli.evaluation.scoreboard import sign
from psodbn_cli.formatting import counted
from psodbn_cli.report.charts.labels import fitness_label
from psodbn_cli.report.groups import ComparedRun, Group
from psodbn_cli.report.labels import Labels, default_labels, optimiser_label
from psodbn_cli.report.listing import list_runs
from psodbn_cli.report.record import Record
from psodbn_cli.report.significance import CorrectedTest, PairingKey, corrected_tests
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.labels import read_labels
from psodbn_cli.store.study import Arm, StudyManifest

Role = Literal["net", "ensemble", "baseline"]

_KEY = list(PairingKey._fields)


@dataclass(frozen=True, eq=False)
class Entry:
    """One model of one alternative, over all its runs."""

    arm: Arm
    group: Group
    model: str  # its name in a run's files
    role: Role
    label: str
    scores: pd.DataFrame  # the columns of repeats.csv, with a row for each `PairingKey`

    @property
    def record(self) -> Record:
        """The run with the first seed."""
        return self.group.runs[0].record

    @property
    def headline(self) -> dict[PairingKey, float]:
        values = self.scores[self.group.metric].dropna()
        return {PairingKey(*key): value for key, value in values.items()}

    @property
    def values(self) -> np.ndarray:
        return np.array([*self.headline.values()])

    @property
    def seeds(self) -> int:
        """The number of runs that gave it a score."""
        return int(self.scores.index.get_level_values("seed").nunique())

    @property
    def evaluations(self) -> list[int]:
        """How many candidates the optimiser scored in each run, if the mode has one."""
        return [
            search.get("trials") or search["iterations"] * run.record.config["pso"]["particles"]
            for run in self.group.runs
            if (search := run.record.result.get("search"))
        ]

    @cached_property
    def best_fitness(self) -> pd.DataFrame:
        """The best fitness so far, with a row per iteration and a column per search."""
        from psodbn_cli.report.charts.convergence import by_iteration  # it imports Matplotlib

        histories = (run.record.table("history.csv") for run in self.group.runs)
        if curves := [by_iteration(each, "best_fitness") for each in histories if len(each)]:
            return pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill()
        return pd.DataFrame()

    @property
    def settings(self) -> dict[str, Any]:
        """What was chosen for it in the first run."""
        result = self.record.result
        if self.role == "baseline":
            return dict(result.get("tuned", {}).get(self.model, {}))
        chosen = result["finals"]["pso-dbn"] if self.model == "pso-dbn" else None
        return dict(chosen or result["winner"])

    def column(self, split: str, key: str) -> pd.Series:
        """Return a score on the `test`, `validation` or `train` rows; blanks where unknown."""
        name = key if split == self.group.split else f"{split}_{key}"
        return self.scores.reindex(columns=[name])[name].astype(float)


class Contrast(NamedTuple):
    """A test of whether two entries' headline scores differ."""

    ours: Entry
    theirs: Entry
    test: CorrectedTest

    @property
    def paired(self) -> bool:
        return self.test.alone.paired

    @property
    def gaps(self) -> np.ndarray:
        """Their score less ours, on each split that both have."""
        ours, theirs = self.ours.headline, self.theirs.headline
        return np.array([theirs[key] - ours[key] for key in ours if key in theirs])


@dataclass(frozen=True, eq=False)
class Ranking:
    """The alternatives whose scores can be compared. That is all, unless their data differs."""

    entries: list[Entry]  # of every alternative

    @cached_property
    def shown(self) -> list[Entry]:
        """The nets, ensembles and baselines in turn. What alternatives share is there once."""
        nets, ensembles, baselines = ([*self._distinct(role)] for role in get_args(Role))
        baselines.sort(key=lambda entry: -sign(self.metric) * entry.values.mean())
        return nets + ensembles + baselines

    def of(self, role: Role) -> list[Entry]:
        return [entry for entry in self.shown if entry.role == role]

    @property
    def record(self) -> Record:
        return self.entries[0].record

    @property
    def metric(self) -> str:
        return self.entries[0].group.metric

    @property
    def split(self) -> str:
        return self.entries[0].group.split

    @property
    def over(self) -> str:
        """What the means are over, such as `10 seeds`."""
        fewest, most = (end(entry.seeds for entry in self.shown) for end in (min, max))
        seeds = f"{fewest} to " * (fewest < most) + counted(most, "seed")
        return seeds + (f" × {self.record.splits}" if self.record.result.get("repeats") else "")

    @property
    def averaged(self) -> str:
        several = any(len(entry.scores) > 1 for entry in self.entries)
        return f"as mean ± SD over {self.over}" if several else "from a single run"

    @property
    def has_fixed_rows(self) -> bool:
        """Whether several seeds are all scored on the same rows."""
        runs = self.entries[0].group.runs
        return len(runs) > 1 and len({run.scored_rows for run in runs}) == 1

    @property
    def whole_nets(self) -> list[Entry]:
        """The nets, without those of an ablation."""
        return [net for net in self.of("net") if not net.arm.without] or self.of("net")

    @property
    def searches(self) -> list[Entry]:
        """The nets whose search has a fitness of the first one's kind."""
        nets = [net for net in self.of("net") if net.best_fitness.notna().any(axis=None)]
        return [net for net in nets if fitness_label(net.record) == fitness_label(nets[0].record)]

    @cached_property
    def winner(self) -> Entry:
        """The net with the best mean validation score. Test scores choose nothing."""
        nets = self.whole_nets
        merits = [sign(self.metric) * net.column("validation", self.metric).mean() for net in nets]
        return nets[int(np.argmax(np.nan_to_num(merits, nan=-np.inf)))]

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The first alternative's net against the other nets, then against the baselines; and
        likewise its ensemble, which also meets that net.
        """
        (net, *nets), ensembles, baselines = map(self.of, get_args(Role))
        families = [(net, nets), (net, baselines)]
        if ensembles and ensembles[0].arm is net.arm:
            families += [(ensembles[0], ensembles[1:]), (ensembles[0], [net, *baselines])]
        else:  # the first alternative's net is its whole model
            families.append((net, ensembles))
        return [
            Contrast(ours, theirs, test)
            for ours, rivals in families
            for theirs, test in corrected_tests(
                ours.headline, {r: r.headline for r in rivals}
            ).items()
        ]

    def shown_as(self, entry: Entry) -> Entry | None:
        """Return the shown entry that stands for this one, if any does."""
        if entry in self.shown:
            return entry
        return next((other for other in self.shown if _same(entry, other)), None)

    def _distinct(self, role: Role) -> Iterator[Entry]:
        kept: list[Entry] = []
        for entry in (entry for entry in self.entries if entry.role == role):
            if role == "baseline":  # an ablation's are of no interest, even if trained for less
                hidden = any(entry.arm.without or _same(entry, other) for other in kept)
            else:  # taking a member out of the ensemble leaves the net as it was
                hidden = bool(kept) and role == "net" and entry.arm.without in get_args(MemberKind)
            if not hidden:
                kept.append(entry)
                yield entry


@dataclass(frozen=True, eq=False)
class Study:
    folder: RunFolder
    manifest: StudyManifest
    labels: dict[str, str]
    rankings: list[Ranking]
    missing: dict[Path, str]  # why each run that is in no score is not

    @classmethod
    def read(cls, path: Path, labels: dict[str, str] | None = None) -> Self:
        """Read a study, finished or not. `labels` stand in for those in its config.yaml."""
        folder = RunFolder(path)
        manifest, labels = (
            StudyManifest.read(folder),
            read_labels(folder) if labels is None else labels,
        )
        rankings: list[list[tuple[Arm, Group]]] = []
        missing: dict[Path, str] = {}
        for arm in manifest.arms:
            group = Group()
            for place in (arm.run_folder(path, seed) for seed in manifest.seeds):
                listed = next(iter(list_runs(place)), None)
                if listed and listed.result:
                    record = replace(Record.read(place, listed.result), given_labels=labels)
                    group.runs.append(ComparedRun(listed, record))
                else:
                    missing[place] = (listed.problem or listed.state) if listed else "not started"
            if group.runs:
                alike = next((r for r in rankings if _comparable(r[0][1], group)), None)
                rankings.append([(arm, group)]) if alike is None else alike.append((arm, group))
        if not rankings:
            place, why = next(iter(missing.items()))
            raise PsodbnError(f"No run of the study has finished. {place}: {why}")
        return cls(folder, manifest, labels, [_ranking(arms, labels) for arms in rankings], missing)


def qualifiers(arm: Arm, optimiser: bool = True) -> list[str]:
    """Return a few words on each thing that sets an alternative apart."""
    if arm.without:
        return [f"no {arm.without}"]
    words = []
    for key, value in arm.values.items():
        last = key.rpartition(".")[2]
        if key == "pso.method":
            words += [optimiser_label(value)] * optimiser
        elif last in PATH_KEYS:
            words.append(Path(str(value)).name)
        else:
            text = ("off", "on")[value] if isinstance(value, bool) else value_text(key, value)
            namesakes = sum(other.rpartition(".")[2] == last for other in arm.values) > 1
            words.append(f"{key if namesakes else last.replace('_', ' ')} {text}")
    return words


def value_text(key: str, value: Any) -> str:
    """Return a varied value with every digit: as YAML, but `64-32` for fixed widths."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {value_text(k, v)}" for k, v in value.items()) + "}"
    if not isinstance(value, list):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    items = [value_text("", item) for item in value]
    widths = key.endswith(("layers", "hidden")) and all(map(str.isdigit, items))
    return "-".join(items) if widths else f"[{', '.join(items)}]"


def _comparable(one: Group, other: Group) -> bool:
    return one.shares_task(other) and one.first.record.targets == other.first.record.targets


def _ranking(arms: Sequence[tuple[Arm, Group]], given: dict[str, str]) -> Ranking:
    entries = [entry for arm, group in arms for entry in _entries(arm, group, given, arms[0][1])]
    plain, labels = Ranking(entries), dict[Entry, str]()
    for entry in plain.shown:
        label = _qualified(entry, plain.shown, Labels(given))
        taken = label in labels.values()  # as when two files have one name
        labels[entry] = f"{label} #{len(labels) + 1}" if taken else label
    for entry in (entry for entry in entries if entry not in labels):
        shown = plain.shown_as(entry)
        labels[entry] = labels[shown] if shown else _qualified(entry, plain.shown, Labels(given))
    return Ranking([replace(entry, label=labels[entry]) for entry in entries])


def _qualified(entry: Entry, shown: Sequence[Entry], labels: Labels) -> str:
    """Return an entry's label with the words that tell it from others of that label."""
    others = [e for e in shown if e.arm is not entry.arm and not e.arm.without]
    # A lone ensemble must still say whose it is.
    if entry.role != "ensemble" or any(e.role == "ensemble" for e in others):
        others = [e for e in others if e.label == entry.label]
    if not (others or entry.arm.without):
        return entry.label
    optimisers = {each.arm.values.get("pso.method") for each in (entry, *others)}
    words = map(labels.column, qualifiers(entry.arm, optimiser=len(optimisers) > 1))
    return labels.column(f"{entry.label} ({', '.join(words) or entry.model})")


def _entries(arm: Arm, group: Group, given: dict[str, str], first: Group) -> Iterator[Entry]:
    table = pd.concat(
        run.record.table("repeats.csv").assign(
            test_rows=run.scored_rows, seed=run.record.config["seed"]
        )
        for run in group.runs
    )
    scores = {
        str(name): rows.drop(columns="method").set_index(_KEY)
        for name, rows in table.groupby("method", sort=False)
    }
    config, model = group.first.record.config, scores.pop("model")
    named_after = first.first.record.config if arm.without else config
    labels = Labels(given, default_labels(named_after, mixed=True))
    name = _net_name(config, scores)
    net = scores.get(name, model[:0])
    if name != "pso-dbn":  # such a part has no rows where it is the whole model
        net = pd.concat([net, model.drop(net.index)]).reindex(model.index)
    mixed = not net.equals(model) or "members" in group.first.record.result
    label = labels.model("pso-dbn")
    if name == "single" and arm.without != "pretraining":
        label = labels.column(labels.defaults["pso-dbn"].replace("-DBN", "-BP"))
    label = label if mixed else given.get("model", label)
    yield Entry(arm, group, name if name in scores else "model", "net", label, net)
    if mixed:
        yield Entry(arm, group, "model", "ensemble", labels.model("model"), model)
    for name in dict.fromkeys(
        name for run in group.runs for name in run.record.result["baselines"]
    ):
        yield Entry(arm, group, name, "baseline", labels.model(name), scores[name])


def _net_name(config: dict[str, Any], scored: Container[str]) -> str:
    """Return the name of the searched net in a run's files.

    Where pretraining is off, `pso-dbn` would be the winner with it switched on again. Where
    pretraining always diverged, there is none.
    """
    if "finals" not in config:
        return "nets_alone"
    return "pso-dbn" if config["dbn"]["pretrain_epochs"] and "pso-dbn" in scored else "single"


def _same(one: Entry, other: Entry) -> bool:
    """Return whether these are one model with the same scores, on the splits that both have."""
    if (one.model, one.role) != (other.model, other.role):
        return False
    # Which rows count as training rows depends on the rest of a run's model.
    ours, theirs = one.scores.filter(regex="^(?!train_)").align(other.scores, "inner")
    return not ours.empty and ours.equals(theirs)
