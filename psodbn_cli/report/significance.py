"""Whether one set of test scores differs from another by more than chance."""

import math
from typing import NamedTuple

import numpy as np

MOST_EXACT = 200  # pairs; beyond, the normal approximation is as good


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

    @property
    def least_p(self) -> float:
        """What p would be if one side always won."""
        ours, theirs = self.sizes
        return 2 / (2**ours if self.paired else math.comb(ours + theirs, ours))


def wilcoxon(ours: dict[Trial, float], theirs: dict[Trial, float]) -> Test | None:
    """The signed-rank test where most splits match, else the rank-sum test; both two-sided."""
    pairs, fewest = [trial for trial in ours if trial in theirs], min(len(ours), len(theirs))
    if fewest < 2:
        return None
    if 2 * len(pairs) <= fewest:
        from scipy.stats import mannwhitneyu

        wins, p = mannwhitneyu(list(ours.values()), list(theirs.values()))
        higher = bool(2 * wins > len(ours) * len(theirs))
        return Test(float(np.nan_to_num(p, nan=1.0)), False, (len(ours), len(theirs)), higher)
    # Twelve digits keep equal differences between accuracies tied.
    gaps = np.array([float(f"{ours[trial] - theirs[trial]:.12g}") for trial in pairs])
    p, higher = signed_rank(gaps)
    return Test(p, True, (len(pairs),) * 2, higher)


def signed_rank(gaps: np.ndarray) -> tuple[float, bool]:
    """The two-sided p, and whether the positive gaps rank higher. Gaps of 0 are left out.

    Exact with ties too, for which SciPy approximates, or tries every pattern of signs.
    """
    gaps = gaps[gaps != 0]
    _, level, tied = np.unique(np.abs(gaps), return_inverse=True, return_counts=True)
    ranks = (2 * tied.cumsum() - tied + 1)[level]  # doubled, so that mean ranks are whole
    above, below = int(ranks[gaps > 0].sum()), int(ranks[gaps < 0].sum())
    if len(gaps) > MOST_EXACT:
        return math.erfc(abs(above - below) / np.linalg.norm(ranks) / math.sqrt(2)), above > below
    chances = np.ones(1)  # of each sum of ranks, if every sign is a coin's toss
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return min(1.0, 2 * float(chances[: min(above, below) + 1].sum())), above > below


def holm(chances: list[float]) -> list[float]:
    """p-values that allow for the number of tests (Holm 1979)."""
    order = np.argsort(chances, kind="stable")
    adjusted = np.maximum.accumulate(np.take(chances, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1.0)[np.argsort(order)].tolist())
