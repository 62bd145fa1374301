"""What the benchmarks share: the tables, running the real command, and printing results."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import psutil

from psodbn_cli.config.loading import load_config
from psodbn_cli.data.dataset import load_dataset
from psodbn_cli.experiments import lifecycle

CONFIGS = Path(__file__).parents[1] / "configs"

# The `dataset` section of each table; docs/benchmarks.md says where the files are published.
TABLES: dict[str, dict[str, Any]] = {
    "california": {"path": "california_housing.csv", "target": "MedHouseVal"},
    "concrete": {"path": "concrete.csv", "target": "Strength"},
    "energy": {"path": "energy_efficiency.csv", "target": "HeatingLoad", "ignore": "CoolingLoad"},
    "power": {"path": "power_plant.csv", "target": "PE"},
    "wine": {"path": "winequality_red.csv", "target": "quality"},
    "abalone": {"path": "abalone.csv", "target": "Rings"},
    "slump": {"path": "as_saved/shujuji_103x8.xlsx", "target": "输出"},
    "spectra": {"path": "as_saved/spectra_data.mat", "target": "octane"},
}


def arguments(description: str | None, seeds: int = 3) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data files")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--workers", type=int, help="default: every core")
    parser.add_argument("--out", type=Path, help="where the runs go; default: a temporary folder")
    return parser


def workspace(out: Path | None) -> Path:
    folder = out or Path(tempfile.mkdtemp(prefix="psodbn-benchmark-"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def table_config(name: str, data: Path, folder: Path) -> Path:
    """A config that names a table and its target, and nothing else."""
    dataset = TABLES[name] | {"path": str((data / TABLES[name]["path"]).resolve())}
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps({"dataset": dataset}, ensure_ascii=False), encoding="utf-8")
    return path


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak over the process and its children, sharing counted once


def measure(command: Sequence[object]) -> Cost:
    """Run a command as a whole process."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen([str(part) for part in command], stdout=log, stderr=log)
        while True:
            try:
                code = process.wait(1.0 if peak else 0.25)  # reading the memory takes CPU time too
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _memory(process))
        seconds = time.perf_counter() - start
        if code:
            log.seek(0)
            raise SystemExit(log.read())
    return Cost(seconds, peak / 2**30)


def _memory(process: psutil.Process) -> int:
    try:
        family = [own.memory_full_info() for own in (process, *process.children(recursive=True))]
    except psutil.Error:
        return 0
    return sum(getattr(own, "pss", own.rss) for own in family)


def psodbn(*parts: object) -> Cost:
    return measure([sys.executable, "-m", "psodbn_cli", *parts])


@dataclass(frozen=True)
class Run:
    path: Path
    cost: Cost

    @property
    def result(self) -> dict[str, Any]:
        return json.loads((self.path / "result.json").read_text(encoding="utf-8"))

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.path / f"{name}.csv")

    def rows(self) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """For peers: the inputs with categories one-hot, the target, and each row's side."""
        dataset = load_dataset(load_config(self.path / "config.yaml").dataset)
        inputs = dataset.schema.inputs
        x = pd.DataFrame(dataset.x, columns=[f"x{i}" for i in range(len(inputs))])
        x = pd.get_dummies(x, columns=x.columns[[own.kind == "category" for own in inputs]])
        sides = self.table("predictions").set_index("row")["split"][dataset.source_rows]
        return x.astype(float), dataset.y[:, 0], sides.to_numpy()


def search(
    config: Path, out: Path, workers: int | None, *sets: str, options: Sequence[str] = ()
) -> Run:
    flags = [part for own in sets for part in ("--set", own)]
    flags += ["--workers", str(workers)] if workers else []
    return Run(out, psodbn("search", config, "--out", out, *flags, *options))


def rmse(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2)))


def show(rows: Iterable[dict[str, Any]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format), flush=True)


def light_search(config: Path, out: Path, workers: int | None, *sets: str) -> pd.DataFrame:
    """The trials of a search without its final round, run in this process to save start-ups."""
    launch = lifecycle.Launch(mock.Mock(), workers, finals=False)
    lifecycle.search(load_config(config, sets), launch, out, out.name)
    return pd.read_csv(out / "trials.csv")
