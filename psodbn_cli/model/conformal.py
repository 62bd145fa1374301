"""Split conformal prediction: a bound that a new error stays under with a given probability."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from psodbn_cli.errors import InputError

DEFAULT_LEVEL = 0.9
RADIUS = "radius"  # the column that bounds the error of a position
KEPT_SCORES = 200  # of a larger sample; they lie closer together towards the top
TAIL_SCORES = 10  # the largest, which tell how long the tail is


@dataclass(frozen=True, eq=False)
class Conformal:
    """Held-out scores, such as absolute errors, and the probability that a new one is no larger."""

    scores: np.ndarray  # ascending
    levels: np.ndarray  # ascending, and below 1

    @property
    def highest_level(self) -> float:
        """The level above which there were too few scores, so that `quantile` extrapolates."""
        return float(self.levels[-1])

    def quantile(self, level: float) -> float:
        """Return the score that a new row does not exceed with this probability.

        Above `highest_level` the tail is taken to be exponential.
        """
        if level <= self.highest_level:
            return float(np.interp(level, self.levels, self.scores))
        # A new excess over a threshold passes m with the probability (1 + m / sum) ** -count,
        # given the sum of `count` earlier excesses.
        count = min(TAIL_SCORES, len(self.scores) // 2)
        threshold, rarity = self.scores[-1 - count], (1 - self.levels[-1 - count]) / (1 - level)
        excess = np.sum(self.scores[-1 - count :] - threshold) * (rarity ** (1 / max(1, count)) - 1)
        return float(max(self.scores[-1], threshold + excess))


def fit_conformal(scores: np.ndarray, groups: np.ndarray | None = None) -> Conformal:
    """Fit on the scores of held-out rows, of which there must be at least one.

    The k-th least of n scores has the level k / (n + 1) (Vovk et al. 2005). Rows of one group count
    as fewer, as far as their scores are alike.
    """
    order, count = np.argsort(scores, kind="stable"), len(scores)
    scores, rows = scores[order], count if groups is None else _effective_rows(groups[order])
    ranks = np.arange(1, count + 1)
    if count > KEPT_SCORES:
        ranks = np.unique(count + 1 - np.geomspace(1, count, KEPT_SCORES).round().astype(int))
    return Conformal(scores[ranks - 1], ranks / count * rows / (rows + 1))


def checked_level(level: object) -> float:
    """Return the level of an interval as a number, or refuse it."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(
            f"An interval's level lies between 0 and 1, such as 0.9 for 90%. It is {level!r}."
        )
    return float(level)


def _effective_rows(groups: np.ndarray) -> float:
    """Return how many independent rows these are worth, given in the order of their scores.

    That is their number over the design effect (Kish 1965) of the scores' ranks.
    """
    _, codes = np.unique(groups, return_inverse=True)
    ranks = np.arange(len(groups)) - (len(groups) - 1) / 2
    sums = np.bincount(codes, ranks)
    ratio = (1 - 1 / len(sums)) * (np.sum(ranks**2) + 1) / (np.sum(sums**2) + 1)
    return float(np.clip(len(groups) * ratio, len(sums), len(groups)))
