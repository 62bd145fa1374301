"""Several runs on one executor, on which a job that more than one of them needs runs once.

Each run is written as if it had the workers to itself, and blocks until its jobs are done. So each
gets a thread, but only as a place to wait: one thread runs at a time, until it needs a result.
"""

import copy
import hashlib
import pickle
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any, NamedTuple

from psodbn_cli.compute.base import Executor
from psodbn_cli.compute.tasks import Job


class Work(NamedTuple):
    """A run, as a function of the executor for its `Session`."""

    run: Callable[[Executor], None]
    family: Hashable  # equal for runs in which a split's number stands for the same data


class _Call(NamedTuple):
    function: Callable[[Any, Any], Any]
    data: Hashable  # names the data that it is called with
    job: Job
    device: str


class _Stopped(BaseException):
    """Unwinds a run because another failed, or the process was told to stop."""


def run_together(works: Sequence[Work], executor: Executor, at_once: Callable[[], int]) -> None:
    """Carry out the runs, starting each in order when fewer than `at_once()` are under way.

    A job's result is kept until all runs of its family have ended, so give those in a row.
    """
    waiting, live = deque(works), list[_RunThread]()
    unfinished = Counter(work.family for work in works)
    results: dict[Hashable, dict[bytes, Any]] = {family: {} for family in unfinished}
    shared: dict[Hashable, Any] = {}

    def serve(run: _RunThread) -> None:
        run.take(results[run.family])
        if run.ended:
            live.remove(run)
            unfinished[run.family] -= 1
            if not unfinished[run.family]:
                del results[run.family]

    try:
        while waiting or live:
            most = at_once()
            while waiting and len(live) < most:
                live.append(_RunThread(waiting.popleft(), executor))
                live[-1].start()
                serve(live[-1])
            calls = {(r.family, key): call for r in live for key, call in r.wanted.values()}
            if any(call.data not in shared for call in calls.values()):  # else the workers have it
                shared = {run.data: run.shared for run in live}
            queue = sorted(calls, key=lambda name: -calls[name].job.cost)
            with closing(executor.map(_perform, shared, map(calls.__getitem__, queue))) as done:
                for index, result in done:
                    family, key = queue[index]
                    results[family][key] = result
                    for run in [run for run in live if run.family == family]:
                        serve(run)
    finally:
        for run in live:
            run.stop()


class _RunThread(Executor):
    """One run's thread, and the executor that the run sees."""

    def __init__(self, work: Work, executor: Executor) -> None:
        super().__init__()
        self.family, self.ended, self._executor = work.family, False, executor
        self.wanted: dict[int, tuple[bytes, _Call]] = {}  # by their index in the run's `map`
        self.data: Hashable = None
        self.shared: Any = None
        self._to_run, self._from_run = SimpleQueue[Any](), SimpleQueue[BaseException | None]()
        self._thread = threading.Thread(target=self._run, args=[work.run], daemon=True)

    @property
    def workers(self) -> int:
        return self._executor.workers

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Iterable[Any]
    ) -> Generator[tuple[int, Any], None, None]:
        self.data, self.shared = (self.family, *shared), shared
        calls = [_Call(function, self.data, job, device) for job, device in tasks]
        self.wanted = {index: (_content(call.job), call) for index, call in enumerate(calls)}
        for _ in calls:
            self._from_run.put(None)
            if (reply := self._to_run.get()) is None:
                raise _Stopped
            yield reply

    def start(self) -> None:
        self._thread.start()
        self._wait()

    def take(self, results: Mapping[bytes, Any]) -> None:
        """Let the run go on for as long as it asks for results that are there."""
        while ready := [index for index, (key, _) in self.wanted.items() if key in results]:
            key, _ = self.wanted.pop(ready[0])
            self._to_run.put((ready[0], copy.deepcopy(results[key])))
            self._wait()

    def stop(self) -> None:
        self._to_run.put(None)
        if self._thread.is_alive():
            self._thread.join()

    def _wait(self) -> None:
        if error := self._from_run.get():
            raise error

    def _run(self, run: Callable[[Executor], None]) -> None:
        try:
            run(self)
        except BaseException as error:
            self._from_run.put(error)
        else:
            self.ended = True
            self._from_run.put(None)


def _content(job: Job) -> bytes:
    """Return a hash of all that a job's result depends on, besides its data.

    Its key will not do, as that stands for the same work only within one run.
    """
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # equal values give equal bytes, whether or not they are one object
    pickler.dump((job.task, job.splits))
    return digest.digest()


def _perform(shared: Mapping[Hashable, Any], call: _Call) -> Any:
    return call.function(shared[call.data], (call.job, call.device))
