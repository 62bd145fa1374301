"""Fitting a run into its budget of running time."""

import math
import time
from collections.abc import Sequence

from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.dbn.trainer import Trainer

SEARCH_SHARE = 0.3  # of the time that is left when the search begins
CLOSING_SECONDS, CLOSING_SHARE = 4.0, 0.05  # kept for scoring, saving and drawing
LEAST_SHARE = 0.9  # of a budget of seconds, that training gets all the same
SLACK = 1.25  # workers do not finish together, and estimates are rough


class Budget:
    """One split's slice of the budget. Without a budget, everything is affordable."""

    def __init__(self, trainer: Trainer, seconds: float | None = None, splits: int = 1) -> None:
        self.trainer, self.number = trainer, trainer.data.number
        self.search_ends = self.finals_end = math.inf
        if seconds:
            usable = (
                max(seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS, seconds * LEAST_SHARE) / splits
            )
            session, self.finals_end = trainer.session, usable * (self.number + 1)
            begins = session.decide(f"{self.number}-begins", session.elapsed)
            self.search_ends = begins + SEARCH_SHARE * (self.finals_end - begins)

    def affordable(self, decision: str, work: float, until: float) -> float:
        """Return how many times `work`, in expected core seconds, fits in before `until`."""
        if until == math.inf or not work:
            return math.inf
        session, needed = self.trainer.session, work * self.trainer.pace * SLACK
        return session.decide(
            f"{self.number}-{decision}", lambda: max(0, until - session.elapsed()) / needed
        )

    def deadline(self, until: float, specs: Sequence[NetSpec]) -> float:
        """Return the time of day at which training is cut short, should estimates be far out.

        Work that was planned, however late, gets twice its expected time: a net that is stopped
        at once is of no use.
        """
        if until == math.inf:
            return until
        expected = self.trainer.seconds(specs) * self.trainer.pace
        return time.time() + max(until - self.trainer.session.elapsed(), 2 * expected)
