"""How much memory a run may count on."""

import math
import os
from contextlib import suppress
from pathlib import Path

from psodbn_cli.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> float:
    """The machine's bytes, or its container's if fewer; infinite where neither is known."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse work that would take over half of the memory, before any is taken."""
    if needed > (memory := available_memory()) / 2:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GB, over half of the "
            f"{memory / 2**30:,.1f} GB of memory here. {remedy}"
        )
