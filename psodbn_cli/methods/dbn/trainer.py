"""Trains any list of nets as stacks, each of which is a job for a worker."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from psodbn_cli.compute.session import Session
from psodbn_cli.compute.tasks import Arrays, Routine, task_key
from psodbn_cli.methods.dbn.cross_validation import CrossValidation
from psodbn_cli.methods.dbn.hyperparameters import TrainingOptions
from psodbn_cli.methods.dbn.stacks import NetSpec, plan_stacks, stack_seconds
from psodbn_cli.methods.dbn.training import StackTask
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.nets import split_arrays


class Trainer:
    """Remembers every net that it has trained, and never trains one twice."""

    def __init__(self, session: Session, data: TrainingData, stack_size: int) -> None:
        self.session, self.data, self.stack_size = session, data, stack_size
        self.results: dict[tuple[NetSpec, TrainingOptions], Arrays] = {}
        self._expected, self._taken = 0.1, 0.15  # until measured, assume a slower machine

    def seconds(self, specs: Sequence[NetSpec]) -> float:
        """Return how long these nets should take on one core."""
        return sum(self.seconds_by_stack(specs))

    def seconds_by_stack(self, specs: Sequence[NetSpec]) -> list[float]:
        """Return how long each stack of these nets should take."""
        return [stack_seconds(stack, self.data) for stack in self._stacks(specs)]

    @property
    def pace(self) -> float:
        """Seconds on the clock for each expected second of work, judging by the tasks so far."""
        return self._taken / self._expected / self.session.workers

    def train(
        self, specs: Sequence[NetSpec], options: TrainingOptions, progress: float
    ) -> Routine[list[Arrays]]:
        """Return each net's result, with its share of the `seconds` that its stack took.

        The display advances by `progress` in all.
        """
        options = replace(options, device=self.session.device)
        missing = [spec for spec in dict.fromkeys(specs) if (spec, options) not in self.results]
        stacks = (StackTask(tuple(stack), options) for stack in self._stacks(missing))
        tasks = {task_key("final" if options.keep else "light", task): task for task in stacks}
        expected = {key: stack_seconds(task.specs, self.data) for key, task in tasks.items()}
        total = sum(expected.values())
        if not tasks:
            self.session.progress.advance(progress, replayed=True)
        done = yield from self.data.run(
            tasks, {k: progress * s / total for k, s in expected.items()}
        )
        self._expected += total
        for key, (arrays, seconds) in done.items():
            self._taken += seconds
            share = {"seconds": np.array(seconds / len(tasks[key].specs))}
            for spec, result in zip(tasks[key].specs, split_arrays(arrays), strict=True):
                self.results[spec, options] = result | share
        return [self.results[spec, options] for spec in specs]

    def cross_validate(
        self,
        nets: Sequence[Sequence[Sequence[NetSpec]]],
        options: TrainingOptions,
        progress: float,
    ) -> Routine[list[CrossValidation]]:
        """Train several results of `net_specs` together."""
        results = iter((yield from self.train([*chain(*chain(*nets))], options, progress)))
        return [
            CrossValidation(
                self.data, specs, [[next(results) for _ in seed] for seed in specs], options.measure
            )
            for specs in nets
        ]

    def _stacks(self, specs: Sequence[NetSpec]) -> list[list[NetSpec]]:
        return plan_stacks(specs, self.data, self.stack_size, self.session.begun_on_gpu)
