"""The classic recipe on California Housing: its accuracy, and its speed beside a plain loop."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CONFIGS, TABLES, Run, arguments, measure, psodbn, search, show, workspace

from psodbn_cli.config.loading import load_config
from psodbn_cli.experiments.dbn.fold import fit_preprocessing
from psodbn_cli.experiments.structure import plan


def speed(run: Run) -> None:
    """The loop gets the same rows, already encoded, and the same distinct candidates."""
    repeat = plan(load_config(run.path / "config.yaml")).first
    problem, (part,) = repeat.problem, repeat.light_parts()
    own, arrays = fit_preprocessing(problem, part, "standard", 1), {}
    for prefix, rows in (("", part.train), ("held_", part.validation)):
        arrays[f"{prefix}x"] = own.encoder(problem.x[rows])
        arrays[f"{prefix}y"] = own.targets.encode(problem.y[rows])
    rows_file, errors_file = run.path.with_suffix(".npz"), run.path.with_suffix(".json")
    np.savez(rows_file, **arrays)
    trials = run.table("trials").query("not cached")
    script = Path(__file__).with_name("plain_loop.py")
    loop = measure([sys.executable, script, rows_file, errors_file, *trials["hidden"]])
    errors = np.array(json.loads(errors_file.read_text())) * own.targets.scale[0]
    show(
        {"": name, "candidates": len(trials), **vars(cost), "mean validation RMSE": error}
        | {"speed-up": loop.seconds / cost.seconds}
        for name, cost, error in [
            ("psodbn", run.cost, trials["fitness"].mean(skipna=False)),
            ("plain loop", loop, errors.mean()),
        ]
    )


def accuracy(run: Run, data: Path) -> dict[str, object]:
    output = run.path.with_suffix(".csv")
    psodbn("predict", run.path, data, "-o", output)
    column, result = "predicted_MedHouseVal", run.result
    return {
        "winner": result["winner"]["hidden"],
        "R²": result["test"]["r2"],
        **{name: scores["r2"] for name, scores in result["baselines"].items()},
        "seconds": run.cost.seconds,
        "predict differs by": (pd.read_csv(output)[column] - run.table("predictions")[column])
        .abs()
        .max(),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    args = parser.parse_args()
    folder, data = workspace(args.out), args.data / TABLES["california"]["path"]

    def classic(name: str, seed: int, *options: str) -> Run:
        sets = f"dataset.path={data}", f"seed={seed}"
        return search(CONFIGS / "classic.yaml", folder / name, args.workers, *sets, options=options)

    if args.only != "speed":
        show(accuracy(classic(f"seed-{seed}", seed), data) for seed in range(args.seeds))
    if args.only != "accuracy":
        speed(classic("light", 0, "--no-finals"))


if __name__ == "__main__":
    main()
