"""Fitting a run into its budget of running time."""

import math
import time
from collections.abc import Sequence

from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.dbn.trainer import Trainer
from psodbn_cli.methods.training_data import TrainingData

SEARCH_SHARE = 0.3  # of the time that is left when the search begins
CLOSING_SECONDS, CLOSING_SHARE = 4.0, 0.05  # kept for scoring, saving and drawing
LEAST_SHARE = 0.9  # of a budget of seconds, that training gets all the same
# Seconds to score, write and draw a training row and its share of the test rows: for the row, for
# each of its outputs and for each of its features. Measured on a million rows.
ROW_SECONDS, OUTPUT_SECONDS, FEATURE_SECONDS = 4e-6, 1e-6, 6e-8
SLACK = 1.25  # workers do not finish together, and estimates are rough


class Budget:
    """One split's slice of the budget. Without a budget, everything is affordable."""

    def __init__(self, trainer: Trainer, seconds: float | None = None, splits: int = 1) -> None:
        self.trainer, self.number = trainer, trainer.data.number
        self.search_ends = self.finals_end = math.inf
        self.workers = 1.0
        if seconds:
            usable = max(seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS, seconds * LEAST_SHARE)
            self.finals_end = usable * (self.number + 1) / splits - _scoring_seconds(trainer.data)
            session = trainer.session
            self.workers = session.decide(f"{self.number}-workers", lambda: session.workers)
            begins = session.decide(f"{self.number}-begins", session.elapsed)
            self.search_ends = begins + SEARCH_SHARE * (self.finals_end - begins)

    def work(self, specs: Sequence[NetSpec], beside: float = 0.0) -> float:
        """Return the core seconds of training these nets at once with other work, `beside`.

        Workers that can only wait for the slowest stack count too, beyond what `SLACK` allows.
        """
        seconds = self.trainer.seconds_by_stack(specs)
        return max(sum(seconds) + beside, max(seconds) * self.workers / SLACK)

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


def _scoring_seconds(data: TrainingData) -> float:
    """Return the time after training that grows with the table, and that no plan can cut."""
    row = ROW_SECONDS + OUTPUT_SECONDS * data.outputs + FEATURE_SECONDS * len(data.features)
    return len(data.y) * row
