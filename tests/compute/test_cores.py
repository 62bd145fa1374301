import os

import pytest

from psodbn_cli.compute import cgroups, cores
from psodbn_cli.compute.memory import available_memory

V1 = "cpu,cpuacct/cpu.cfs_"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")


@pytest.fixture(autouse=True)
def big_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)
    monkeypatch.setattr(cgroups, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "CGROUP_ROOT", tmp_path)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 48),
        ({"own": "0::/", "cpu.max": "max 100000"}, 48),
        ({"own": "0::/", "cpu.max": "400000 100000"}, 4),
        ({"own": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"own": "0::/", "cpu.max": "6400000 100000"}, 48),
        ({"own": "0::/a/b", "a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ({"own": "3:cpu,cpuacct:/docker/x", V1 + "quota_us": "200", V1 + "period_us": "100"}, 2),
        ({"own": "3:cpu,cpuacct:/", V1 + "quota_us": "-1", V1 + "period_us": "100"}, 48),
    ],
)
def test_the_tightest_of_affinity_and_quotas_counts(tmp_path, files, expected):
    write(tmp_path, files)
    assert cores.available_cores() == expected


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/job/step", "job/memory.max": "4096", "job/step/memory.max": "max"},
        {"own": "5:memory:/docker/x", "memory/memory.limit_in_bytes": "4096"},
    ],
)
def test_a_job_keeps_to_its_memory_limit(tmp_path, files):
    write(tmp_path, files)
    assert available_memory() == 4096


def test_a_slurm_job_keeps_to_its_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "16")
    assert cores.available_cores() == 16
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert cores.available_cores() == 4


def test_thread_settings_are_put_back(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    with cores.single_threaded():
        assert os.environ["OMP_NUM_THREADS"] == os.environ["MKL_NUM_THREADS"] == "1"
    assert os.environ["OMP_NUM_THREADS"] == "7"
    assert "MKL_NUM_THREADS" not in os.environ
