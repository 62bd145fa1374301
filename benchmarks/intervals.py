"""90% prediction intervals on the suite's regression tables, on concrete and on a synthetic law.

They stand beside one constant width, from the same out-of-fold errors, and LightGBM's conformalised
quantile regression (Romano et al. 2019). The interval score (Gneiting & Raftery 2007) is the width
plus 20 times the distance by which a row is missed. With `--out`, finished runs are reused, such as
those of suite.py and tables.py; their intervals are fitted anew from their out-of-fold predictions.
"""

import json
import time
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from harness import Cost, Run, arguments, search, show, table_config, workspace

from psodbn_cli.config.loading import load_config
from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.evaluation.coverage import interval_scores
from psodbn_cli.evaluation.plan import make_plan
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.methods.intervals import fit_intervals
from psodbn_cli.model.conformal import fit_conformal
from psodbn_cli.model.domain import fit_domain

LEVEL, FOLDS = 0.9, 5
LAW_ROWS, LAW_TEST_ROWS = 1500, 8000


def finished(config: Path, seed: int, workers: int | None) -> Run:
    out = config.with_name(f"{config.stem}-{seed}")
    if (out / "result.json").exists():
        return Run(out, Cost(np.nan, np.nan))
    return search(config, out, workers, f"seed={seed}", options=["--no-report"])


def model_bounds(run: Run) -> tuple[PreparedSplit, dict[str, np.ndarray], float]:
    """Return the split, psodbn's and the constant (2, test rows) bounds, and the CPU seconds."""
    split = make_plan(load_config(run.path / "config.yaml")).first
    data, (target,), table = split.data, split.data.schema.targets, run.table("predictions")
    tested = table["split"] == "test"
    validated = table[f"predicted_{target}"].where(table["split"] == "validation")
    out_of_fold = table.get(f"out_of_fold_{target}", validated)[~tested].to_numpy()[:, None]
    predicted = table.loc[tested, [f"predicted_{target}"]].to_numpy()
    domain, start = fit_domain(data.x, data.schema), time.process_time()
    intervals = fit_intervals(data, {"model": out_of_fold}, domain)["model"]
    seconds, errors = time.process_time() - start, np.abs(data.y - out_of_fold)
    margin = fit_conformal(errors[~np.isnan(errors)]).quantile(LEVEL)
    bounds = {
        "psodbn": intervals.bounds(split.dataset.x[split.rows.test], predicted, LEVEL)[..., 0],
        "constant": predicted.T + np.array([[-margin], [margin]]),
    }
    return split, bounds, seconds


def lightgbm_bounds(split: PreparedSplit) -> np.ndarray:
    """Return the mean of quantile models that stop early on folds, conformalised out of fold."""
    data, rng = split.data, np.random.default_rng(0)
    encode = fit_encoder(data.x, data.features, "standard")
    x, y, unseen = encode(data.x), data.y[:, 0], encode(split.dataset.x[split.rows.test])
    held_out, bounds = np.zeros((2, len(y))), np.zeros((2, len(unseen)))
    for train, rows in data.splitter.folds(np.arange(len(y)), FOLDS, 0, rng):
        for side, alpha in enumerate([(1 - LEVEL) / 2, (1 + LEVEL) / 2]):
            model = lightgbm.train(
                {"objective": "quantile", "alpha": alpha, "verbose": -1, "num_threads": 1},
                lightgbm.Dataset(x[train], y[train]),
                1000,
                [lightgbm.Dataset(x[rows], y[rows])],
                callbacks=[lightgbm.early_stopping(30, verbose=False)],
            )
            held_out[side, rows] = model.predict(x[rows])
            bounds[side] += model.predict(unseen) / FOLDS
    margin = fit_conformal(np.maximum(held_out[0] - y, y - held_out[1])).quantile(LEVEL)
    return np.sort(bounds + np.array([[-margin], [margin]]), axis=0)


def measured(run: Run) -> dict[str, float]:
    split, bounds, seconds = model_bounds(run)
    bounds["LightGBM"] = lightgbm_bounds(split)
    scores = {
        name: interval_scores(split.actual[split.rows.test], ends[..., None], ["y"], LEVEL)
        for name, ends in bounds.items()
    }
    ours = scores.pop("psodbn")
    ratios = {f"/ {n}": ours["interval_score"] / s["interval_score"] for n, s in scores.items()}
    row = {"coverage": ours["picp"], "LightGBM's": scores["LightGBM"]["picp"], "CPU s": seconds}
    return row | ratios


def law(folder: Path, seed: int, workers: int | None) -> dict[str, float]:
    """Friedman's first law, with noise whose SD varies twentyfold with two of the inputs."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(LAW_ROWS + LAW_TEST_ROWS, 8))
    noise = 0.2 * 20 ** ((x[:, 1] + x[:, 5]) / 2)
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    table = pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(mean, noise))
    paths = {key: folder / f"law-{seed}-{key}.csv" for key in ("path", "test_path")}
    table[:LAW_ROWS].to_csv(paths["path"], index=False)
    table[LAW_ROWS:].to_csv(paths["test_path"], index=False)
    config = write_config(folder / "law.yaml", paths | {"target": "y"})
    split, bounds, _ = model_bounds(finished(config, seed, workers))
    actual = split.actual[split.rows.test, 0]
    quarters = pd.qcut(noise[LAW_ROWS:], 4, labels=False)
    return {
        f"{name}, {label}": np.mean(((low <= actual) & (actual <= high))[quarters == quarter])
        for name, (low, high) in bounds.items()
        for label, quarter in {"noisiest": 3, "quietest": 0}.items()
    }


def write_config(path: Path, dataset: dict[str, Any]) -> Path:
    path.write_text(json.dumps({"dataset": dataset}, default=str), encoding="utf-8")
    return path


def main() -> None:
    args = arguments(__doc__, seeds=1).parse_args()
    suite, folder = (args.data / "suite").resolve(), workspace(args.out).resolve()
    configs, seeds = [table_config("concrete", args.data, folder)], range(args.seeds)
    for table in pd.read_csv(suite / "index.csv").query("task == 'regression'").itertuples():
        train, test = (suite / f"{table.name}_{side}.csv.gz" for side in ("train", "test"))
        dataset = {"path": train, "test_path": test, "target": table.target, "task": table.task}
        configs.append(write_config(folder / f"{table.name}.yaml", dataset))
    rows = pd.DataFrame(
        pd.DataFrame(measured(finished(config, seed, args.workers)) for seed in seeds).mean()
        for config in configs
    )
    summary = rows.mean()
    summary.update(np.exp(np.log(rows.filter(like="/")).mean()))
    names = [*(config.stem for config in configs), "mean (geometric for ratios)"]
    rows.loc[len(rows)] = summary
    show({"table": name, **row} for name, row in zip(names, rows.to_dict("records"), strict=True))
    print("\nCoverage of a quarter of the synthetic rows:")
    show(law(folder, seed, args.workers) for seed in seeds)


if __name__ == "__main__":
    main()
