"""Time and memory of check, search and predict on a made-up table of 20 columns, at two sizes.

    python benchmarks/scaling.py

The search is cut down to the same few nets and epochs at both sizes. A worker's own memory is what
it shares with no other process.
"""

import argparse
import resource
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from harness import psodbn, show, workspace

INPUTS = 19
SMALL = """
dataset: {path: table.csv, target: y}
split: {folds: 1}
dbn: {layers: [[16, 32]], encoding: piecewise, bins: 16, pretrain_epochs: 1, epochs: 1}
pso: {particles: 2, iterations: 1}
finals: {top_k: 1, seeds: 2, epochs: 1}
"""


def write_table(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(INPUTS, rows))
    y = x[0] * x[1] + np.sin(x[2]) + x[3] + rng.normal(0, 0.1, rows)
    names = [*(f"x{number}" for number in range(INPUTS)), "y"]
    pyarrow.csv.write_csv(pa.table([column.round(4) for column in (*x, y)], names), path)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(*command: object) -> dict[str, float]:
    private, done = [0], threading.Event()

    def watch_workers() -> None:
        while not done.wait(0.25):
            with suppress(psutil.Error):
                workers = [w for job in psutil.Process().children() for w in job.children()]
                private.extend(worker.memory_full_info().uss for worker in workers)

    threading.Thread(target=watch_workers, daemon=True).start()
    before, cost = cpu_seconds(), psodbn(*command)
    done.set()
    return {
        "CPU s": cpu_seconds() - before,
        "peak GB": cost.gigabytes,
        "a worker's own GB": max(private) / 2**30,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--out", type=Path, help="where the runs go; default: a temporary folder")
    options = parser.parse_args()
    for rows in options.rows:
        place = workspace(options.out and options.out / str(rows))
        table, config, run = place / "table.csv", place / "small.yaml", place / "run"
        write_table(table, rows)
        config.write_text(SMALL)
        commands = (
            ("check", config),
            ("search", config, "--out", run, "--workers", 2, "--no-report"),
            ("predict", run, table, "-o", place / "predicted.csv"),
        )
        show({"rows": rows, "command": own[0]} | cost_of(*own) for own in commands)


if __name__ == "__main__":
    main()
