"""A search with a short budget beside CatBoost at its defaults, on the tables of `suite.py`."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from harness import arguments, rmse, search, show, workspace
from suite import error, suite_config, suite_tables


def catboost(data: Path, name: str, table: pd.Series) -> dict[str, float]:
    train, test = (pd.read_csv(data / f"suite/{name}_{side}.csv.gz") for side in ("train", "test"))
    y, actual = train.pop(table["target"]), test.pop(table["target"])
    categories = list(train.select_dtypes(exclude="number"))
    train, test = (rows.fillna(dict.fromkeys(categories, "")) for rows in (train, test))
    regression, start = table["task"] == "regression", time.process_time()
    kind = CatBoostRegressor if regression else CatBoostClassifier
    model = kind(cat_features=categories, verbose=False, allow_writing_files=False).fit(train, y)
    predicted = model.predict(test).ravel()
    score = rmse(actual, predicted) if regression else np.mean(predicted == actual)
    return {"CatBoost": error(score, table["task"]), "its CPU s": time.process_time() - start}


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--tables", nargs="+", help="default: all in suite/index.csv")
    parser.add_argument("--budget", default="5s")
    args = parser.parse_args()
    folder, rows = workspace(args.out), []
    for name, table in suite_tables(args.data, args.tables).iterrows():
        if not (kept := folder / f"{name}-catboost.json").exists():
            pd.Series(catboost(args.data, name, table)).to_json(kept)
        config, out = suite_config(args.data, name, table, folder), folder / f"{name}-{args.budget}"
        sets = "seed=0", f"budget={args.budget}"
        run = search(config, out, args.workers, *sets, options=["--no-report"])
        ours = error(run.result["test"][table["metric"]], table["task"])
        theirs = pd.read_json(kept, typ="series")
        row = {"table": name, "error": ours, "s": run.cost.seconds, **theirs}
        rows.append(row | {"ratio": ours / theirs["CatBoost"]})
        show(rows[-1:])
    print()
    show(rows)
    ratios = pd.DataFrame(rows)["ratio"]
    mean = np.exp(np.log(ratios).mean())
    ahead, level = (ratios.round(6) < 1).sum(), (ratios.round(6) == 1).sum()
    print(f"Ahead on {ahead} and level on {level} of {len(ratios)}, at {mean:.2f} of its error.")


if __name__ == "__main__":
    main()
