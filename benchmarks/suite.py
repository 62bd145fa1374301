"""The default search on 19 tables of the TALENT benchmark, beside its published scores.

The error is the test RMSE, or 1.01 − accuracy. With `--out`, a second call goes on where the
first stopped. The published methods trained on four fifths of the rows that psodbn learns from.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import PSODBN, arguments, psodbn, search, show, workspace

PEERS = {"realmlp": "RealMLP", "catboost": "CatBoost"}
RATIOS = [f"/ {name}" for name in (*PEERS.values(), "best")]


def error(score: Any, task: str) -> Any:
    """Return the error of an RMSE or an accuracy. A perfect accuracy has a ratio too."""
    return score if task == "regression" else 1.01 - score


def children_seconds() -> float:
    """Return the CPU time of the commands that have ended. Windows reports 0."""
    times = os.times()
    return times.children_user + times.children_system


def finished(config: Path, out: Path, seed: int, workers: int | None) -> dict[str, float]:
    """Return a run's test scores and CPU time, which is unknown if the run had to be resumed."""
    timing = out.with_name(f"{out.name}.seconds")
    if not (out / "manifest.json").exists():
        before = children_seconds()
        search(config, out, workers, f"seed={seed}", options=["--no-report"])
        timing.write_text(str(children_seconds() - before or np.nan))
    elif not timing.exists():
        psodbn("resume", out, "--no-report", *(["--workers", workers] if workers else []))
        timing.write_text("nan")
    scores = json.loads((out / "result.json").read_text(encoding="utf-8"))["test"]
    return scores | {"seconds": float(timing.read_text())}


def other_version_seconds(checkout: Path, config: Path, out: Path, workers: int | None) -> float:
    """Return the CPU time of the same search by the code in another checkout."""
    if not (timing := out.with_name(f"{out.name}.seconds")).exists():
        options = ["--no-report", "--set", "seed=0", *(["--workers", str(workers)] * bool(workers))]
        command, before = [*PSODBN, "search", config, "--out", out, *options], children_seconds()
        subprocess.run(command, cwd=checkout, capture_output=True, check=True)
        timing.write_text(str(children_seconds() - before))
    return float(timing.read_text())


def suite_tables(data: Path, names: list[str] | None) -> pd.DataFrame:
    """Return these rows of the suite's index, by default all."""
    tables = pd.read_csv(data / "suite/index.csv", index_col="name")
    if unknown := set(names or ()) - set(tables.index):
        raise SystemExit(f"The suite has no table {', '.join(sorted(unknown))}.")
    return tables.loc[names or tables.index]


def suite_config(data: Path, name: str, table: pd.Series, folder: Path) -> Path:
    dataset = {
        "path": str(data.resolve() / f"suite/{name}_train.csv.gz"),
        "test_path": str(data.resolve() / f"suite/{name}_test.csv.gz"),
        "target": table["target"],
        "task": table["task"],  # several tables number their classes
    }
    config = folder / f"{name}.yaml"
    config.write_text(json.dumps({"dataset": dataset}), encoding="utf-8")
    return config


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--tables", nargs="+", help="default: all in suite/index.csv")
    parser.add_argument("--against", type=Path, help="a checkout of another version, to time too")
    args = parser.parse_args()
    folder, rows = workspace(args.out).resolve(), []
    published = pd.read_csv(args.data / "suite/published.csv", index_col=["name", "method"])["mean"]
    for name, table in suite_tables(args.data, args.tables).iterrows():
        config = suite_config(args.data, name, table, folder)
        runs = [
            finished(config, folder / f"{name}-{s}", s, args.workers) for s in range(args.seeds)
        ]
        ours = error(np.mean([run[table["metric"]] for run in runs]), table["task"])
        theirs = error(published[name], table["task"])
        ratios = ours / np.array([*theirs[list(PEERS)], theirs.min()])
        row = {"table": name, "error": ours, "CPU s": np.mean([run["seconds"] for run in runs])}
        if args.against:
            other = other_version_seconds(
                args.against, config, folder / f"{name}-other", args.workers
            )
            row["/ other's"] = row["CPU s"] / other
        rows.append(row | dict(zip(RATIOS, ratios, strict=True)) | {"best": theirs.idxmin()})
        show(rows[-1:])
    ratios = pd.DataFrame(rows).filter(regex="^/|CPU")
    print()
    show(rows)
    print()
    summary = {"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.max()}
    show({"": label, **values} for label, values in summary.items())


if __name__ == "__main__":
    main()
