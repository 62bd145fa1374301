"""How much memory a run may count on."""

import math
import os
from contextlib import suppress
from itertools import product

from psodbn_cli.compute.cgroups import cgroups
from psodbn_cli.errors import InputError


def available_memory() -> float:
    """The machine's bytes, or its container's or job's if fewer; infinite if none is known."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for group, name in product(cgroups("memory"), ["memory.max", "memory.limit_in_bytes"]):
        with suppress(OSError, ValueError):
            limits.append(int((group / name).read_text()))
    return min(limits)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse work that would take over half of the memory, before any is taken."""
    if needed > (memory := available_memory()) / 2:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GB, over half of the "
            f"{memory / 2**30:,.1f} GB of memory here. {remedy}"
        )
