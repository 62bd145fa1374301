"""Whole runs on spawned workers, which are the only kind on Windows and macOS."""

import subprocess
import sys
from pathlib import Path

import pytest

from psodbn_cli.compute.processes import ProcessPool

# The command, which names its workers and stands still when its fourth task comes back.
STALLING = """
import itertools, multiprocessing, time
from psodbn_cli.cli.app import main
from psodbn_cli.compute.processes import ProcessPool
from psodbn_cli.store.journal import Journal

start, write, count = ProcessPool.__init__, Journal.write, itertools.count(1)

def stalling(*arguments):
    if next(count) == 4:
        print("workers", *(child.pid for child in multiprocessing.active_children()), flush=True)
        time.sleep(600)
    return write(*arguments)

ProcessPool.__init__ = lambda pool, workers, fork: start(pool, workers, fork=False)
Journal.write = stalling
main()
"""


@pytest.fixture(scope="module")
def pool():
    with ProcessPool(2, fork=False) as pool:
        yield pool


@pytest.fixture
def spawned(pool, monkeypatch):
    """Give every run with two workers the same spawned ones, as they take seconds to start."""
    monkeypatch.setattr(ProcessPool, "map", lambda _, *work, run=pool.map: run(*work))


def test_every_mode_gives_the_result_of_one_process(psodbn, mode_config, spawned, outputs):
    for workers in 1, 2:
        reply = psodbn("search", mode_config, "--out", workers, "--workers", workers)
        assert reply.code == 0, reply.err
    assert outputs("2") == outputs("1")


def test_a_study_gives_the_table_of_one_process(psodbn, config_file, spawned):
    study = "study", config_file, "--vary", "pso.method=[pso, de]", "--seeds", 1
    for workers in 1, 2:
        assert psodbn(*study, "--out", workers, "--workers", workers).code == 0
    assert Path("2/summary.csv").read_bytes() == Path("1/summary.csv").read_bytes()


def test_a_killed_run_leaves_no_worker_and_is_resumed(
    psodbn, config_file, finished_run, spawned, outputs, tasks
):
    search = ["search", str(config_file), "--out", "run", "--workers", "2"]
    command = [sys.executable, "-c", STALLING, *search]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as driver:
        try:
            named = next(line for line in driver.stdout if line.startswith(b"workers"))
            workers = [int(pid) for pid in named.split()[1:]]
            assert "is in use" in psodbn(*search).err
        finally:
            driver.kill()
    tasks.until(lambda: not any(map(tasks.is_running, workers)))
    assert len(workers) == 2 and len(list(Path("run/journal").iterdir())) == 3
    assert psodbn("resume", "run", "--workers", 2).code == 0
    assert outputs("run") == outputs(finished_run)
