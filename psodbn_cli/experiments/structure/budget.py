"""Fitting a run into its budget of running time."""

import math
import time
from collections.abc import Sequence

from psodbn_cli.experiments.dbn.stacks import Fit
from psodbn_cli.experiments.dbn.trainer import Trainer

SEARCH_SHARE = 0.4
CLOSING_SECONDS, CLOSING_SHARE = 4.0, 0.05  # kept for scoring, saving and drawing
SLACK = 1.25  # workers do not finish together, and estimates are rough


class Budget:
    """One repeat's slice of the budget. Without one, everything is affordable."""

    def __init__(self, trainer: Trainer, seconds: float | None, repeat: int, repeats: int) -> None:
        self.trainer, self.repeat = trainer, repeat
        self.search_ends = self.finals_end = math.inf
        if seconds:
            usable = max(seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS, seconds / 2) / repeats
            self.search_ends = usable * (repeat + SEARCH_SHARE)
            self.finals_end = usable * (repeat + 1)

    def affordable(self, decision: str, work: float, until: float) -> float:
        """How many times `work`, in expected core seconds, fits in before `until`."""
        if until == math.inf or not work:
            return math.inf
        session, needed = self.trainer.session, work * self.trainer.pace * SLACK
        return session.decide(
            f"{self.repeat}-{decision}", lambda: max(0, until - session.elapsed()) / needed
        )

    def deadline(self, until: float, fits: Sequence[Fit]) -> float:
        """The time of day at which training is cut short, should the estimates be far out.

        Work that was planned, however late, gets twice its expected time: a net that is stopped
        at once is of no use.
        """
        if until == math.inf:
            return until
        expected = self.trainer.seconds(fits) * self.trainer.pace
        return time.time() + max(until - self.trainer.session.elapsed(), 2 * expected)
