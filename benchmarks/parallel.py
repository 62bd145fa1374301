"""One worker, two, and two on Dask, as whole commands; then a projection to more cores."""

import heapq
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from distributed import Client
from harness import Run, arguments, search, show, table_config, workspace

from psodbn_cli.experiments import lifecycle
from psodbn_cli.experiments.session import Session

PROJECTED_CORES = 2, 8, 32  # 2 shows how far the projection is from the measurement


@contextmanager
def dask_cluster(folder: Path, workers: int) -> Iterator[str]:
    """The address of a scheduler on loopback, once its fresh workers have joined."""
    file = folder / "scheduler.json"
    with ExitStack() as stack, (folder / "dask.log").open("w") as log:

        def start(role: str, *options: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options]
            command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, stderr=log))
            stack.callback(process.terminate)
            return process

        scheduler = start("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            if scheduler.poll() is not None:
                raise SystemExit(f"The scheduler did not start: see {log.name}")
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        start("worker", address, f"--nworkers={workers}", "--nthreads=1")
        with Client(address) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address


def recorded_maps(run: Run, cores: int) -> list[list[float]]:
    """The task times of each map, in the order in which a run on so many cores starts them."""
    maps, original = [], Session._replay_or_run

    def watched(session: Session, calls: dict[str, Any], cost: dict[str, float]) -> Any:
        results = original(session, calls, cost)
        maps.append([session.seconds(key) for key in sorted(calls, key=lambda key: -cost[key])])
        return results

    replay = shutil.copytree(run.path, run.path.with_name(f"replay-{cores}"))
    (replay / "result.json").unlink()
    with mock.patch.object(Session, "_replay_or_run", watched):
        lifecycle.resume(replay, lifecycle.Launch(mock.Mock(), cores))
    return maps


def makespan(seconds: Sequence[float], cores: int) -> float:
    """When the last task ends, if each goes to the first core that is free."""
    free = [0.0] * cores
    for task in seconds:
        heapq.heapreplace(free, free[0] + task)
    return max(free)


def projection(alone: Run, cores: int) -> dict[str, Any]:
    """Each map waits for the one before, and all that is no task stays serial."""
    maps = recorded_maps(alone, cores)
    serial = alone.cost.seconds - sum(map(sum, maps))
    seconds = serial + sum(makespan(own, cores) for own in maps)
    return {
        "cores": cores,
        "seconds": seconds,
        "speed-up": alone.cost.seconds / seconds,
        "serial seconds": serial,
        "maps": len(maps),
        "tasks": sum(map(len, maps)),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--config", type=Path, help="default: California Housing, all defaults")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    folder, workers = workspace(given.out), given.workers or 2
    if any(folder.iterdir()):
        raise SystemExit(f"{folder} is not empty, and a finished run would take no time.")
    config = given.config or table_config("california", given.data, folder)

    alone = search(config, folder / "one", 1, *given.set)
    local = search(config, folder / "local", workers, *given.set)
    with dask_cluster(folder, workers) as address:
        dask = search(
            config, folder / "dask", workers, *given.set, options=["--scheduler", address]
        )
    runs = {"1 worker": alone, f"{workers} workers": local, f"{workers} Dask workers": dask}
    print("Measured")
    show(
        {
            "run": name,
            "seconds": run.cost.seconds,
            "speed-up": alone.cost.seconds / run.cost.seconds,
            "time over local": run.cost.seconds / local.cost.seconds,
            "same result": run.result == alone.result,
        }
        for name, run in runs.items()
    )
    print("\nProjected from the task times of the one-worker run")
    show(projection(alone, cores) for cores in PROJECTED_CORES)


if __name__ == "__main__":
    main()
