"""One local worker process: the parent's handle on it, and the loop that it runs."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from psodbn_cli.compute.cores import single_threaded
from psodbn_cli.compute.outcome import capture

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class Worker:
    """A process that runs one task at a time. A forked one is born holding `shared`."""

    def __init__(self, shared: Any, *, fork: bool) -> None:
        self.shared = shared if fork else None
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, self.shared, fork), daemon=True)
        with theirs, _stop_signals_held(fork):
            self.process.start()

    def begin(self, function: Callable[[Any, Any], Any], shared: Any, task: Any) -> None:
        """Start a task. Its outcome, or the worker's death, makes `connection` readable."""
        news = [] if shared is self.shared else [shared]
        # Not Connection.send, whose pickler torch rewires to move tensors into shared memory.
        message = pickle.dumps((function, task, news), pickle.HIGHEST_PROTOCOL)
        self.shared = shared
        with suppress(ConnectionError):
            self.connection.send_bytes(message)

    def outcome(self) -> bytes | None:
        """The task's outcome, or None if the worker died."""
        try:
            return self.connection.recv_bytes()
        except (EOFError, OSError):
            return None

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


@contextmanager
def _stop_signals_held(fork: bool) -> Iterator[None]:
    """A child inherits the mask, so Ctrl-C cannot reach it before it has set its own handlers."""
    if sys.platform == "win32":
        yield
        return
    if not fork:
        resource_tracker.ensure_running()  # its first start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Connection, shared: Any, forked: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    if forked:
        _let_go_of_inherited_files()
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def run(message: bytes) -> Any:
        nonlocal shared
        function, task, news = pickle.loads(message)
        shared = news[0] if news else shared
        return function(shared, task)

    with single_threaded(), suppress(EOFError, OSError):  # the parent has hung up
        while True:
            connection.send_bytes(capture(partial(run, connection.recv_bytes())))


def _let_go_of_inherited_files() -> None:
    """Drop the parent's open files, as a lock on one lasts until every process has closed it."""
    # A live display's stand-ins for these take a lock that its thread may have held at the fork.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in list(Path("/proc/self/fd").iterdir()):
        if int(descriptor.name) > 2 and descriptor.is_file():
            # Not os.close: the number would be reused while a file object still refers to it.
            os.dup2(null, int(descriptor.name))
    os.close(null)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
