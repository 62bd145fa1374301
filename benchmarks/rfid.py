"""Positioning under defaults: rooms against the noise floor, real surveys against the field's k-NN.

The case `failed` silences each of six readers in turn, `swarm` pays for a swarm in the first room,
and the `place-` cases train on the layout that `place` finds. A survey is run with one seed.
"""

import json
import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from harness import CONFIGS, arguments, psodbn, show, workspace

from psodbn_cli import load_model
from psodbn_cli.config.loading import load_config
from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.errors import ReaderWarning
from psodbn_cli.runs import lifecycle

DEFAULT = CONFIGS / "rfid.yaml"
ROOMS = {
    "room": [],
    "large": ["simulator.room=[20, 12, 5]"],
    "six": ["simulator.readers=6"],
    "noisy": ["simulator.sigma=4"],
    "unmapped": ["dbn.radio_map=false"],
    "swarm": ["pso={particles: 3, gradient_steps: 40}"],  # as many steps in all as the default
    "published": [],
}
PLACED = {f"place-{name}": ROOMS[name] for name in ("room", "large", "six")}
# Each survey's files, and the error of the field's k-NN with k picked on the test rows.
SURVEYS = {
    "dsi1": ("surveys/dsi1_{}.csv.gz", 3.76),
    "lib1": ("surveys/lib1_{}.csv.gz", 3.25),
    "tut2": ("surveys/tut2_{}.csv.gz", 7.96),
    "tut5": ("surveys/tut5_{}.csv.gz", 5.55),
    "tut1": ("wifi_tut1_{}.csv.gz", 6.92),
    "uji": ("wifi_uji_{}.csv.gz", np.nan),
    "grid": ("rfid_grid_{}.csv", np.nan),
}
UNQUOTED = ("mean", "nearest")


def run(config: Path, out: Path, workers: int | None, *sets: str) -> dict[str, float]:
    """Search in this process, to save start-ups, and return the test errors and the coverage."""
    start, launch = time.perf_counter(), lifecycle.Launch(mock.Mock(), workers)
    result = lifecycle.search(load_config(config, sets), launch, out, out.name).result
    assert result
    others = {key: result[key] for key in ("nets_alone", "noise_floor") if key in result}
    scores = {"model": result["test"], **result["baselines"], **others}
    errors = {name: each["mean_error"] for name, each in scores.items() if name not in UNQUOTED}
    return errors | {"covered": result["intervals"]["picp"], "s": time.perf_counter() - start}


def room(name: str, seeds: int, folder: Path, workers: int | None) -> dict[str, Any]:
    config = CONFIGS / "rfid-published.yaml" if name == "published" else DEFAULT
    table = pd.DataFrame(
        run(config, folder / f"{name}-{seed}", workers, *ROOMS[name], f"seed={seed}")
        for seed in range(seeds)
    )
    ratios = table["model"] / table["noise_floor"]
    return {"case": name, **table.mean(), "ratio": ratios.mean(), "worst ratio": ratios.max()}


def failed(folder: Path, workers: int | None) -> list[dict[str, Any]]:
    """Compare the six-reader model without each reader to a model that never had it."""
    run(DEFAULT, folder / "six-0", workers, *ROOMS["six"], "seed=0")
    tags, rows = Warehouse(WarehouseConfig(readers=6, test_tags=2000)).survey(0)[1], []
    for reader in tags.filter(like="reader"):
        run(DEFAULT, folder / reader, workers, *ROOMS["six"], f"dataset.ignore={reader}")
        with warnings.catch_warnings(action="ignore", category=ReaderWarning):
            dead, without = (
                load_model(folder / name).predict(tags.assign(**{reader: np.nan}), interval=0.9)
                for name in ("six-0", reader)
            )
        misses = [
            np.linalg.norm(p.filter(like="predicted") - tags[[*"xyz"]].to_numpy(), axis=1)
            for p in (dead, without)
        ]
        error, best = np.mean(misses, axis=1)
        covered = np.mean(misses[0] <= dead["radius"])
        rows.append({"dead": reader, "model": error, "ratio": error / best, "covered": covered})
    return rows


def placed(name: str, folder: Path, workers: int | None) -> dict[str, Any]:
    sets, path = PLACED[name], folder / f"{name}.csv"
    cost = psodbn("place", DEFAULT, "-o", path, *(f"--set={each}" for each in sets))
    layout = f"simulator.readers={pd.read_csv(path).to_numpy().tolist()}"
    usual = run(DEFAULT, folder / f"{name.removeprefix('place-')}-0", workers, *sets, "seed=0")
    error = run(DEFAULT, folder / name, workers, *sets, layout)["model"]
    errors = {"usual": usual["model"], "placed": error, "ratio": error / usual["model"]}
    return {"case": name, **errors, "s to place": cost.seconds}


def survey(name: str, data: Path, folder: Path, workers: int | None) -> dict[str, Any]:
    files, knn = SURVEYS[name]
    train, test = (str((data / files.format(side)).resolve()) for side in ("train", "test"))
    config = folder / f"{name}.yaml"
    config.write_text(json.dumps({"mode": "rfid", "dataset": {"path": train, "test_path": test}}))
    errors = run(config, folder / name, workers)
    return {"case": name, **errors, "ratio": errors["model"] / knn}


def main() -> None:
    parser, cases = arguments(__doc__, seeds=5), [*ROOMS, "failed", *PLACED, *SURVEYS]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    args = parser.parse_args()
    folder, ratios = workspace(args.out), []
    for name in args.cases:
        if name in ROOMS:
            show([room(name, args.seeds, folder, args.workers)])
        elif name in PLACED:
            show([placed(name, folder, args.workers)])
        elif name in SURVEYS:
            show([row := survey(name, args.data, folder, args.workers)])
            ratios += [row["ratio"]] * bool(np.isfinite(row["ratio"]))
        else:
            show(failed(folder, args.workers))
    if ratios:
        print(f"Geometric mean against the k-NN: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
