"""What a study found, and what a reader should know of how it went, in sentences."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from psodbn_cli.evaluation.scoreboard import in_prose, sign
from psodbn_cli.evaluation.verdict import OPTIMISM
from psodbn_cli.formatting import aligned, first_few
from psodbn_cli.report.significance import Standing, pairs_needed
from psodbn_cli.report.study.ranking import Contrast, Ranking, Study

SAME_ROWS = (
    "Every seed is scored on the same rows, so the SDs and tests cover the luck of training, "
    "and not that of the rows."
)


def findings(ranking: Ranking) -> list[str]:
    """Return which net ranks first, and what the tests show."""
    lines, metric, winner = [], in_prose(ranking.metric), ranking.winner
    if len(ranking.whole_nets) > 1:
        mean = winner.column("validation", ranking.metric).mean()
        lines.append(
            f"Of the searched nets, {winner.label} ranks first by validation {metric}, with a mean "
            f"of {aligned(mean, mean)}."
        )
    for ours in dict.fromkeys(contrast.ours for contrast in ranking.contrasts):
        lines += _standing(
            ranking, [contrast for contrast in ranking.contrasts if contrast.ours is ours]
        )
    if not ranking.contrasts:
        lines.append("One split allows no test. Give the study more seeds.")
    lines += [SAME_ROWS] * ranking.has_fixed_rows
    return lines + [OPTIMISM] * (ranking.split != "test")


def notes(study: Study) -> list[str]:
    """Return what a reader should know of how the study went."""
    lines = [*study.manifest.notes]
    if len(study.rankings) > 1:
        lines.append("These alternatives predict different things, so they are compared in parts.")
    for reason in dict.fromkeys(study.missing.values()):
        runs = _named(study, [path for path, why in study.missing.items() if why == reason])
        lines.append(f"Not in any score ({reason.rstrip('.')}): {runs}.")
    records = [run.record for r in study.rankings for net in r.of("net") for run in net.group.runs]
    if len({repr(a.versions) for record in records for a in record.manifest.attempts}) > 1:
        lines.append("The runs were made with different library versions; see their manifests.")
    if any(record.config.get("budget") for record in records):
        lines.append("Under a budget, the clock decides how much each run trains.")
    if again := [record.home.path for record in records if record.manifest.rounds]:
        lines.append(f"Scored after another final round than the study's: {_named(study, again)}.")
    dropped = (note for ranking in study.rankings for note in ranking.record.result["omissions"])
    sampled = (n for r in study.rankings for n in r.record.notes if "baseline learns from" in n)
    return list(dict.fromkeys([*lines, *dropped, *sampled]))


def in_words(names: Iterable[str], last: str = "and") -> str:
    """Return the names as `A, B and C`."""
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final


def _named(study: Study, runs: Sequence[Path]) -> str:
    return first_few([path.relative_to(study.folder.path).as_posix() for path in runs], 3, "; ")


def _standing(ranking: Ranking, contrasts: Sequence[Contrast]) -> Iterator[str]:
    rivals: dict[Standing, list[str]] = {}
    for contrast in contrasts:
        standing = contrast.test.standing(sign(ranking.metric) > 0)
        rivals.setdefault(standing, []).append(contrast.theirs.label)
    ours, names = contrasts[0].ours.label, {key: in_words(each) for key, each in rivals.items()}
    score = f"{ranking.split} {in_prose(ranking.metric)}"
    for standing in sorted(names.keys() & {"better", "worse"}):
        yield f"In {score}, {ours} is {standing} than {names[standing]} by more than chance."
    if "alike" in names:
        yield f"{ours} differs from {names['alike']} by no more than chance."
    if "too few" in names:
        repeats = len(contrasts[0].ours.scores) / contrasts[0].ours.seeds
        seeds = math.ceil(
            pairs_needed(max(contrast.test.family for contrast in contrasts)) / repeats
        )
        who = "any other model" if len(names) == 1 else names["too few"]
        yield f"There are too few runs to tell {ours} from {who}: use {seeds} seeds or more."
