"""What servers do to a job, done to the real command."""

import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

OUTPUTS = ("trials.csv", "history.csv", "finals.csv", "predictions.csv", "model/nets.safetensors")

# The command, but waiting for ever once a given number of tasks are in the journal.
STALLING = """
import itertools, pathlib, sys, time
from psodbn_cli.cli.app import main
from psodbn_cli.store.journal import Journal

write, count, last = Journal.write, itertools.count(1), int(sys.argv.pop(1))

def stalling(*arguments, **options):
    entry = write(*arguments, **options)
    if next(count) == last:
        pathlib.Path("stalled").touch()
        time.sleep(600)
    return entry

Journal.write = stalling
main()
"""


def outputs(run):
    result = json.loads((run / "result.json").read_text())
    scores = {key: result[key] for key in ("winner", "test", "validation", "baselines")}
    return scores | {name: (run / name).read_bytes() for name in OUTPUTS}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def stalled_job(config_file, psodbn):
    jobs = []

    def start(after):
        arguments = [str(after), "search", config_file, "--out", "run", "--workers", "2"]
        job = subprocess.Popen(
            [sys.executable, "-c", STALLING, *arguments], stderr=subprocess.PIPE, text=True
        )
        jobs.append(job)
        wait_until(lambda: Path("stalled").exists() or job.poll() is not None)
        assert job.poll() is None, job.stderr.read()
        return job

    yield start
    for job in jobs:
        with job:
            job.kill()


def state(psodbn):
    return json.loads(psodbn("status", "run", "--json").out)[0]["state"]


@pytest.mark.parametrize(
    ("stage", "number", "code"),
    [
        ("search", signal.SIGKILL, -9),
        ("finals", signal.SIGKILL, -9),
        ("search", signal.SIGINT, 130),
        ("finals", signal.SIGTERM, 143),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_resumes_to_the_same_result(
    stalled_job, psodbn, finished_run, stage, number, code
):
    tasks = len(list((finished_run / "journal").iterdir()))
    job = stalled_job(after=2 if stage == "search" else tasks - 1)
    workers = psutil.Process(job.pid).children()
    assert workers and state(psodbn) == "running"

    job.send_signal(number)
    _, said = job.communicate()
    assert job.returncode == code
    assert "Traceback" not in said
    assert number == signal.SIGKILL or "psodbn resume run" in said
    wait_until(lambda: all(map(has_ended, workers)))

    assert state(psodbn) == "interrupted"
    assert psodbn("resume", "run", "--workers", 1).code == 0
    assert outputs(Path("run")) == outputs(finished_run)


def test_two_workers_give_what_one_gives_even_after_running_out_of_space(config_file, finished_run):
    run = config_file.with_name("run")
    search = [sys.executable, "-m", "psodbn_cli", "search", config_file, "--out", run]
    search += ["--workers", "2"]
    limit = max(path.stat().st_size for path in finished_run.rglob("*.safetensors")) - 1
    full = subprocess.run(
        search,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1
    assert "Cannot write" in full.stderr and "Traceback" not in full.stderr
    subprocess.run(search, check=True)
    assert outputs(run) == outputs(finished_run)


def test_every_mode_killed_at_random_resumes_on_other_workers_to_the_same_files(tmp_path):
    script = Path(__file__).parents[2] / "benchmarks" / "kills.py"
    command = [sys.executable, script, "--kills", "2", "--out", tmp_path]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert [line.split()[-1] for line in table.splitlines()] == ["identical", *"2222"]
