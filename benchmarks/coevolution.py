"""Co-evolution mode on Mackey-Glass, on the paper's stock window, and walking forward."""

from pathlib import Path

import numpy as np
from harness import CONFIGS, arguments, search, show, workspace

STOCKS = {"Shanghai": "shanghai_composite.csv", "Sinopec": "sinopec_600028.csv"}
SERIES, PAPER = CONFIGS / "coevolution.yaml", CONFIGS / "coevolution-stocks.yaml"
WALK = ("split.windows=50", "split.test_rows=10", "split.train_rows=199", "dataset.end=2013-05-27")
QUICK = ["--no-report"]


def mackey_glass(folder: Path, seeds: int, workers: int | None) -> None:
    run = search(
        SERIES, folder / "mackey", workers, f"repeats={seeds}", "compare=ccga_bp", options=QUICK
    )
    fits = run.table("fits").set_index("repeat")
    pruned, unpruned = (fits[fits["method"] == name] for name in ("model", "ccga_bp"))
    naive = run.result["baselines"]["persistence"]["mse"]
    each = {
        "test MSE / persistence": pruned["test_mse"] / naive,
        "share of neurons removed": 1 - pruned["neurons"] / unpruned["neurons"],
        "validation MSE / unpruned": pruned["validation_mse"] / unpruned["validation_mse"],
    }
    show(
        {"figure": n, "mean": v.mean(), "least": v.min(), "most": v.max()} for n, v in each.items()
    )
    # Pruning retrains after every cut, so the fair rival is an unpruned net trained as long.
    longer = "pruning.rule=none", "backprop.iterations=2000", f"repeats={seeds}"
    rival = search(SERIES, folder / "mackey-longer", workers, *longer, options=QUICK).result
    tests = {"model": run.result["test"], "2000 iterations": rival["test"]}
    tests |= {n: run.result["baselines"][n] for n in ("ccga_bp", "boosting", "persistence")}
    show({"forecast": name, "MSE": test["mse"], "PCD": test["pcd"]} for name, test in tests.items())
    print("Neurons:", {name: size["neurons"] for name, size in run.result["methods"].items()})


def paper_window(data: Path, folder: Path, seeds: int, workers: int | None) -> None:
    for stock, name in STOCKS.items():
        sets = f"dataset.path={data / name}", f"repeats={seeds}"
        run = search(PAPER, folder / stock, workers, *sets, options=QUICK)
        naive = run.result["baselines"]["persistence"]
        seconds = run.table("timings").groupby("method")["seconds"].mean()
        rows = [
            {
                "stock": stock,
                "method": "persistence",
                "MSE": naive["scaled_mse"],
                "PCD": naive["pcd"],
            }
        ]
        rows += [
            {
                "stock": stock,
                "method": method,
                "MSE": fits["test_scaled_mse"].mean(),
                "PCD": fits["test_pcd"].mean(),
                "SD of MSE": fits["test_scaled_mse"].std(),
                "best PCD": fits["test_pcd"].max(),
                "neurons": fits["neurons"].mean(),
                "after evolution": fits["evolved_error"].mean(),
                "s": seconds[method],
            }
            for method, fits in run.table("fits").groupby("method", sort=False)
        ]
        show(rows)


def walk_forward(data: Path, folder: Path, workers: int | None) -> None:
    setups = {
        "paper": (PAPER, "repeats=1", "compare=null", "pruning.rule=mean", "dataset.start=null"),
        "defaults": (SERIES, "dataset.target=Close", "dataset.lags=null", "dataset.smoothing=null"),
    }
    rows = []
    for stock, name in STOCKS.items():
        for setup, (config, *sets) in setups.items():
            out, path = folder / f"{stock}-{setup}", f"dataset.path={data / name}"
            result = search(config, out, workers, path, *sets, *WALK, options=QUICK).result
            test, naive = result["test"], result["baselines"]["persistence"]
            rows.append(
                {
                    "stock": stock,
                    "settings": setup,
                    "MSE": test["scaled_mse"],
                    "persistence": naive["scaled_mse"],
                    "PCD": test["pcd"],
                    "its PCD": naive["pcd"],
                    "best PCD": np.max([repeat["test"]["pcd"] for repeat in result["repeats"]]),
                }
            )
    show(rows)


def main() -> None:
    parser = arguments(__doc__, seeds=20)
    parser.add_argument("--only", choices=("mackey", "paper", "walk"))
    given = parser.parse_args()
    folder, data = workspace(given.out), given.data.resolve()
    if given.only in (None, "mackey"):
        mackey_glass(folder, given.seeds, given.workers)
    if given.only in (None, "paper"):
        paper_window(data, folder, given.seeds, given.workers)
    if given.only in (None, "walk"):
        walk_forward(data, folder, given.workers)


if __name__ == "__main__":
    main()
