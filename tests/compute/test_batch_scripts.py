"""The script lines of docs/server.md, at a small size. Slurm itself is replaced by stand-ins."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STAND_INS = {
    "sbatch": 'exec "$@"',
    "scontrol": 'echo "$@" > scontrol.log',
    "srun": 'shift 2; exec "$@"',
}


@pytest.fixture
def start(config_file, tmp_path):
    """Start the manual's line that has a script, with the small config in place of the page's."""
    lines = (ROOT / "docs/server.md").read_text("utf-8").splitlines()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(config_file, tmp_path / "concrete.yaml")
    commands, jobs = tmp_path / "bin", []
    commands.mkdir()
    for name, body in STAND_INS.items():
        (commands / name).write_text(f"#!/bin/sh\n{body}\n")
        (commands / name).chmod(0o755)
    path = os.pathsep.join([str(commands), str(Path(sys.executable).parent), os.environ["PATH"]])

    def start(script, *arguments, **variables):
        (line,) = (line for line in lines if f"examples/{script} " in line)
        job = subprocess.Popen(
            [*line.split(), *arguments],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "SLURM_CPUS_PER_TASK": "1"} | variables,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        jobs.append(job)
        return job

    yield start
    for job in jobs:
        with job:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


def test_the_sweep_compares_every_table_over_its_seeds(start, config_file, table_file, tmp_path):
    (tmp_path / "half.csv").write_text("".join(table_file.read_text().splitlines(True)[:80]))
    (tmp_path / "a half.yaml").write_text(config_file.read_text().replace("table.csv", "half.csv"))
    job = start("sweep.sh", "a half.yaml", SEEDS="0 1")
    table, _ = job.communicate()
    assert job.returncode == 0
    finished = sorted(path.parent.name for path in tmp_path.glob("runs/sweep/*/result.json"))
    assert finished == ["a half-0", "a half-1", "concrete-0", "concrete-1"]
    assert re.findall(r"data=(\S+) +(\d+)", table) == [("half.csv", "2"), ("table.csv", "2")]


def test_an_array_job_out_of_time_requeues_itself_and_continues(
    start, finished_run, outputs, tasks, tmp_path
):
    slurm = {"SLURM_ARRAY_JOB_ID": "77", "SLURM_ARRAY_TASK_ID": "0"}
    job, run = start("slurm-array.sh", **slurm), tmp_path / "runs/seeds/seed-0"
    tasks.until(lambda: (run / "manifest.json").exists())
    job.send_signal(signal.SIGUSR1)
    job.wait()
    assert (tmp_path / "scontrol.log").read_text() == "requeue 77_0\n"
    assert start("slurm-array.sh", **slurm).wait() == 0
    assert outputs(run) == outputs(finished_run)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_the_dask_job_gives_the_local_result_and_leaves_no_key(
    start, finished_run, outputs, tmp_path
):
    pytest.importorskip("distributed")
    assert start("slurm-dask.sh", SLURMD_NODENAME="127.0.0.1").wait() == 0
    assert outputs(tmp_path / "runs/cluster") == outputs(finished_run)
    assert not list(tmp_path.glob(".dask-*"))
