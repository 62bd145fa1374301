"""Whether one set of test scores differs from another by more than chance."""

import math
from typing import NamedTuple

import numpy as np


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
    from scipy import stats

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
