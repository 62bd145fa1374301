"""`explain` beside the `shap` package: its error, and its speed at equal error.

The truth is `shap`'s exact explainer on a few rows. All methods use one background of 100 training
rows. An error is the root mean square over those rows' values, as a share of the predictions' SD.
`shap`'s permutation explainer works row by row, so its CPU time on those rows is scaled up. It gets
twice the permutations until its error is no larger, and its time at equal error is interpolated.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import shap
from harness import arguments, psodbn, search, show, table_config, workspace

from psodbn_cli.analysis.explanation import explain_rows
from psodbn_cli.analysis.rows import model_outputs
from psodbn_cli.api.opened import OpenedModel

BACKGROUND, MOST_PERMUTATIONS = 100, 32


def timed(work: Callable[..., Any], *given: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*given, **options), time.process_time() - start


def compare(opened: OpenedModel, checked: int) -> None:
    model, rng = opened.model, np.random.default_rng(0)
    rows, training = (part.take(rng.permutation(len(part))) for part in opened.source())
    background, x = training.take(np.arange(BACKGROUND)), rows.x[:checked]

    def predict(x: np.ndarray) -> np.ndarray:
        return model_outputs(model, x)[:, 0]

    masker, spread = shap.maskers.Independent(background.x, BACKGROUND), predict(training.x).std()
    options = {"silent": True, "batch_size": 10_000}  # one call of the model for a permutation
    exact = shap.ExactExplainer(predict, masker)(x, **options).values

    def errors(values: np.ndarray) -> dict[str, float]:
        shares = 100 * (values[:checked] - exact) / spread
        return {"error %": np.sqrt(np.mean(shares**2)), "largest %": np.abs(shares).max()}

    ours = []
    for count in sorted({min(len(rows), most) for most in (100, 2000)}):
        result, seconds = timed(explain_rows, model, rows.take(np.arange(count)), background)
        found = errors(result.shapley.values[..., 0])
        ours.append({"rows": count, **found, "stated %": 100 * result.error, "CPU s": seconds})

    peer, theirs, calls = shap.PermutationExplainer(predict, masker, seed=0), [], 2 * x.shape[1] + 1
    peer(x[:1], max_evals=calls, **options)  # Numba compiles on the first call
    for permutations in 2 ** np.arange(np.log2(MOST_PERMUTATIONS) + 1, dtype=int):
        result, seconds = timed(peer, x, max_evals=calls * permutations, **options)
        found = errors(result.values)
        theirs.append({"permutations": permutations, **found, "CPU s a row": seconds / checked})
        if found["error %"] <= min(line["error %"] for line in ours):
            break
    show(theirs)
    curve = np.log(sorted((line["error %"], line["CPU s a row"]) for line in theirs)).T
    for line in ours:
        equal = line["rows"] * np.exp(np.interp(np.log(line["error %"]), *curve))
        line |= {"shap's CPU s": equal, "times as fast": equal / line["CPU s"]}
    show(ours)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--table", default="concrete", help="one of few inputs, without labels")
    parser.add_argument(
        "--checked", type=int, default=12, help="rows with exact values; 0 for none"
    )
    given = parser.parse_args()
    folder = workspace(given.out)
    run = search(table_config(given.table, given.data, folder), folder / given.table, given.workers)
    explained = psodbn("explain", run.path, "-o", folder / f"{given.table}-explained")
    show([{"search s": run.cost.seconds, "explain s": explained.seconds}])
    if given.checked:
        compare(OpenedModel.of(run.path), given.checked)
