"""Whether one set of scores differs from another by more than chance."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from psodbn_cli.evaluation.scoreboard import in_prose, sign
from psodbn_cli.formatting import in_words

SIGNIFICANT = 0.05
MOST_EXACT = 200  # pairs; beyond, the normal approximation is as good

Rival = TypeVar("Rival")


class PairingKey(NamedTuple):
    """What two scores must share to be a pair."""

    test_rows: str
    seed: int
    repeat: int


class RankTest(NamedTuple):
    """The outcome of a Wilcoxon test."""

    p: float
    paired: bool
    sizes: tuple[int, int]
    higher: bool  # whether the first side's scores rank higher; an outlier can turn the means

    @property
    def least_p(self) -> float:
        """What p would be if one side always won."""
        ours, theirs = self.sizes
        return 2 / (2**ours if self.paired else math.comb(ours + theirs, ours))


class CorrectedTest(NamedTuple):
    """One of a family of tests, with Holm's correction for their number."""

    alone: RankTest
    p: float
    family: int


def corrected_tests(
    ours: dict[PairingKey, float], rivals: Mapping[Rival, dict[PairingKey, float]]
) -> dict[Rival, CorrectedTest]:
    """Return a test of our scores against those of each rival that has enough."""
    tests = {rival: test for rival, theirs in rivals.items() if (test := wilcoxon(ours, theirs))}
    p_values = holm([test.p for test in tests.values()]) if tests else []
    return {
        rival: CorrectedTest(test, p, len(tests))
        for (rival, test), p in zip(tests.items(), p_values, strict=True)
    }


def conclusions(
    ours: str, tests: Mapping[str, CorrectedTest | None], split: str, metric: str, seeds: int
) -> Iterator[str]:
    """Yield sentences on how `ours` did against each named rival.

    `seeds` is the number to advise where there are too few scores for any test to be significant.
    """
    better, worse, alike, unknown = (list[str]() for _ in range(4))
    for rival, test in tests.items():
        if test and test.p < SIGNIFICANT:
            (better if test.alone.higher == (sign(metric) > 0) else worse).append(rival)
        elif test and test.alone.least_p * test.family < SIGNIFICANT:
            alike.append(rival)
        else:
            unknown.append(rival)
    score = f"{split} {in_prose(metric)}"
    for word, rivals in (("better", better), ("worse", worse)):
        if rivals:
            yield f"In {score}, {ours} is {word} than {in_words(rivals)} by more than chance."
    if alike:
        yield f"{ours} differs from {in_words(alike)} by no more than chance."
    if unknown:
        who = "the others" if len(unknown) == len(tests) > 1 else in_words(unknown)
        yield f"There are too few runs to tell {ours} from {who}: use {seeds} seeds or more."


def pairs_needed(family: int) -> int:
    """Return the fewest pairs with which one of so many tests can be significant."""
    # Holm's correction multiplies the least p, 2 / 2 ** pairs, by the number of tests.
    return math.floor(math.log2(2 * family / SIGNIFICANT)) + 1


def wilcoxon(ours: dict[PairingKey, float], theirs: dict[PairingKey, float]) -> RankTest | None:
    """Return the two-sided signed-rank test where most splits match, else the rank-sum test."""
    pairs, fewest = [key for key in ours if key in theirs], min(len(ours), len(theirs))
    if fewest < 2:
        return None
    if 2 * len(pairs) <= fewest:
        from scipy.stats import mannwhitneyu

        wins, p = mannwhitneyu(list(ours.values()), list(theirs.values()))
        higher = bool(2 * wins > len(ours) * len(theirs))
        return RankTest(float(np.nan_to_num(p, nan=1.0)), False, (len(ours), len(theirs)), higher)
    # Twelve digits keep equal differences between accuracies tied.
    gaps = np.array([float(f"{ours[key] - theirs[key]:.12g}") for key in pairs])
    p, higher = signed_rank(gaps)
    return RankTest(p, True, (len(pairs),) * 2, higher)


def signed_rank(gaps: np.ndarray) -> tuple[float, bool]:
    """Return the two-sided p, and whether the positive gaps rank higher. Gaps of 0 are left out.

    It is exact with ties too. Importing SciPy's test would double the time of `compare`.
    """
    gaps = gaps[gaps != 0]
    _, level, tied = np.unique(np.abs(gaps), return_inverse=True, return_counts=True)
    ranks = (2 * tied.cumsum() - tied + 1)[level]  # doubled, so that mean ranks are whole
    above, below = int(ranks[gaps > 0].sum()), int(ranks[gaps < 0].sum())
    if len(gaps) > MOST_EXACT:
        return math.erfc(abs(above - below) / np.linalg.norm(ranks) / math.sqrt(2)), above > below
    probabilities = np.ones(1)  # of each sum of ranks, if every sign is a coin's toss
    for rank in ranks:
        probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
    return min(1.0, 2 * float(probabilities[: min(above, below) + 1].sum())), above > below


def holm(p_values: list[float]) -> list[float]:
    """Return p-values that allow for the number of tests (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1.0)[np.argsort(order)].tolist())
