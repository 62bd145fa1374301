"""What a mode works with: its folder, its display, and a map that never repeats finished work."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from psodbn_cli.compute.executor import Executor
from psodbn_cli.config.run import RunConfig
from psodbn_cli.experiments.progress import Progress
from psodbn_cli.store.clock import Clock
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.journal import Arrays, Journal

Shared = TypeVar("Shared")
Task = TypeVar("Task")


def perform(shared: Shared, task: Callable[[Shared], Arrays]) -> Arrays:
    """The function to map over tasks that are themselves callable."""
    return task(shared)


@dataclass(frozen=True)
class _Timed:
    """A task function that also reports how long it ran on its worker."""

    function: Callable[[Any, Any], Arrays]

    def __call__(self, shared: Any, task: Any) -> tuple[Arrays, float]:
        start = time.perf_counter()
        return self.function(shared, task), time.perf_counter() - start


class Session:
    """One process's hold on a run."""

    def __init__(
        self,
        *,
        folder: RunFolder,
        executor: Executor,
        clock: Clock,
        progress: Progress,
        rounds: list[RunConfig],
        device: str = "cpu",
        finals: bool = True,
    ) -> None:
        self.folder = folder
        self.progress = progress
        self.rounds = rounds  # a config per finished final round, then the current one's
        self.device = device
        self.finals = finals  # False: stop after the search
        self.workers = executor.workers
        self._executor = executor
        self._clock = clock
        self._journal = Journal(folder)
        self._seconds: dict[str, float] = {}

    def map(
        self,
        function: Callable[[Shared, Task], Arrays],
        shared: Shared,
        tasks: Mapping[str, Task],
        costs: Mapping[str, float] | None = None,
    ) -> dict[str, Arrays]:
        """`function(shared, task)` for each task, from the journal where it has run before.

        A key is a file name, and stands for the same work throughout the run and its rounds.
        Progress advances by each task's cost, 1 by default.
        """
        cost = costs or dict.fromkeys(tasks, 1.0)
        results: dict[str, Arrays] = {}
        for key in tasks:
            if entry := self._journal.read(key):
                results[key], self._seconds[key] = entry.arrays, entry.seconds
                self.progress.advance(cost[key], replayed=True)
            elif key in self._journal:
                self.progress.say(f"The journal entry {key} is damaged, so its work is redone.")

        # Dearest first, so that no worker starts a long task while the others are finishing.
        missing = sorted((key for key in tasks if key not in results), key=lambda key: -cost[key])
        queue = [tasks[key] for key in missing]
        with closing(self._executor.map(_Timed(function), shared, queue)) as finished:
            for index, (arrays, seconds) in finished:
                key = missing[index]
                entry = self._journal.write(key, arrays, seconds)
                results[key], self._seconds[key] = entry.arrays, entry.seconds
                self.progress.advance(cost[key])
        return {key: results[key] for key in tasks}

    def seconds(self, key: str) -> float:
        """How long a task that `map` has returned ran, whichever process ran it."""
        return self._seconds[key]

    def elapsed(self) -> float:
        """Seconds of running time, counted across restarts."""
        return self._clock.elapsed()

    def decide(self, key: str, compute: Callable[[], float]) -> float:
        """Make a decision that depends on the clock once, so that a replay makes the same one."""
        key = f"decision-{key}"
        entry = self._journal.read(key) or self._journal.write(
            key, {"value": np.array(compute())}, seconds=0.0
        )
        return entry.arrays["value"].item()
