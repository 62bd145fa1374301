"""A study's findings and caveats, in sentences."""

import math
from collections.abc import Sequence
from pathlib import Path

from psodbn_cli.evaluation.scoreboard import in_prose
from psodbn_cli.evaluation.verdict import OPTIMISM
from psodbn_cli.formatting import aligned, first_few
from psodbn_cli.report.significance import conclusions, pairs_needed
from psodbn_cli.report.study.ranking import Ranking
from psodbn_cli.report.study.record import Study

SAME_ROWS = (
    "Every seed is scored on the same rows, so the SDs and tests cover the luck of training, "
    "and not that of the rows."
)


def findings(ranking: Ranking) -> list[str]:
    """Return which net ranks first, and what the tests show."""
    lines, metric, winner = [], in_prose(ranking.metric), ranking.winner
    if len(ranking.unablated_nets) > 1:
        mean = winner.column("validation", ranking.metric).mean()
        lines.append(
            f"Of the searched nets, {winner.label} ranks first by validation {metric}, with a mean "
            f"of {aligned(mean, mean)}."
        )
    for ours in dict.fromkeys(contrast.ours for contrast in ranking.contrasts):
        tests = {c.theirs.label: c.test for c in ranking.contrasts if c.ours is ours}
        pairs = pairs_needed(max(test.family for test in tests.values()))
        seeds = math.ceil(pairs * ours.seeds / len(ours.scores))  # each repeat gives a pair
        lines += conclusions(ours.label, tests, ranking.split, ranking.metric, seeds)
    if not ranking.contrasts:
        lines.append("One split allows no test. Give the study more seeds.")
    lines += [SAME_ROWS] * ranking.has_fixed_rows
    return lines + [OPTIMISM] * (ranking.split != "test")


def notes(study: Study) -> list[str]:
    """Return sentences on missing runs, changed settings and data that was left out."""
    lines = [*study.manifest.notes]
    if len(study.rankings) > 1:
        lines.append("These alternatives predict different things, so they are compared in parts.")
    for reason in dict.fromkeys(study.missing.values()):
        runs = _named(study, [path for path, why in study.missing.items() if why == reason])
        lines.append(f"Not in any score ({reason.rstrip('.')}): {runs}.")
    records = [run for r in study.rankings for net in r.of("net") for run in net.group.runs]
    if len({repr(a.versions) for record in records for a in record.manifest.attempts}) > 1:
        lines.append("The runs were made with different library versions; see their manifests.")
    if any(record.config.get("budget") for record in records):
        lines.append("Under a budget, the clock decides how much each run trains.")
    if again := [record.home.path for record in records if record.manifest.rounds]:
        lines.append(f"Scored after another final round than the study's: {_named(study, again)}.")
    dropped = (note for ranking in study.rankings for note in ranking.record.result["omissions"])
    sampled = (n for r in study.rankings for n in r.record.notes if "baseline learns from" in n)
    return list(dict.fromkeys([*lines, *dropped, *sampled]))


def _named(study: Study, runs: Sequence[Path]) -> str:
    return first_few([path.relative_to(study.folder.path).as_posix() for path in runs], 3, "; ")
