"""Time a loaded model's `predict` beside a scikit-learn pipeline, on the same DataFrame rows.

The pipeline encodes the categories and has HistGradientBoosting at its defaults, which takes
blanks as they are. It learns the run's first target from the run's table. Times are CPU time on
one thread, and the medians of calls that take turns.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from harness import show
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from psodbn_cli import load_model
from psodbn_cli.config.loading import load_config
from psodbn_cli.data.schema import Schema
from psodbn_cli.threads import one_thread

CALLS = {1: 50, 100: 10, 10_000: 2}  # for each number of rows
TRAINING_ROWS = 20_000


def fit_peer(table: pd.DataFrame, schema: Schema) -> Pipeline:
    categories = [column.name for column in schema.inputs if column.kind == "category"]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    booster = HistGradientBoostingClassifier if schema.classes else HistGradientBoostingRegressor
    columns = ColumnTransformer([("categories", encoder, categories)], remainder="passthrough")
    inputs = [column.name for column in schema.inputs]
    return make_pipeline(columns, booster()).fit(table[inputs], table[schema.targets[0]])


def milliseconds(predict: Callable[[pd.DataFrame], object], rows: pd.DataFrame) -> float:
    start = time.process_time()
    predict(rows)
    return 1000 * (time.process_time() - start)


def compare(run: Path) -> list[dict[str, object]]:
    model = load_model(run)
    table = pd.read_csv(load_config(run / "config.yaml").dataset.path, nrows=TRAINING_ROWS)
    predictors = model.predict, fit_peer(table, model.schema).predict
    inputs, results = table[[column.name for column in model.schema.inputs]], []
    for count, calls in CALLS.items():
        frames = [inputs.sample(count, replace=True, random_state=n) for n in range(calls + 1)]
        times = [[milliseconds(predict, rows) for predict in predictors] for rows in frames]
        ours, peer = np.median(times[1:], axis=0)
        row = {"run": run.name, "inputs": inputs.shape[1], "rows": count}
        results.append(row | {"psodbn ms": ours, "peer ms": peer, "ratio": ours / peer})
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="finished runs on comma-separated files")
    warnings.simplefilter("ignore")
    import torch  # noqa: F401  (it must be loaded to be limited)

    with one_thread():
        show(row for run in parser.parse_args().runs for row in compare(run))
