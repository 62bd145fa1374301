"""Positioning under defaults: simulated rooms against the noise floor, real surveys against WKNN.

With --swarm, every case is run again without swarm moves, at equal work.
"""

import json
import resource
import time
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
from harness import CONFIGS, arguments, search, show, workspace

from psodbn_cli.config.loading import load_config
from psodbn_cli.experiments import lifecycle

ROOMS = {
    "room": [],
    "large": ["simulator.room=[20, 12, 5]"],
    "six": ["simulator.readers=6"],
    "noisy": ["simulator.sigma=4"],
    "published": [],
    "unmapped": ["dbn.radio_map=false"],
}
SURVEYS = {
    "rfid_grid": "rfid_grid_{}.csv",
    "wifi_tut1": "wifi_tut1_{}.csv.gz",
    "wifi_uji": "wifi_uji_{}.csv.gz",
}
NO_MOVES = "pso={inertia: 0, c1: 0, c2: 0}"


def errors(result: dict[str, Any]) -> dict[str, float]:
    others = {key: result[key] for key in ("nets_alone", "noise_floor") if key in result}
    scores = {"model": result["test"], **result["baselines"], **others}
    return {name: own["mean_error"] for name, own in scores.items() if name != "mean"}


def run(config: Path, out: Path, workers: int | None, *sets: str) -> dict[str, Any]:
    """In this process, to save start-ups."""
    launch = lifecycle.Launch(mock.Mock(), workers)
    result = lifecycle.search(load_config(config, sets), launch, out, out.name).result
    assert result
    return result


def without_moves(config: Path, out: Path, workers: int | None, *sets: str) -> dict[str, float]:
    """The same particles left to themselves, and one net that takes all their steps.

    Both reuse the augmentation that the run in `out` chose. Errors are of the nets alone.
    """
    winner = json.loads((out / "result.json").read_text())["winner"]
    pso = load_config(out / "config.yaml").model_dump()["pso"]
    chosen = {key: winner[key] for key in ("radio_map", "reader_dropout", "gain_noise")}
    sets += (NO_MOVES, f"dbn={json.dumps(chosen)}", "blend.wknn=false")
    sets += ("baselines={bp_epochs: 1, dbn_epochs: 1}",)
    longer = f"pso={{particles: 1, gradient_steps: {pso['particles'] * pso['gradient_steps']}}}"
    return {
        name: errors(run(config, out.with_name(f"{out.name}-{name}"), workers, *sets, *own))[
            "model"
        ]
        for name, own in (("no-moves", ()), ("one-net", (longer,)))
    }


def room(name: str, seed: int, folder: Path, workers: int | None, swarm: bool) -> dict[str, Any]:
    config = CONFIGS / ("rfid-published.yaml" if name == "published" else "rfid.yaml")
    out, sets, start = (
        folder / f"{name}-{seed}",
        [*ROOMS[name], f"seed={seed}"],
        time.process_time(),
    )
    row = errors(run(config, out, workers, *sets))
    row |= {"over floor": row["model"] / row["noise_floor"], "CPU s": time.process_time() - start}
    return row | (without_moves(config, out, workers, *sets) if swarm else {})


def survey(
    name: str, seed: int, data: Path, folder: Path, workers: int | None, swarm: bool
) -> dict[str, Any]:
    train, test = (str((data / SURVEYS[name].format(side)).resolve()) for side in ("train", "test"))
    config, out = folder / f"{name}.yaml", folder / f"{name}-{seed}"
    config.write_text(json.dumps({"mode": "rfid", "dataset": {"path": train, "test_path": test}}))
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    whole = search(config, out, workers, f"seed={seed}")
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    row = errors(whole.result) | {"CPU s": cpu, "s": whole.cost.seconds, "GB": whole.cost.gigabytes}
    return row | (without_moves(config, out, workers, f"seed={seed}") if swarm else {})


def main() -> None:
    parser = arguments(__doc__, seeds=5)
    parser.add_argument(
        "--cases", nargs="+", choices=[*ROOMS, *SURVEYS], default=[*ROOMS, *SURVEYS]
    )
    parser.add_argument("--swarm", action="store_true")
    args = parser.parse_args()
    folder = workspace(args.out)
    for name in args.cases:
        rows = pd.DataFrame(
            room(name, seed, folder, args.workers, args.swarm and name != "published")
            if name in ROOMS
            else survey(name, seed, args.data, folder, args.workers, args.swarm)
            for seed in range(args.seeds)
        )
        summary = rows.agg(["mean", "max"]) if args.seeds > 1 else rows[:0]
        table = pd.concat([rows, summary]).rename_axis(name).reset_index()
        show(table.to_dict("records"))


if __name__ == "__main__":
    main()
