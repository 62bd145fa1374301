"""Chooses where tasks run: in this process, on local processes or on a Dask cluster."""

import logging
import multiprocessing
import sys
import threading
from collections.abc import Callable
from importlib.util import find_spec

from psodbn_cli.compute.base import Executor, InProcess
from psodbn_cli.compute.cores import available_cores, spawnable_workers
from psodbn_cli.errors import InputError

_log = logging.getLogger(__name__)


def open_executor(
    workers: int | None,
    *,
    fork: bool | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = _log.warning,
    table_bytes: int = 0,
) -> Executor:
    """Return `workers` local processes, by default one per core, or a Dask scheduler's workers.

    On Linux, workers are forked unless another Python thread is running, as in a notebook: a lock
    that it holds would never be released in the copy. Pass `fork=True` if such threads are known
    to be harmless, and `False` when tasks use CUDA, which does not survive a fork. A cluster uses
    `say` to explain why it is waiting or slow. Workers that are not forked each copy a table of
    `table_bytes`, so by default there are only as many as the free memory holds.
    """
    if scheduler:
        if find_spec("distributed") is None:
            raise InputError(
                '--scheduler needs Dask. In psodbn\'s folder: pip install ".[cluster]"'
            )
        from psodbn_cli.compute.cluster import DaskCluster

        return DaskCluster(scheduler, say)
    fork = threading.active_count() == 1 if fork is None else fork
    if workers is None:
        forked = fork and sys.platform == "linux"
        workers = available_cores() if forked else spawnable_workers(table_bytes)
    if workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    if workers == 1 or multiprocessing.current_process().daemon:  # which may start no others
        return InProcess()
    from psodbn_cli.compute.processes import ProcessPool

    return ProcessPool(workers, fork=fork)
