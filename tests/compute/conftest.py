import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def tasks():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(HERE)
        patch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
        yield importlib.import_module("sample_tasks")


class Cluster:
    """A real Dask scheduler and its workers, as processes on loopback."""

    def __init__(self, folder, until, options=()):
        self.folder, self.options, self.processes = folder, options, []
        file = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"
        )
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, first_on_path=None):
        return self._start(
            "worker",
            self.address,
            "--nthreads=1",
            "--no-nanny",
            "--dashboard-address=127.0.0.1:0",
            f"--local-directory={self.folder}",
            cwd=first_on_path,
        )

    def _start(self, role, *arguments, cwd=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *self.options]
        command += ["--host=127.0.0.1", "--no-dashboard"]
        self.processes.append(subprocess.Popen(command, cwd=cwd or self.folder))
        return self.processes[-1]

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def start_cluster(tasks, tmp_path_factory):
    pytest.importorskip("distributed")
    started = []

    def start(*options):
        started.append(Cluster(tmp_path_factory.mktemp("dask"), tasks.until, options))
        return started[-1]

    yield start
    for cluster in started:
        cluster.stop()
