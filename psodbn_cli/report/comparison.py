"""Groups of runs, ranked on validation scores and tested against the leader."""

from dataclasses import dataclass

import numpy as np

from psodbn_cli.config.settings import flatten
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.scoreboard import sign
from psodbn_cli.report.groups import Group, distinguishing_keys, grouped, partitioned
from psodbn_cli.report.listing import ListedRun
from psodbn_cli.report.significance import corrected_tests


@dataclass(frozen=True)
class RunComparison:
    rankings: list[list[Group]]  # of groups whose scores can be compared, the leader first
    waiting: list[Group]  # with no finished run
    left_out: list[str]  # a sentence for each folder

    @property
    def groups(self) -> list[Group]:
        return [*(group for ranking in self.rankings for group in ranking), *self.waiting]


def compare(runs: list[ListedRun]) -> RunComparison:
    """Group the runs, rank the groups, and test each against the leader of its ranking."""
    groups, left_out = grouped(runs)
    if not groups:
        raise InputError("\n".join(["There is no run to compare.", *left_out]))
    rankings = partitioned((group for group in groups if group.runs), Group.shares_task)
    for ranking in rankings:
        ranking.sort(key=lambda g: np.nan_to_num(-sign(g.metric) * g.validation, nan=np.inf))
        rivals = {group: group.scores for group in ranking[1:]}
        for group, test in corrected_tests(ranking[0].scores, rivals).items():
            group.test = test
    comparison = RunComparison(rankings, [group for group in groups if not group.runs], left_out)
    _describe(comparison)
    return comparison


def _describe(comparison: RunComparison) -> None:
    """Name the groups A, B, …, and give each the settings that set it apart from its rivals."""
    groups = comparison.groups
    sources = list(dict.fromkeys(group.source for group in groups))
    for number, group in enumerate(groups):
        group.name = chr(ord("A") + number % 26) + (str(number // 26 + 1) if number > 25 else "")
        if len(sources) > 1:
            origin = group.record.source
            namesakes = {other.source for other in groups if other.record.source == origin}
            version = f" ({sources.index(group.source) + 1})" if len(namesakes) > 1 else ""
            group.settings["data"] = origin + version
        rivals = next(
            (ranking for ranking in comparison.rankings if group in ranking),
            [other for other in groups if other.source == group.source],
        )
        keys, settings = (
            distinguishing_keys([g.record for g in rivals]),
            flatten(group.record.config),
        )
        group.settings |= {key: settings[key] for key in keys if key in settings}
