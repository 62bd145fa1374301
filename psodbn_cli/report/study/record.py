"""A study's folder as its report reads it, finished or not."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from psodbn_cli.errors import PsodbnError
from psodbn_cli.report.groups import Group, partitioned
from psodbn_cli.report.labels import Labels
from psodbn_cli.report.listing import list_runs
from psodbn_cli.report.record import Record
from psodbn_cli.report.study.entries import entries_of
from psodbn_cli.report.study.naming import with_distinct_labels
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.labels import read_labels
from psodbn_cli.store.study import Arm, StudyManifest


@dataclass(frozen=True, eq=False)
class Study:
    folder: RunFolder
    manifest: StudyManifest
    labels: dict[str, str]
    rankings: list[Ranking]
    missing: dict[Path, str]  # the runs that have no result, and why

    @classmethod
    def read(cls, path: Path, labels: dict[str, str] | None = None) -> Self:
        """Read a study. `labels` stand in for those in its config.yaml."""
        manifest = StudyManifest.read(folder := RunFolder(path))
        labels = read_labels(folder) if labels is None else labels
        arms: dict[Group, Arm] = {}
        missing: dict[Path, str] = {}
        for arm in manifest.arms:
            runs = []
            for place in (arm.run_folder(path, seed) for seed in manifest.seeds):
                listed = next(iter(list_runs(place)), None)
                if listed and listed.result:
                    runs.append(replace(Record.read(place, listed.result), given_labels=labels))
                else:
                    missing[place] = (listed.problem or listed.state) if listed else "not started"
            if runs:
                arms[Group(runs)] = arm
        if not arms:
            place, why = next(iter(missing.items()))
            raise PsodbnError(f"No run of the study has finished. {place}: {why}")
        rankings = []
        for groups in partitioned(arms, _comparable):
            entries = [e for g in groups for e in entries_of(arms[g], g, labels, groups[0])]
            rankings.append(with_distinct_labels(Ranking(entries), Labels(labels)))
        return cls(folder, manifest, labels, rankings, missing)


def _comparable(one: Group, other: Group) -> bool:
    return one.shares_task(other) and one.record.targets == other.record.targets
