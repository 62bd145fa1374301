"""How much memory a run may count on."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from psodbn_cli.errors import InputError

PROCESS_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def available_memory() -> float:
    """Return the machine's bytes, or its container's or job's if fewer."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for group, name in product(_memory_cgroups(), ["memory.max", "memory.limit_in_bytes"]):
        with suppress(OSError, ValueError):
            limits.append(int((group / name).read_text()))
    return min(limits)


def free_memory() -> float:
    """Return the bytes that new processes could take now without swapping."""
    import psutil

    return min(psutil.virtual_memory().available, available_memory())


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse work that would take over half of the memory, before any is taken."""
    if needed > (memory := available_memory()) / 2:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GB, over half of the "
            f"{memory / 2**30:,.1f} GB of memory here. {remedy}"
        )


def _memory_cgroups() -> Iterator[Path]:
    """Yield the folders of this process's Linux control group and of its ancestors.

    Neither joblib nor psutil reads their memory limits, by which Slurm and containers kill a job.
    """
    with suppress(OSError):
        for line in PROCESS_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):  # version 2 names none
                group = Path(name.lstrip("/"))
                yield from (CGROUP_ROOT / controllers / path for path in (group, *group.parents))
