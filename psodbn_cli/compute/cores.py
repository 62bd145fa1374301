"""How many cores this process may use, and how to keep a task to one of them."""

import os
from contextlib import AbstractContextManager

from psodbn_cli.compute.memory import free_memory
from psodbn_cli.threads import one_thread

SPAWNED_BYTES = 270 * 2**20  # what a fresh Python takes once it has loaded torch and the rest


def available_cores() -> int:
    """Return the tightest of the CPU affinity, a container's quota and a Slurm allocation."""
    from joblib import cpu_count

    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(cpu_count(), int(slurm)) if slurm.isdecimal() and int(slurm) else cpu_count()


def prediction_threads() -> int:
    """Return how many threads a prediction may use: the cores, within torch's setting."""
    import torch

    return min(available_cores(), torch.get_num_threads())


def spawnable_workers(table_bytes: int) -> int:
    """Return how many workers to start afresh, each with its own libraries and copy of the table.

    A core's second hardware thread is not worth that memory. Half of it is left for the tasks.
    """
    import psutil

    cores = available_cores()
    affordable = int(free_memory() / 2 // (SPAWNED_BYTES + table_bytes))
    return max(1, min(cores, psutil.cpu_count(logical=False) or cores, affordable))


def single_threaded() -> AbstractContextManager[None]:
    """Keep the libraries that tasks compute with to one thread inside a `with` block.

    Only a loaded library can be limited. Torch may be loaded later, as `engine` limits it.
    """
    import scipy.linalg  # noqa: F401
    import sklearn  # noqa: F401

    return one_thread()
