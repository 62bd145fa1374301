"""What rows without a target give: the default search with 100 labelled rows, with the other
training rows unlabelled and without them. The error is the test error rate, or the RMSE."""

from pathlib import Path

import numpy as np
import pandas as pd
from harness import arguments, show
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

from psodbn_cli import search

LABELLED = 100
CLASSES = ["semeion", "mfeat-factors", "mfeat-zernike", "digits"]
NUMBERS = ["airfoil_self_noise", "bank8FM"]


def sides(name: str, data: Path) -> list[pd.DataFrame]:
    """Return the training and the test rows, with the target as `y`."""
    if name == "digits":
        table = load_digits(as_frame=True).frame.rename(columns={"target": "y"})
        return train_test_split(table, test_size=0.2, random_state=0)
    target = pd.read_csv(data / "suite/index.csv", index_col="name")["target"][name]
    files = (data / f"suite/{name}_{side}.csv.gz" for side in ("train", "test"))
    return [pd.read_csv(file).rename(columns={target: "y"}) for file in files]


def label_spreading(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Return the lowest test error among its usual settings, which favours it."""
    codes, classes = pd.factorize(train["y"])
    x, new, errors = train.drop(columns="y").to_numpy(), test.drop(columns="y").to_numpy(), []
    for scale in (np.asarray, StandardScaler().fit(x).transform):
        for alpha in (0.2, 0.8):
            model = LabelSpreading("knn", alpha=alpha, max_iter=200).fit(scale(x), codes)
            errors.append(np.mean(classes[model.predict(scale(new))] != test["y"]))
    return min(errors)


def errors(name: str, data: Path, seed: int, workers: int | None) -> dict[str, float]:
    train, test = sides(name, data)
    train = train.sample(frac=1, random_state=seed, ignore_index=True)
    train["y"] = train["y"].where(train.index < LABELLED)
    task = "classification" if name in CLASSES else "regression"
    config, found = {"dataset": {"target": "y", "task": task}, "split": {"test": 0}}, {}
    for label, rows in {"without": train.head(LABELLED), "with": train}.items():
        model = search(config, data=rows, n_jobs=workers, random_state=seed).model
        for which in ("model", "pso-dbn"):
            guesses = model.named(which).predict(test)["predicted_y"].astype(float).to_numpy()
            misses = guesses - test["y"].to_numpy()
            error = np.mean(misses != 0) if name in CLASSES else np.sqrt(np.mean(misses**2))
            found[f"{which} {label}"] = error
    return found | ({"label spreading": label_spreading(train, test)} if name in CLASSES else {})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", nargs="+", default=[*CLASSES, *NUMBERS])
    args, rows = parser.parse_args(), []
    for name in args.tables:
        runs = pd.DataFrame(errors(name, args.data, s, args.workers) for s in range(args.seeds))
        mean = runs.mean()
        rows.append({"table": name, **mean, "ratio": mean["model with"] / mean["model without"]})
        show(rows[-1:])
    print()
    show(rows)


if __name__ == "__main__":
    main()
