"""The default search on small and medium tables, beside ridge, a random forest and boosting."""

import numpy as np
import pandas as pd
from harness import TABLES, Run, arguments, rmse, search, show, table_config, workspace
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def errors(run: Run) -> dict[str, float]:
    """Test RMSE. The peers train on every row outside the test set."""
    x, y, sides = run.rows()
    test = sides == "test"
    x = x.fillna(x[~test].median())
    peers = {
        "ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 4, 17))),
        "forest": RandomForestRegressor(random_state=0),
        "boosting": HistGradientBoostingRegressor(random_state=0),
    }
    return {"psodbn": run.result["test"]["rmse"]} | {
        name: rmse(y[test], peer.fit(x[~test], y[~test]).predict(x[test]))
        for name, peer in peers.items()
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", nargs="+", default=[n for n in TABLES if n != "california"])
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    folder, rows = workspace(args.out), []
    for name in args.tables:
        config = table_config(name, args.data, folder)
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        runs = [search(config, folder / f"{name}-{s}", args.workers, f"seed={s}") for s in seeds]
        mean = pd.DataFrame(map(errors, runs)).mean()
        ratio = mean["psodbn"] / mean.drop("psodbn").min()
        seconds = np.mean([run.cost.seconds for run in runs])
        rows.append({"table": name, **mean, "ratio": ratio, "seconds": seconds})
        show(rows[-1:])
    show(rows)
    print(
        f"Geometric mean of the ratios: {np.exp(np.mean([np.log(r['ratio']) for r in rows])):.3f}"
    )


if __name__ == "__main__":
    main()
