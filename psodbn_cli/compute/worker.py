"""One local worker process: the parent's handle on it, and the loop that it runs."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.backend.process import LokyProcess

from psodbn_cli.compute.outcome import capture
from psodbn_cli.startup import collect_less
from psodbn_cli.threads import one_thread

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
ONE_THREAD = {  # a worker's environment, which libraries read as they load
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


class Worker:
    """A process that runs one task at a time, and imports the `modules` while it has none.

    A forked one is born holding `shared`.
    """

    def __init__(self, shared: Any, modules: Sequence[str] = (), *, fork: bool) -> None:
        self.shared = shared if fork else None
        self.connection, their_end = multiprocessing.Pipe()
        # Nothing is sent on this one: it closes when the parent dies, even in mid-task.
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        inherited = (self.connection, self._lifeline) if fork else ()
        arguments = their_end, lifeline, inherited, self.shared, list(modules)
        self.process: Any
        if fork:
            self.process = multiprocessing.get_context("fork").Process(None, _serve, args=arguments)
        else:  # unlike multiprocessing's, loky's process does not run the caller's script again
            self.process = LokyProcess(None, _serve, args=arguments, env=ONE_THREAD)
        self.process.daemon = True
        with their_end, lifeline, _stop_signals_held(fork):
            self.process.start()

    def begin(self, function: Callable[[Any, Any], Any], shared: Any, task: Any) -> None:
        """Start a task. Its outcome, or the worker's death, makes `connection` readable."""
        new_data = [] if shared is self.shared else [shared]
        # Not Connection.send, whose pickler torch rewires to move tensors into shared memory.
        message = pickle.dumps((function, task, new_data), pickle.HIGHEST_PROTOCOL)
        self.shared = shared
        with suppress(ConnectionError):
            self.connection.send_bytes(message)

    def outcome(self) -> bytes | None:
        """Return the task's outcome, or None if the worker died."""
        try:
            return self.connection.recv_bytes()
        except (EOFError, OSError):
            return None

    def kill(self) -> None:
        """Kill the process, which must then be joined."""
        if self.process.is_alive():  # a loky process has no `kill`; on Windows any signal kills
            with suppress(OSError):
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.connection.close()
        self._lifeline.close()


def import_while_waiting(modules: list[str], connections: Sequence[Connection]) -> None:
    """Import modules from the front of the list, removing each, until a connection is readable."""
    while modules and not wait(connections, 0):
        with suppress(Exception):  # the code that needs the module reports its failure
            import_module(modules.pop(0))


@contextmanager
def _stop_signals_held(fork: bool) -> Iterator[None]:
    """Block Ctrl-C and SIGTERM, which a child then inherits until it has set its handlers."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        if not fork:  # their first start would lift the mask
            resource_tracker.ensure_running()
            loky_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    connection: Connection,
    lifeline: Connection,
    inherited: tuple[Connection, ...],
    shared: Any,
    modules: list[str],
) -> None:
    """Run tasks until the parent hangs up. `inherited` are a fork's copies of its pipe ends."""
    os.environ.update(ONE_THREAD)
    collect_less()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    for parents_end in inherited:
        parents_end.close()
    if inherited:
        _close_inherited_files()
    threading.Thread(target=_exit_with_parent, args=[lifeline], daemon=True).start()

    def run(message: bytes) -> Any:
        nonlocal shared
        function, task, new_data = pickle.loads(message)
        shared = new_data[0] if new_data else shared
        return function(shared, task)

    with one_thread(), suppress(EOFError, OSError):  # the parent has hung up
        while True:
            import_while_waiting(modules, [connection])
            connection.send_bytes(capture(partial(run, connection.recv_bytes())))


def _close_inherited_files() -> None:
    """Drop the parent's open files, as a lock on one lasts until every process has closed it."""
    # A live display's stand-ins for these take a lock that its thread may have held at the fork.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in list(Path("/proc/self/fd").iterdir()):
        if int(descriptor.name) > 2 and descriptor.is_file():
            # Not os.close: the number would be reused while a file object still refers to it.
            os.dup2(null, int(descriptor.name))
    os.close(null)


def _exit_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
