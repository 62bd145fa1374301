"""The control groups by which containers and batch systems limit a process on Linux."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, whose limits bind it too."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                group = Path(name.lstrip("/"))
                yield from (CGROUP_ROOT / controllers / path for path in (group, *group.parents))
