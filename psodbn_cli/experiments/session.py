"""What a mode works with: its folder, its display, and a map that never repeats finished work."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from psodbn_cli.compute.executor import Executor
from psodbn_cli.compute.lockstep import Lockstep
from psodbn_cli.config.run import RunConfig
from psodbn_cli.experiments.progress import Progress
from psodbn_cli.store.clock import Clock
from psodbn_cli.store.folder import RunFolder
from psodbn_cli.store.journal import Arrays, Journal

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")


def perform(shared: Shared, task: Callable[[Shared], Arrays]) -> Arrays:
    """The function to map over tasks that are themselves callable."""
    return task(shared)


@dataclass(frozen=True)
class _Batch:
    """The arguments of one `Session.map`."""

    function: Callable[[Any, Any], Arrays]
    shared: Any
    tasks: Mapping[str, Any]
    costs: Mapping[str, float]


@dataclass(frozen=True)
class _Call:
    """A task as a worker gets it. `shared` names its data among all that the worker holds."""

    function: Callable[[Any, Any], Arrays]
    shared: int
    task: Any
    device: str


def _timed(held: Mapping[int, Any], call: _Call) -> tuple[Arrays, float]:
    """The task's result, and how long it ran."""
    from psodbn_cli.nets.device import running_on  # imports torch

    with running_on(call.device):
        start = time.perf_counter()
        return call.function(held[call.shared], call.task), time.perf_counter() - start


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
        self._executor = executor
        self._clock = clock
        self._journal = Journal(folder)
        self._seconds: dict[str, float] = {}
        self._lockstep = Lockstep(self._map_batches)
        self._held: dict[int, Any] = {}  # the workers' data, by `id`
        if device == "cuda" and self._journal.is_empty():
            self.decide("gpu", lambda: 1.0)
        # Tasks planned for the first device stay the run's tasks, so that none is done twice.
        self.begun_on_gpu = "decision-gpu" in self._journal

    @property
    def workers(self) -> int:
        """As of now: a cluster's come and go."""
        return self._executor.workers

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
        batch = _Batch(function, shared, tasks, costs or dict.fromkeys(tasks, 1.0))
        return self._lockstep.ask(batch)

    def side_by_side(self, routines: Sequence[Callable[[], Result]]) -> list[Result]:
        """Call independent routines, giving the workers the tasks of all their maps at once."""
        return self._lockstep.run(routines)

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

    def _map_batches(self, batches: list[_Batch]) -> list[dict[str, Arrays]]:
        needed = {id(batch.shared): batch.shared for batch in batches}
        if not needed.keys() <= self._held.keys():  # the same object is not sent again
            self._held = needed
        calls = {
            key: _Call(batch.function, id(batch.shared), task, self.device)
            for batch in batches
            for key, task in batch.tasks.items()
        }
        cost = {key: own for batch in batches for key, own in batch.costs.items()}
        results = self._replay_or_run(calls, cost)
        return [{key: results[key] for key in batch.tasks} for batch in batches]

    def _replay_or_run(self, calls: dict[str, _Call], cost: dict[str, float]) -> dict[str, Arrays]:
        results: dict[str, Arrays] = {}
        for key in calls:
            if entry := self._journal.read(key):
                results[key], self._seconds[key] = entry.arrays, entry.seconds
                self.progress.advance(cost[key], replayed=True)
            elif key in self._journal:
                self.progress.say(f"The journal entry {key} is damaged, so its work is redone.")

        # Dearest first, so that no worker starts a long task while the others are finishing.
        missing = sorted((key for key in calls if key not in results), key=lambda key: -cost[key])
        queue = [calls[key] for key in missing]
        with closing(self._executor.map(_timed, self._held, queue)) as finished:
            for index, (arrays, seconds) in finished:
                key = missing[index]
                entry = self._journal.write(key, arrays, seconds)
                results[key], self._seconds[key] = entry.arrays, entry.seconds
                self.progress.advance(cost[key])
        return results
