"""What a user's own script would do in psodbn's place. speed.py times it as a whole process.

speed_peer.py read FILE
speed_peer.py copy FILE OUT
speed_peer.py fit FILE MODE [TEST_ROWS.npy]    prints the test score
"""

import sys

import numpy as np
import pandas as pd


def fit(table: pd.DataFrame, mode: str, test: np.ndarray) -> float:
    x = table.filter(regex="^(input|reader)").to_numpy(float)
    if mode == "rfid":
        from sklearn.neighbors import KNeighborsRegressor

        x, y = np.where(x == 100, -86, x), table[["x", "y"]].to_numpy()
        placed = KNeighborsRegressor(weights="distance").fit(x[~test], y[~test]).predict(x[test])
        return float(np.linalg.norm(placed - y[test], axis=1).mean())

    import lightgbm

    y = table["grade"].factorize()[0] if mode == "ecbo" else table["y"].to_numpy()
    settings = {"objective": "multiclass", "num_class": 3} if mode == "ecbo" else {}
    held = ~test & (np.arange(len(y)) % 5 == 0)
    train, validation = (lightgbm.Dataset(x[rows], y[rows]) for rows in (~test & ~held, held))
    stop = lightgbm.early_stopping(20, verbose=False)
    trees = lightgbm.train(settings | {"verbose": -1}, train, 1000, [validation], callbacks=[stop])
    predicted = np.asarray(trees.predict(x[test]))
    if mode == "ecbo":
        return float(np.mean(predicted.argmax(1) == y[test]))
    return float(np.sqrt(np.mean((predicted - y[test]) ** 2)))


def main(job: str, path: str, *rest: str) -> None:
    table = pd.read_csv(path)
    if job == "copy":
        table.to_csv(rest[0], index=False)
    elif job == "fit":
        rows = np.arange(len(table))
        print(fit(table, rest[0], np.isin(rows, np.load(rest[1])) if rest[1:] else rows % 5 == 4))


if __name__ == "__main__":
    main(*sys.argv[1:])
