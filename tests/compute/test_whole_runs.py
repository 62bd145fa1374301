"""The real command gives the same run on one process, on several and on a Dask cluster."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from psodbn_cli.compute.processes import ProcessPool
from psodbn_cli.store.journal import Journal

# The command, killed without warning when its fourth task comes back.
KILLED = """
import itertools, os, signal
from psodbn_cli.cli.app import main
from psodbn_cli.store.journal import Journal

write, count = Journal.write, itertools.count(1)

def dying(*arguments, **options):
    if next(count) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return write(*arguments, **options)

Journal.write = dying
main()
"""


@pytest.fixture(scope="module")
def cluster(start_cluster, tasks):
    from distributed import Client

    cluster = start_cluster()
    cluster.workers = [cluster.add_worker() for _ in range(2)]
    with Client(cluster.address, set_as_default=False) as client:
        tasks.until(lambda: len(client.nthreads()) == 2)
    return cluster


def search(psodbn, config, out, *options):
    reply = psodbn("search", config, "--out", out, *options)
    assert reply.code == 0, reply.err
    return reply


def test_every_mode_gives_the_local_result_on_a_cluster(psodbn, mode_config, cluster, outputs):
    search(psodbn, mode_config, "local", "--workers", 1)
    search(psodbn, mode_config, "dask", "--scheduler", cluster.address)
    assert outputs("dask") == outputs("local")


def test_a_killed_driver_is_resumed_locally(psodbn, config_file, cluster, finished_run, outputs):
    command = ["search", config_file, "--out", "run", "--scheduler", cluster.address]
    assert subprocess.run([sys.executable, "-c", KILLED, *command]).returncode == -signal.SIGKILL
    kept = {path: path.stat().st_mtime_ns for path in Path("run/journal").iterdir()}
    assert psodbn("resume", "run", "--workers", 1).code == 0
    assert outputs("run") == outputs(finished_run)
    assert len(kept) == 3 and kept == {path: path.stat().st_mtime_ns for path in kept}


def test_a_study_killed_on_a_cluster_continues_to_the_local_tables(psodbn, config_file, cluster):
    study = ["study", config_file, "--vary", "pso.method=[pso, de]", "--seeds", "1", "--out"]
    remote = [*study, "dask", "--scheduler", cluster.address]
    assert subprocess.run([sys.executable, "-c", KILLED, *remote]).returncode == -signal.SIGKILL
    assert psodbn(*remote).code == psodbn(*study, "local", "--workers", 1).code == 0
    assert Path("dask/summary.csv").read_bytes() == Path("local/summary.csv").read_bytes()


def test_a_worker_without_the_gpu_asked_for_says_so(psodbn, config_file, cluster):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("the workers have a GPU")
    reply = psodbn("search", config_file, "--scheduler", cluster.address, "--device", "cuda")
    assert reply.code == 2 and "sees no CUDA GPU on" in reply.err


def test_a_worker_killed_mid_run_changes_nothing(
    psodbn, config_file, cluster, finished_run, outputs, monkeypatch
):
    write, count = Journal.write, itertools.count(1)

    def killing(*arguments, **options):
        if next(count) == 3:
            cluster.workers[0].kill()
        return write(*arguments, **options)

    monkeypatch.setattr(Journal, "write", killing)
    search(psodbn, config_file, "run", "--scheduler", cluster.address)
    assert cluster.workers[0].wait() == -signal.SIGKILL
    assert outputs("run") == outputs(finished_run)


def test_an_unreachable_scheduler_leaves_no_folder(psodbn, config_file):
    pytest.importorskip("distributed")
    reply = psodbn("search", config_file, "--out", "run", "--scheduler", "tpc://127.0.0.1:1")
    assert reply.code == 2 and "Cannot reach a Dask scheduler" in reply.err
    assert not Path("run").exists()


def test_repeats_share_the_workers_and_give_the_same_run(psodbn, config_file, outputs, monkeypatch):
    original, splits = ProcessPool.map, []

    def watched(pool, function, shared, calls):
        splits.append(len({job.splits for job, _ in calls}))
        return original(pool, function, shared, calls)

    monkeypatch.setattr(ProcessPool, "map", watched)
    repeats = "--set", "repeats=3", "--set", "pso.patience=1"
    search(psodbn, config_file, "one", "--workers", 1, *repeats)
    assert "Search 1-2/3" in search(psodbn, config_file, "two", "--workers", 2, *repeats).err
    assert splits[0] == 2 and splits[-1] == 1
    assert outputs("two") == outputs("one")


def test_a_budget_keeps_repeats_apart(psodbn, config_file):
    options = "--workers", 2, "--set", "repeats=2", "--set", "budget=1h", "--no-finals"
    assert "Search 2/2" in search(psodbn, config_file, "run", *options).err
