import os
from types import SimpleNamespace

import joblib
import psutil
import pytest

from psodbn_cli.compute import memory
from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.errors import InputError


@pytest.mark.parametrize(
    "files",
    [
        {"groups": "0::/job/step", "job/memory.max": "4096", "job/step/memory.max": "max"},
        {"groups": "5:memory:/docker/x", "memory/memory.limit_in_bytes": "4096"},
    ],
)
def test_a_job_keeps_to_its_memory_limit(tmp_path, monkeypatch, files):
    monkeypatch.setattr(memory, "PROCESS_CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory.available_memory() == 4096


@pytest.mark.parametrize(
    ("on_node", "per_task", "cores"), [("", "", 48), ("64", "", 48), ("16", "", 16), ("16", "4", 4)]
)
def test_a_slurm_job_keeps_to_its_allocation(monkeypatch, on_node, per_task, cores):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 48)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", on_node)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", per_task)
    assert available_cores() == cores


@pytest.fixture
def laptop(monkeypatch, tmp_path):
    """Eight cores of two threads each, 16 GB of which 8 are free, and no `sysconf`."""
    monkeypatch.delattr(os, "sysconf", raising=False)
    monkeypatch.setattr(memory, "PROCESS_CGROUPS", tmp_path / "none")
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 16 if logical else 8)
    sizes = SimpleNamespace(total=16 * 2**30, available=8 * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: sizes)


def test_work_that_is_too_large_is_refused_without_sysconf(laptop):
    with pytest.raises(InputError, match=r"half of the 16\.0 GB"):
        memory.require_memory(9 * 2**30, "The swarm", "Use fewer particles.")


@pytest.mark.parametrize(
    ("asked", "gigabytes", "workers"), [(None, 0, 8), (None, 1, 3), (None, 9, 1), (12, 9, 12)]
)
def test_spawned_workers_fit_the_physical_cores_and_free_memory(laptop, asked, gigabytes, workers):
    with open_executor(asked, fork=False, table_bytes=gigabytes * 2**30) as pool:
        assert pool.workers == workers
