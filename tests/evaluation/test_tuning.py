"""Rivals that are tuned on the model's folds."""

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import search
from psodbn_cli.evaluation.estimators import SoftmaxSVC
from psodbn_cli.evaluation.tuning import coordinate_search

RIVALS = ["svr", "knn", "gp", "elm"]
CONFIG = {
    "split": {"folds": 2},
    "dbn": {"layers": [4], "epochs": 2},
    "pso": {"particles": 1, "iterations": 1},
    "finals": {"seeds": 1, "epochs": 2, "members": "nets"},
    "baselines": RIVALS,
}


def table(classes=False):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (150, 2))
    y = np.sin(2 * x[:, 0]) * x[:, 1]
    return pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "y": np.where(y > 0, "up", "down") if classes else y}
    )


def run(data, **changes):
    return search({"dataset": {"target": "y"}} | CONFIG | changes, data=data, n_jobs=1)


@pytest.fixture(scope="module")
def regression():
    return run(table())


def test_every_rival_learns_what_a_line_cannot_and_has_scores_on_all_rows(regression):
    scores = regression.tables["repeats"].set_index("method")
    assert (scores.loc[RIVALS, "r2"] > 0.7).all() and scores.loc["ridge", "r2"] < 0.3
    assert scores[["train_rmse", "validation_rmse", "rmse"]].notna().all(axis=None)
    assert (scores.loc[RIVALS, "train_rmse"] < scores.loc[RIVALS, "validation_rmse"]).all()
    assert regression.details["tuned"].keys() == regression.baselines.keys() - {"mean"}


def test_the_test_rows_choose_no_setting(regression):
    data, predictions = table(), regression.predictions
    tested = predictions.loc[predictions["split"] == "test", "row"] - 1
    data.loc[tested, "y"] = np.random.default_rng(1).normal(size=len(tested))
    other = run(data)
    assert other.details["tuned"] == regression.details["tuned"]
    assert other.predictions["svr_y"].equals(predictions["svr_y"])


def test_classifiers_give_useful_probabilities_also_without_test_rows():
    result = run(table(classes=True), split={"folds": 2, "test": 0}, baselines=[*RIVALS, "forest"])
    for name in (*RIVALS, "forest"):
        scores = result.baselines[name]
        assert (
            scores["accuracy"] > 0.7 and scores["log_loss"] < result.baselines["mean"]["log_loss"]
        )


@pytest.mark.parametrize("classes", [2, 3])
def test_an_svms_likeliest_class_is_its_decision(classes):
    x = np.random.default_rng(0).normal(size=(60, 3))
    svm = SoftmaxSVC(break_ties=True).fit(x, x[:, :classes].argmax(1))
    np.testing.assert_array_equal(svm.predict_proba(x).argmax(1), svm.predict(x))


def test_a_second_pass_follows_a_setting_whose_best_value_has_moved():
    errors = {(0, 0): 3, (1, 0): 4, (0, 1): 2, (1, 1): 1}
    assert coordinate_search([(0, 1), (0, 1)], errors.get) == (1, 1)
