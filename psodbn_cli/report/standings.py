"""A comparison as rows, tables and sentences."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from psodbn_cli.evaluation.metrics import sample_sd
from psodbn_cli.evaluation.scoreboard import in_prose, sign
from psodbn_cli.evaluation.verdict import OPTIMISM
from psodbn_cli.formatting import aligned, assignment, first_few, number
from psodbn_cli.report.comparison import RunComparison
from psodbn_cli.report.groups import Group
from psodbn_cli.report.significance import CorrectedTest, conclusions, pairs_needed
from psodbn_cli.report.wording import TextTable

SETTINGS_SHOWN = 6


def records(comparison: RunComparison) -> list[dict[str, Any]]:
    """Return a row per group, with every digit."""
    rows = [
        _counts(group) | {"rank": rank} | _scores(group, ranking[0])
        for ranking in comparison.rankings
        for rank, group in enumerate(ranking, 1)
    ]
    return rows + [_counts(group) for group in comparison.waiting]


def tables(comparison: RunComparison) -> Iterator[TextTable]:
    """Yield a table for each set of groups that can be compared."""
    for ranking in comparison.rankings:
        leader, rows = ranking[0], []
        parts = [f"{leader.split}_{part}" for part in ("best", "mean", "sd")]
        for group in ranking:
            scores = _scores(group, leader)
            figures = [scores[key] for key in ("validation", *parts)]
            rows.append(
                [
                    group.name,
                    settings_text(group),
                    str(len(group.runs)),
                    str(len(group.unfinished)),
                    *(aligned(value, leader.values.mean()) for value in figures),
                    _test_text(group.test),
                ]
            )
        metric = in_prose(leader.metric)
        headings = ["Group", "Settings that differ", "Runs", "Unfinished", f"Validation {metric}"]
        headings += [f"{leader.split.capitalize()} {part}" for part in ("best", "mean", "SD")]
        headings.append(f"p against {leader.name}")
        kept = [i for i in range(len(headings)) if any(row[i] not in ("", "0") for row in rows)]
        if leader.split == "validation":  # the ranking score is then the mean
            kept.remove(headings.index("Validation mean"))
        headings, *rows = ([row[i] for i in kept] for row in (headings, *rows))
        yield TextTable(headings, rows, bold=[0], text_columns=1 + (1 in kept))


def notes(comparison: RunComparison) -> list[str]:
    """Return what the tables show and how they were made, in sentences."""
    lines, groups = [], comparison.groups
    splits = dict.fromkeys(ranking[0].split for ranking in comparison.rankings)
    if len({group.source for group in groups}) > 1:
        lines.append("These runs used different data.")
        if len(comparison.rankings) == 1:
            lines[0] += (
                " Their scored rows and targets are the same, so the scores can be compared."
            )
    if len(comparison.rankings) > 1:
        lines.append("Only groups in the same table can be compared, and each is ranked apart.")
    for ranking in comparison.rankings:
        lines += _conclusions(ranking)
    tests = [group.test for group in groups if group.test]
    if tests:
        kinds = {True: "signed-rank test on matching splits", False: "rank-sum test"}
        used = " or ".join(dict.fromkeys(kinds[test.alone.paired] for test in tests))
        holm = ", with Holm's correction" * any(test.family > 1 for test in tests)
        lines.append(f"p is from Wilcoxon's {used}, on the {' or '.join(splits)} scores{holm}.")
    if any(len(group.scores) > len(group.runs) for group in groups):
        lines.append("Each repeat within a run counts as a score.")
    if untested := [group.name for group in groups if group.runs and group.split != "test"]:
        lines.append(f"{', '.join(untested)}: {OPTIMISM}")
    for group in comparison.waiting:
        lines.append(f"{group.name} has no finished run. {settings_text(group)}".strip())
    if waiting := [str(run.path) for group in groups for run in group.unfinished]:
        lines.append(f"{len(waiting)} unfinished, and in no score: {first_few(waiting, 5)}")
    return lines + comparison.left_out


def settings_text(group: Group) -> str:
    return first_few([assignment(*setting) for setting in group.settings.items()], SETTINGS_SHOWN)


def _counts(group: Group) -> dict[str, Any]:
    counts = {"runs": len(group.runs), "unfinished": len(group.unfinished)}
    return {"group": group.name, "settings": group.settings} | counts


def _scores(group: Group, leader: Group) -> dict[str, Any]:
    values, test, better = group.values, group.test, sign(group.metric)
    return {
        "metric": group.metric,
        "validation": group.validation,
        f"{group.split}_scores": len(values),
        f"{group.split}_best": better * np.max(better * values),
        f"{group.split}_mean": values.mean(),
        f"{group.split}_sd": sample_sd(values.tolist()),
        "against": leader.name if test else None,
        "p": test and test.p,
        "paired": test and test.alone.paired,
        "best_run": max(group.runs, key=lambda run: better * run.validation).path,
    }


def _test_text(test: CorrectedTest | None) -> str:
    if test is None:
        return ""
    pairs = f"{test.alone.sizes[0]} pairs" if test.alone.paired else "unpaired"
    return f"{number(test.p, 2)} ({pairs})"


def _conclusions(ranking: list[Group]) -> Iterator[str]:
    leader, *others = ranking
    if not others:
        return
    if unranked := [group.name for group in ranking if math.isnan(group.validation)]:
        yield f"With no validation score, {', '.join(unranked)} cannot be ranked."
    if leader.name not in unranked:
        yield f"{leader.name} ranks first, by its mean validation score."
    tests = {group.name: group.test for group in others}
    yield from conclusions(
        leader.name, tests, leader.split, leader.metric, pairs_needed(len(tests))
    )
