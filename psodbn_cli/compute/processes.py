"""A pool of local processes that outlives any one of them.

The pools of `concurrent.futures` and loky fail every pending task when a worker dies, and that of
`multiprocessing` waits for the lost task for ever. Here a death costs only the task in hand.
"""

import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from psodbn_cli.compute.base import Executor, Result, Shared, Task
from psodbn_cli.compute.outcome import unwrap
from psodbn_cli.compute.worker import Worker, import_while_waiting
from psodbn_cli.errors import PsodbnError
from psodbn_cli.threads import one_thread

ATTEMPTS = 3
_OUTDATED = object()


class ProcessPool(Executor):
    """Up to `workers` processes, started when first needed and kept from one map to the next."""

    def __init__(self, workers: int, *, fork: bool) -> None:
        super().__init__()
        self._size = workers
        self._fork = fork and sys.platform == "linux"  # macOS's system libraries crash after one
        self._idle: list[Worker] = []
        self._alive: set[Worker] = set()
        self._to_import: list[str] = []

    def __exit__(self, *error: object) -> None:
        self._retire(*self._alive)
        self._idle.clear()
        super().__exit__(*error)

    def preload(self, for_tasks: Sequence[str], for_caller: Sequence[str] = ()) -> None:
        """Start spawned workers now, so that they import side by side with this process."""
        if not self._fork:
            missing = self._size - len(self._alive)
            self._idle += [self._start(None, for_tasks) for _ in range(missing)]
        import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

        self._on_exit.enter_context(one_thread())
        self._to_import = [name for name in (*for_tasks, *for_caller) if name not in sys.modules]

    @property
    def workers(self) -> int:
        return self._size

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[tuple[int, Result], None, None]:
        work = list(tasks)
        waiting = deque(range(len(work)))
        running: dict[Worker, int] = {}
        deaths: Counter[int] = Counter()

        def dispatch() -> None:
            free = min(self._size - len(running), len(waiting))
            # All are started before any is sent data, so that they load Python side by side.
            taken = {self._take(shared): waiting.popleft() for _ in range(free)}
            running.update(taken)
            for worker, index in taken.items():
                worker.begin(function, shared, work[index])

        try:
            dispatch()
            while running:
                ready = self._wait([worker.connection for worker in running])
                worker = next(worker for worker in running if worker.connection in ready)
                outcome = worker.outcome()
                index = running.pop(worker)
                if outcome is None:
                    self._retire(worker)
                    deaths[index] += 1
                    if deaths[index] == ATTEMPTS:
                        raise PsodbnError(
                            f"{ATTEMPTS} workers died on one task (last exit code "
                            f"{worker.process.exitcode}), most likely for lack of memory. "
                            "Use fewer --workers, smaller nets or a machine with more memory."
                        )
                    waiting.appendleft(index)
                    dispatch()
                    continue
                self._idle.append(worker)
                result = unwrap(outcome)
                dispatch()  # first, so that the worker is busy while the caller stores the result
                yield index, result
        finally:
            self._retire(*running)

    def _wait(self, connections: Sequence[Connection]) -> list[Any]:
        """Return the connections that are readable, once there is one."""
        if self._to_import:
            import_while_waiting(self._to_import, connections)
            if not self._to_import:
                self._on_exit.enter_context(one_thread())
                for worker in self._alive if self._fork else ():
                    worker.shared = _OUTDATED  # a fresh fork need not import anything
        return wait(connections)

    def _take(self, shared: Any) -> Worker:
        while self._idle:
            worker = self._idle.pop()
            # A fresh fork gets new data without a copy; a spawned worker is cheaper to send it to.
            if worker.process.is_alive() and (worker.shared is shared or not self._fork):
                return worker
            self._retire(worker)
        return self._start(shared)

    def _start(self, shared: Any, modules: Sequence[str] = ()) -> Worker:
        try:
            worker = Worker(shared, modules, fork=self._fork)
        except OSError as error:
            raise PsodbnError(f"Cannot start a worker: {error}. Use fewer --workers.") from error
        self._alive.add(worker)
        return worker

    def _retire(self, *workers: Worker) -> None:
        for worker in workers:
            worker.kill()
        for worker in workers:  # only now, so that they free their memory side by side
            worker.process.join()
            self._alive.discard(worker)
