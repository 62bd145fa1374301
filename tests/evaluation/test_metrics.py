import numpy as np
import pytest
from sklearn import metrics

from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.metrics import (
    class_scores,
    forecast_scores,
    regression_scores,
    sample_sd,
    summarise,
)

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
    actual, probabilities = rng.integers(3, size=50), rng.dirichlet(np.ones(3), 50)
    scores, predicted = (
        class_scores(actual[:, None], probabilities, Schema((), ("y",), tuple("abc"))),
        probabilities.argmax(1),
    )
    expected = metrics.precision_recall_fscore_support(actual, predicted, average="macro")[:3]
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert scores["accuracy"] == metrics.accuracy_score(actual, predicted)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(actual, probabilities))
    assert scores["confusion"] == metrics.confusion_matrix(actual, predicted).tolist()


def test_summaries_keep_the_shape_of_their_scores():
    runs = [{"a": 1, "b": None, "c": {"d": 2}}, {"a": 3, "b": 1, "c": {"d": 2}}]
    assert summarise(runs, np.mean) == {"a": 2, "b": None, "c": {"d": 2}}
    assert summarise(runs, sample_sd)["a"] == pytest.approx(2**0.5)


def test_a_constant_target_has_no_r2():
    actual = np.full((3, 1), 0.1)
    assert regression_scores(actual, actual + 1, ["y"])["r2"] is None


def test_each_target_is_scored_on_the_rows_that_have_it():
    actual = np.c_[Y, [1, np.nan, 3, np.nan], np.full(4, np.nan)]
    predicted = np.c_[Y + 1, [8, 99, 10, 99], np.zeros(4)]
    scores = forecast_scores(actual, predicted, "abc", np.ones(3))
    assert {name: entry["rmse"] for name, entry in scores["per_target"].items()} == {"a": 1, "b": 7}
    assert (scores["rmse"], scores["scaled_mse"], scores["pcd"]) == (5, 25, 1)


def test_regression_scores_agree_with_scikit_learn():
    actual, predicted = np.random.default_rng(0).normal(size=(2, 30, 2))
    scores = regression_scores(actual, predicted, "ab")
    assert scores["r2"] == pytest.approx(metrics.r2_score(actual, predicted))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(actual, predicted))
    mape = metrics.mean_absolute_percentage_error(actual, predicted)
    assert scores["mape"] == pytest.approx(100 * mape)
