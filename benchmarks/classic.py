"""The accuracy of the classic recipe on California Housing."""

from pathlib import Path

import pandas as pd
from harness import CONFIGS, TABLES, Run, arguments, psodbn, search, show, workspace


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
    args = arguments(__doc__).parse_args()
    folder, data = workspace(args.out), args.data / TABLES["california"]["path"]
    config, path = CONFIGS / "classic.yaml", f"dataset.path={data}"
    show(
        accuracy(search(config, folder / f"seed-{seed}", args.workers, path, f"seed={seed}"), data)
        for seed in range(args.seeds)
    )


if __name__ == "__main__":
    main()
