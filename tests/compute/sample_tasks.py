"""Tasks for the executors' tests, in a module that workers can import."""

import os
import signal
import sys
import time
from pathlib import Path

from psodbn_cli.errors import InputError


class Counted:
    """Shared data that writes a line to its log whenever it is unpickled."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with self.log.open("a") as log:
            log.write(f"{os.getpid()}\n")


class Stubborn(Exception):
    """Cannot be unpickled, since its arguments are not those of its constructor."""

    def __init__(self, one, other):
        super().__init__(f"{one} and {other}")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def is_running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def process_id(shared, task):
    return os.getpid()


def meet(folder, company):
    """Return only once `company` processes are inside this function."""
    Path(folder, str(os.getpid())).touch()
    until(lambda: len(list(Path(folder).iterdir())) >= company)
    return os.getpid()


def sign_in_and_hang(folder, hang):
    meet(folder, 2)
    time.sleep(600 * hang)


def refuse(shared, task):
    raise InputError(f"no {task}")


def refuse_stubbornly(shared, task):
    raise Stubborn(shared, task)


def die_once(shared, marker):
    """Kill the first worker to see `marker`; None is a harmless task."""
    if marker and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return shared


def die_always(log, task):
    with log.open("a") as file:
        file.write("x")
    os.kill(os.getpid(), signal.SIGKILL)


def thread_counts(shared, task):
    import numpy  # noqa: F401
    import scipy.linalg  # noqa: F401 (brings a BLAS of its own)
    from threadpoolctl import threadpool_info

    return {library["num_threads"] for library in threadpool_info()}


def tick_milliseconds(*_, dask_worker=None):
    from distributed import get_worker

    return (dask_worker or get_worker()).periodic_callbacks["tick"].callback_time


def use_every_thread_pool(shared, task):
    """Work on which torch, MKL, OpenMP and OpenBLAS start their threads if they may."""
    import numpy as np
    import torch
    from sklearn.ensemble import HistGradientBoostingRegressor

    x = np.random.default_rng(0).normal(size=(400, 400))
    trees = HistGradientBoostingRegressor(max_iter=2).fit(x[:, :5], x[:, 0])
    square = torch.from_numpy(x) @ torch.from_numpy(x)
    return square.sin().sum().item(), (x @ x).sum(), trees.predict(x[:, :5]).sum()


def has_imported(module, _):
    return module in sys.modules
