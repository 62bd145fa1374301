"""A comparison as rows, tables and sentences."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from psodbn_cli.metrics import sample_sd
from psodbn_cli.report.comparison import Comparison
from psodbn_cli.report.groups import Group
from psodbn_cli.report.significance import Test
from psodbn_cli.report.wording import Table, assignment, decimals, in_prose, score

SIGNIFICANT = 0.05
SETTINGS_SHOWN = 6


def records(comparison: Comparison) -> list[dict[str, Any]]:
    """A row per group, with every digit."""
    rows = [
        _counts(group) | {"rank": rank} | _scores(group, contest[0])
        for contest in comparison.contests
        for rank, group in enumerate(contest, 1)
    ]
    return rows + [_counts(group) for group in comparison.waiting]


def tables(comparison: Comparison) -> Iterator[Table]:
    """One for each contest."""
    for contest in comparison.contests:
        leader, rows = contest[0], []
        places = decimals(leader.values.mean())
        for group in contest:
            own = _scores(group, leader)
            figures = [own[key] for key in ("validation", "test_best", "test_mean", "test_sd")]
            rows.append(
                [
                    group.name,
                    settings_text(group),
                    str(len(group.runs)),
                    str(len(group.unfinished)),
                    *(score(None if math.isnan(value) else value, places) for value in figures),
                    _test_text(group.test),
                ]
            )
        metric = in_prose(leader.metric)
        headings = ["Group", "Settings that differ", "Runs", "Unfinished", f"Validation {metric}"]
        headings += ["Test best", "Test mean", "Test SD", f"p against {leader.name}"]
        kept = [i for i in range(len(headings)) if any(row[i] not in ("", "0") for row in rows)]
        numeric = [place for place, column in enumerate(kept) if column >= 2]
        yield Table(
            [headings[i] for i in kept], [[row[i] for i in kept] for row in rows], numeric, [0]
        )


def notes(comparison: Comparison) -> list[str]:
    lines, groups = [], comparison.groups
    if len({group.source for group in groups}) > 1:
        lines.append("These runs used different data.")
        if len(comparison.contests) == 1:
            lines[0] += " Their test rows and targets are the same, so the scores can be compared."
    if len(comparison.contests) > 1:
        lines.append("Only groups in the same table can be compared, and each is ranked apart.")
    for contest in comparison.contests:
        lines += _reading(contest)
    tests = [group.test for group in groups if group.test]
    if tests:
        kinds = {True: "signed-rank test on matching splits", False: "rank-sum test"}
        used = " or ".join(kinds[paired] for paired in dict.fromkeys(own.paired for own in tests))
        holm = ", with Holm's correction" * (max(map(_test_count, comparison.contests)) > 1)
        lines.append(f"p is from Wilcoxon's {used}, on the test scores{holm}.")
    if any(len(group.scores) > len(group.runs) for group in groups):
        lines.append("Each repeat within a run counts as a test score.")
    for group in comparison.waiting:
        lines.append(f"{group.name} has no finished run. {settings_text(group)}".strip())
    if waiting := [str(run.listed.path) for group in groups for run in group.unfinished]:
        shown = ", ".join(waiting[:5]) + ", …" * (len(waiting) > 5)
        lines.append(f"{len(waiting)} unfinished, and in no score: {shown}")
    return lines + comparison.left_out


def settings_text(group: Group) -> str:
    texts = [assignment(key, value) for key, value in group.settings.items()]
    more = len(texts) - SETTINGS_SHOWN
    return ", ".join(texts[:SETTINGS_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _counts(group: Group) -> dict[str, Any]:
    counts = {"runs": len(group.runs), "unfinished": len(group.unfinished)}
    return {"group": group.name, "settings": group.settings} | counts


def _scores(group: Group, leader: Group) -> dict[str, Any]:
    values, test = group.values, group.test
    return {
        "metric": group.metric,
        "validation": group.validation,
        "test_scores": len(values),
        "test_best": group.sign * np.min(group.sign * values),
        "test_mean": values.mean(),
        "test_sd": sample_sd(values.tolist()),
        "against": leader.name if test else None,
        "p": test and test.p,
        "paired": test and test.paired,
        "best_run": min(group.runs, key=lambda run: group.sign * run.validation).listed.path,
    }


def _test_text(test: Test | None) -> str:
    if test is None:
        return ""
    return f"{test.p:#.2g} ({f'{test.sizes[0]} pairs' if test.paired else 'unpaired'})"


def _reading(contest: list[Group]) -> Iterator[str]:
    leader, *others = contest
    if not others:
        return
    if unranked := [group.name for group in contest if math.isnan(group.validation)]:
        yield f"With no validation score, {', '.join(unranked)} cannot be ranked."
    if leader.name not in unranked:
        yield f"{leader.name} ranks first, by its mean validation score."
    readings: dict[str, list[str]] = {}
    # Holm's correction multiplies the least p, 2 / 2 ** pairs, by the number of tests.
    seeds = math.floor(math.log2(2 * len(others) / SIGNIFICANT)) + 1
    for group in others:
        test = group.test
        if test and test.p < SIGNIFICANT:
            standing = "better" if test.higher == (leader.sign < 0) else "worse"
            text = f"On the test rows, {{}} is {standing} than {{}} by more than chance."
        elif test and test.least_p * _test_count(contest) < SIGNIFICANT:
            text = "The test scores of {} and of {} differ by no more than chance."
        else:
            text = (
                f"There are too few runs to tell {{}} from {{}}: give each {seeds} seeds or more."
            )
        readings.setdefault(text, []).append(group.name)
    yield from (text.format(leader.name, ", ".join(names)) for text, names in readings.items())


def _test_count(contest: list[Group]) -> int:
    return sum(group.test is not None for group in contest)
