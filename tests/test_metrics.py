import numpy as np
import pytest
from sklearn import metrics

from psodbn_cli.metrics import class_scores, regression_scores, sample_sd, summarise

Y = np.array([[1.0], [2.0], [3.0], [6.0]])


def test_a_constant_offset_lowers_r2():
    scores = regression_scores(Y, Y + 1, ["y"])
    assert scores == pytest.approx(
        {"rmse": 1, "mse": 1, "mae": 1, "mape": 50, "r2": 1 - 1 / 3.5, "rpd": (14 / 3) ** 0.5}
    )


def test_mape_is_null_with_a_reason_when_the_target_holds_0():
    scores = regression_scores(Y - 1, Y, ["y"])
    assert scores["mape"] is None
    assert "0" in scores["mape_undefined"]


def test_several_targets_are_scored_each_and_overall():
    scores = regression_scores(np.c_[Y, Y], np.c_[Y + 1, Y - 7], ["a", "b"])
    assert [scores["per_target"][name]["rmse"] for name in "ab"] == [1, 7]
    assert (scores["rmse"], scores["mae"]) == (5, 4)


def test_class_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    actual, chances = rng.integers(3, size=50), rng.dirichlet(np.ones(3), 50)
    scores, guesses = class_scores(actual[:, None], chances, "abc"), chances.argmax(1)
    expected = metrics.precision_recall_fscore_support(actual, guesses, average="macro")[:3]
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert scores["accuracy"] == metrics.accuracy_score(actual, guesses)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(actual, chances))
    assert scores["confusion"] == metrics.confusion_matrix(actual, guesses).tolist()


def test_summaries_keep_the_shape_of_their_scores():
    runs = [{"a": 1, "b": None, "c": {"d": 2}}, {"a": 3, "b": 1, "c": {"d": 2}}]
    assert summarise(runs, np.mean) == {"a": 2, "b": None, "c": {"d": 2}}
    assert summarise(runs, sample_sd)["a"] == pytest.approx(2**0.5)


def test_a_constant_target_has_no_r2():
    actual = np.full((3, 1), 0.1)
    assert regression_scores(actual, actual + 1, ["y"])["r2"] is None
