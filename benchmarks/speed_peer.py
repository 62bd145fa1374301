"""The scripts that a user might write in psodbn's place, which speed.py times as whole processes.

    speed_peer.py JOB TABLE.csv RUN

RUN is psodbn's run on that table. `fit` holds out the test rows that speed.py listed beside it,
saves a model there for the other jobs, and prints its test score.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

HORIZON, LAGS = 7, 14
EXPLAINED_ROWS = 200


def fit(table: pd.DataFrame, run: Path) -> None:
    """Fit k-NN to signals, and else LightGBM at its defaults with early stopping."""
    tested = np.load(run.with_suffix(".npz"))
    rows = np.arange(len(table))
    test = np.isin(rows, tested["row"])
    if "x" in table:
        from sklearn.neighbors import KNeighborsRegressor

        x, y = inputs(table), table[["x", "y"]].to_numpy()
        model = KNeighborsRegressor(weights="distance").fit(x[~test], y[~test])
        score = np.linalg.norm(model.predict(x[test]) - y[test], axis=1).mean()
    elif "shop" in table:
        y, days = table["y"].to_numpy(), table.groupby("shop").cumcount().to_numpy()
        train = rows[(days >= HORIZON + LAGS) & (days < days[test].min())]
        x, level = lagged(y, train, np.random.default_rng(0).integers(1, HORIZON + 1, len(train)))
        model = boosted(x, y[train] / level)
        x, level = lagged(y, tested["row"], tested["step"])
        score = np.abs(level * model.predict(x) - y[tested["row"]]).mean()
    elif table["y"].dtype.kind == "f":
        x, y = inputs(table), table["y"].to_numpy()
        model = boosted(x[~test], y[~test])
        score = np.sqrt(np.mean((model.predict(x[test]) - y[test]) ** 2))
    else:
        x, y = inputs(table), table["y"].factorize()[0]
        # Without a penalty, its steps diverge on many small classes.
        settings = {"objective": "multiclass", "num_class": y.max() + 1, "lambda_l2": 1}
        model = boosted(x[~test], y[~test], **settings)
        score = np.mean(model.predict(x[test]).argmax(1) == y[test])
    run.with_suffix(".pickle").write_bytes(pickle.dumps(model))
    print(score)


def predict(table: pd.DataFrame, run: Path) -> None:
    predicted = pd.DataFrame(saved_model(run).predict(inputs(table)))
    table.join(predicted).to_csv(run.with_suffix(".peer.csv"), index=False)


def forecast(table: pd.DataFrame, run: Path) -> None:
    last = table.drop_duplicates("shop", keep="last").index.to_numpy()
    steps = np.tile(np.arange(1, HORIZON + 1), len(last))
    x, level = lagged(table["y"].to_numpy(), last.repeat(HORIZON) + steps, steps)
    forecasts = table.loc[last.repeat(HORIZON)].assign(y=level * saved_model(run).predict(x))
    forecasts.to_csv(run.with_suffix(".peer.csv"), index=False)


def explain(table: pd.DataFrame, run: Path) -> None:
    """Write LightGBM's own TreeSHAP values."""
    values = saved_model(run).predict(inputs(table[:EXPLAINED_ROWS]), pred_contrib=True)
    pd.DataFrame(values).to_csv(run.with_suffix(".peer.csv"), index=False)


def optimise(table: pd.DataFrame, run: Path) -> None:
    """Maximise the prediction by differential evolution, with as many trials as psodbn makes."""
    from scipy.optimize import differential_evolution

    model, x = saved_model(run), inputs(table)
    differential_evolution(
        lambda designs: -model.predict(designs.T),
        np.c_[x.min(0), x.max(0)],
        init=np.random.default_rng(0).uniform(x.min(0), x.max(0), (320, x.shape[1])),
        maxiter=77,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
    )


def inputs(table: pd.DataFrame) -> np.ndarray:
    x = table.filter(regex="^(input|reader)").to_numpy(float)
    return np.where(x == 100, -86, x) if "x" in table else x


def lagged(y: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs for forecasting these rows so many steps ahead, and their recent mean."""
    past = y[(rows - steps)[:, None] - np.arange(LAGS)]
    level = past.mean(1)
    return np.c_[np.c_[past, y[rows - 7], y[rows - 14]] / level[:, None], steps], level


def boosted(x: np.ndarray, y: np.ndarray, **settings: object) -> Any:
    import lightgbm

    held = np.arange(len(y)) % 5 == 0
    train, validation = (lightgbm.Dataset(x[rows], y[rows]) for rows in (~held, held))
    stop = lightgbm.early_stopping(20, verbose=False)
    return lightgbm.train(settings | {"verbose": -1}, train, 1000, [validation], callbacks=[stop])


def saved_model(run: Path) -> Any:
    return pickle.loads(run.with_suffix(".pickle").read_bytes())


if __name__ == "__main__":
    job, path, run = sys.argv[1:]
    table = pd.read_csv(path)
    if job != "read":
        globals()[job](table, Path(run))
