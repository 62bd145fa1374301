"""Running sequential routines side by side, so that their requests can be served together."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")
Result = TypeVar("Result")

_ABANDONED = object()


class Lockstep(Generic[Request, Reply]):
    """Each routine runs up to its next `ask`; then `serve` replies to all, and they go on.

    A routine's thread only keeps its place. One runs at a time, in a fixed order, so they may
    share anything, torch's process-wide flags included.
    """

    def __init__(self, serve: Callable[[list[Request]], list[Reply]]) -> None:
        self._serve = serve
        self._routine = threading.local()

    def ask(self, request: Request) -> Reply:
        """Outside `run`, the request is served at once."""
        if not hasattr(self._routine, "queues"):
            return self._serve([request])[0]
        requests, replies = self._routine.queues
        requests.put(request)
        if (reply := replies.get()) is _ABANDONED:
            raise GeneratorExit
        return reply

    def run(self, routines: Sequence[Callable[[], Result]]) -> list[Result]:
        """What each routine returns. An exception in one, or in `serve`, ends them all."""
        if len(routines) == 1:
            return [routines[0]()]
        with ExitStack() as stack:
            coroutines = [stack.enter_context(closing(self._coroutine(own))) for own in routines]
            replies: dict[Any, Any] = dict.fromkeys(coroutines)
            results = {}
            while replies:
                requests = {}
                for coroutine, reply in replies.items():
                    try:
                        requests[coroutine] = coroutine.send(reply)
                    except StopIteration as end:
                        results[coroutine] = end.value
                served = self._serve([*requests.values()]) if requests else []
                replies = dict(zip(requests, served, strict=True))
        return [results[coroutine] for coroutine in coroutines]

    def _coroutine(self, routine: Callable[[], Result]) -> Generator[Request, Reply, Result]:
        """The routine as a generator that yields wherever it asks, however deep the call."""
        requests: SimpleQueue[Any] = SimpleQueue()
        replies: SimpleQueue[Any] = SimpleQueue()

        def begin() -> Result:
            self._routine.queues = requests, replies
            return routine()

        with ThreadPoolExecutor(1) as thread:
            try:
                outcome = thread.submit(begin)
                outcome.add_done_callback(requests.put)
                while (request := requests.get()) is not outcome:
                    replies.put((yield request))
            finally:
                replies.put(_ABANDONED)
        return outcome.result()
