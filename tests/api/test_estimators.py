"""What the estimators make of X and y, and that they agree with the command line."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import r2_score

from psodbn_cli import PSODBNClassifier, PSODBNRegressor, load_model
from psodbn_cli.api.errors import UnusedDataWarning
from psodbn_cli.errors import InputError, WildValueWarning

pytestmark = [
    pytest.mark.usefixtures("quick_baselines"),
    pytest.mark.filterwarnings("error", "ignore:.* holds training rows"),
]

INPUTS = ["area", "rooms", "town", "heating", "garden", "built"]
NO_TEST, TEST_FILE = {"split": {"test": 0}}, {"dataset": {"test_path": "new.csv"}}
ECBO = {"mode": "ecbo", "repeats": 1, "ecbo": {"iterations": 2, "polish": 10, "decay": 0.01}}
COEVOLUTION = {"mode": "coevolution", "network": {"hidden": [3]}, "evolution": {"generations": 2}}
COEVOLUTION |= {"backprop": {"iterations": 15}, "pruning": {"retrain": 3, "final": 5}}
SEARCH = {
    "dbn": {"layers": [[4, 16]], "epochs": 4},
    "pso": {"particles": 3, "iterations": 2},
    "finals": {"top_k": 2, "seeds": 1},
}


@pytest.fixture
def regressor(tiny):
    return PSODBNRegressor(tiny, n_jobs=1)


@pytest.fixture
def classifier(tiny):
    return PSODBNClassifier(tiny, n_jobs=1)


@pytest.mark.parametrize(
    ("kind", "target", "config", "rest"),
    [
        *[(PSODBNRegressor, "price", SEARCH, rest) for rest in (NO_TEST, TEST_FILE)],
        *[(PSODBNClassifier, "band", SEARCH, rest) for rest in (NO_TEST, TEST_FILE)],
        *[(PSODBNClassifier, "band", ECBO, rest) for rest in (NO_TEST, TEST_FILE)],
        # With test rows, a single hold-out is never trained on, so that is another model.
        (PSODBNRegressor, "price", COEVOLUTION, NO_TEST),
        (PSODBNClassifier, "band", COEVOLUTION, NO_TEST),
    ],
)
def test_it_matches_the_command_line_to_the_bit(kind, target, config, rest, houses, psodbn, save):
    known, new = houses[[*INPUTS, target]][:60], houses[[*INPUTS, target]][60:]
    task = "regression" if target == "price" else "classification"
    dataset = {"path": str(save(known)), "task": task, **rest.get("dataset", {})}
    save(new, "new.csv")
    save(yaml.safe_dump(config | rest | {"seed": 7, "dataset": dataset}), "run.yaml")
    assert psodbn("search", "run.yaml", "--out", "run", "--workers", 1).code == 0

    fitted = kind(config, random_state=7, n_jobs=1).fit(known[INPUTS], known[target])
    fitted.save("model")
    ours, theirs = (psodbn("predict", folder, "new.csv").out for folder in ("model", "run"))
    assert ours == theirs and len(ours.splitlines()) == 21
    expected = load_model("run").predict(new)
    assert fitted.predict(new[INPUTS]).astype(str).tolist() == (
        expected[f"predicted_{target}"].to_numpy().astype(str).tolist()
    )
    if target == "band":
        in_order = expected[["probability_1", "probability_2", "probability_10"]]
        np.testing.assert_array_equal(fitted.predict_proba(new[INPUTS]), in_order)


@pytest.mark.parametrize(
    ("targets", "shape"), [("price", (80, 2)), (["price", "band"], (80, 2, 2))]
)
def test_intervals_lie_around_the_predictions(regressor, houses, targets, shape):
    X = houses[INPUTS]
    bounds = regressor.fit(X, houses[targets]).predict_interval(X, level=0.6)
    assert bounds.shape == shape
    assert (np.diff([bounds[..., 0], regressor.predict(X), bounds[..., 1]], axis=0) >= 0).all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        regressor.predict_interval(X, level=90)


def test_a_threshold_decides_the_label(tiny, houses):
    X, y = houses[INPUTS], np.where(houses["band"] == 1, 2, 10)
    config = tiny | {"dataset": {"positive": 10, "threshold": 0.9}}
    fitted = PSODBNClassifier(config, n_jobs=1).fit(X, y)
    assert ((fitted.predict(X) == 10) == (fitted.predict_proba(X)[:, 1] >= 0.9)).all()


def test_it_learns_from_every_row_and_column_and_leaves_no_trace(
    regressor, houses, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    X = houses[INPUTS].set_axis(pd.Index([f"house {n % 9}" for n in range(80)], name="id"))
    before = X.copy()
    result = regressor.fit(X, houses["price"]).result_
    assert (result.rows["train"], result.test) == (80, None)
    assert result.columns["role"].to_dict() == dict.fromkeys(INPUTS, "input") | {"price": "target"}
    assert regressor.feature_names_in_.tolist() == INPUTS
    assert regressor.score(X, houses["price"]) > 0.7
    pd.testing.assert_frame_equal(X, before)
    assert capfd.readouterr() == ("", "") and not any(tmp_path.iterdir())


def test_the_config_may_ask_for_test_rows(tiny, houses):
    config = tiny | {"split": {"test": 0.25, "folds": 1}}
    result = PSODBNRegressor(config, n_jobs=1).fit(houses[INPUTS], houses["price"]).result_
    assert result.rows["test"] == 20


def test_lists_arrays_and_frames_give_one_model(regressor, houses):
    X, y = houses[["area", "town"]], houses["price"]
    expected = regressor.fit(X, y).predict(X)
    masked = np.ma.masked_array(X.fillna({"area": 5, "town": "Ely"}), X.isna())
    for rows in X.to_numpy(), X.to_numpy().tolist(), X.to_dict("records"), masked:
        np.testing.assert_array_equal(regressor.fit(rows, y.tolist()).predict(rows), expected)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, np.ndarray.tolist])
def test_its_model_marks_far_rows_of_an_array_with_an_unused_column(container, regressor, houses):
    X = houses[["area", "price"]].dropna().assign(constant=1).to_numpy()[:, ::-1].copy()
    regressor.fit(container(X), X.sum(axis=1))
    X[0, 1] = 1e6
    with pytest.warns(WildValueWarning, match="model_"):
        predicted = regressor.predict(container(X))
    marked = regressor.model_.predict(container(X), warnings=True)
    assert marked["predicted_target"].tolist() == predicted.tolist()
    assert marked["warning"][0] == "beyond the training range: x1"


def test_the_model_of_an_array_predicts_a_file_without_a_header(regressor, houses, psodbn):
    X = houses[["area", "price"]].dropna().to_numpy()
    regressor.fit(X, X.sum(axis=1)).save("model")
    np.savetxt("rows.csv", X, delimiter=",")
    assert psodbn("predict", "model", "rows.csv", "-o", "out.csv").code == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")["predicted_target"], regressor.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        ["EU", "NA", "null"],
        ["MALE", "Male", "a"],
        ["", " ", "?"],
        ["01", "1", "1.0"],
        ["TRUE", "true", "x y"],
        [-1, 2, 10],
        [-1.0, 2.0, 1e16],
        [False, True],
        [1, "1", "one"],
        [date(2020, 1, 2), date(2021, 1, 1)],
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(labels, classifier, tmp_path):
    codes = np.arange(60)[::-1] % len(labels)
    X = np.eye(len(labels))[codes] + np.random.default_rng(0).normal(0, 0.05, (60, 1))
    y = [labels[code] for code in codes]
    predicted = classifier.fit(X, y).predict(X).tolist()
    assert repr(predicted) == repr(y) and classifier.classes_.tolist() == labels
    assert classifier.predict_proba(X).argmax(axis=1).tolist() == codes.tolist()
    assert classifier.score(X, y) == 1
    if isinstance(labels[0], str):
        classifier.save(tmp_path / "model")
        assert load_model(tmp_path / "model").predict(X)["predicted_target"].tolist() == y


def test_rows_without_a_label_are_not_a_class(classifier, houses):
    y = houses["band"].astype("Int64").mask(houses.index % 8 == 0)
    classifier.fit(houses[INPUTS], y)
    assert repr(classifier.classes_.tolist()) == "[1, 2, 10]"
    assert classifier.result_.rows["train"] == 70
    right = classifier.predict(houses[INPUTS]) == y
    assert classifier.score(houses[INPUTS], y) == right.dropna().mean()


def test_several_targets_may_each_have_blanks(regressor, houses):
    X, y = houses[INPUTS], pd.DataFrame({"price": houses["price"], "area": -houses["area"]})
    y.iloc[40:44] = np.nan
    predicted = regressor.fit(X, y).predict(X)
    assert regressor.model_.schema.targets == ("price", "area_2")
    assert regressor.result_.columns.loc["area", "role"] == "input"
    known = y.notna().to_numpy()
    each = [r2_score(y.iloc[known[:, i], i], predicted[known[:, i], i]) for i in (0, 1)]
    assert regressor.score(X, y) == pytest.approx(np.mean(each)) and min(each) > 0.7


def test_no_row_is_taken_for_a_total_or_a_header(regressor, classifier):
    x = np.random.default_rng(0).uniform(1, 2, 29)
    X = pd.DataFrame({"shop": [*"ab" * 14, "a", "Total"], "sales": [*x, x.sum()]})
    assert regressor.fit(X, 2 * X["sales"]).result_.rows["train"] == 30
    X, y = pd.DataFrame({"a": [*"abc" * 10]}), pd.Series([*"ynn" * 10], name="y")
    assert classifier.fit(X, y).result_.rows["train"] == 30


def test_numbers_are_what_their_column_says(regressor, houses):
    area = houses["area"].fillna(-999)
    X = pd.DataFrame({"area": area, "band": houses["band"].astype("category")})
    X["wait"] = pd.to_timedelta(np.arange(80) % 4 * 12, "h")
    columns = regressor.fit(X, houses["price"]).result_.columns
    assert columns["kind"].tolist() == ["numeric", "category", "numeric", "numeric"]
    assert columns.loc["wait", "detail"] == "0 to 1.5" and X["wait"].dtype.kind == "m"
    assert "-999 to" in columns.loc["area", "detail"]


@pytest.mark.parametrize(
    ("name", "cells", "setting"),
    [
        ("Id", np.arange(80), {"features": ["*", "Id"]}),
        ("owner_id", np.arange(80) % 10, {"group": False}),
        ("date", pd.date_range("2020", periods=80), {"time": False}),
        ("code", [f"k{n % 60}" for n in range(80)], {"categorical": ["code"]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_is_no_input_is_named_with_its_setting(name, cells, setting, tiny, houses):
    X, y = houses[["area"]].assign(flat=1, **{name: cells}), houses["price"]
    with pytest.warns(
        UnusedDataWarning, match=f"^'{name}'.*dataset.{next(iter(setting))}"
    ) as caught:
        PSODBNRegressor(tiny, n_jobs=1).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    kept = PSODBNRegressor(tiny | {"dataset": setting}, n_jobs=1).fit(X, y)
    assert kept.result_.columns.loc[name, "role"] == "input"
    PSODBNRegressor(tiny | {"dataset": {"ignore": name}}, n_jobs=1).fit(X, y)  # warns of nothing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": {"pso": {"particels": 3}}}, "particels"),
        ({"config": {"dataset": 3}}, "dataset"),
        ({"config": {"mode": "ecbo"}}, "is for classification"),
        ({"config": {"mode": "rfid"}}, "psodbn_cli.search"),
        ({"config": {"dataset": {"horizon": 1}}}, "psodbn_cli.search"),
        ({"config": "absent.yaml"}, "absent.yaml"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"budget": "soon"}, "budget"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_parameters_are_value_errors(arguments, message, houses):
    with pytest.raises(ValueError, match=message) as caught:
        PSODBNRegressor(**arguments).fit(houses[INPUTS], houses["price"])
    assert isinstance(caught.value, InputError)


def test_bad_data_is_a_value_error_and_leaves_the_estimator_unfitted(regressor, houses):
    X, y = houses[INPUTS], houses["price"]
    regressor.fit(X, y)
    for call, message in [
        (lambda: regressor.predict(X.assign(area="big")), "'big' is not a number"),
        (lambda: regressor.predict(X.drop(columns="town")), "town"),
        (lambda: regressor.fit(X, y[:70]), "80, 70"),
        (lambda: regressor.fit(X, houses["town"]), "PSODBNClassifier"),
        (lambda: regressor.fit(X.assign(area=np.inf), y), "infinite"),
    ]:
        with pytest.raises(InputError, match=message) as caught:
            call()
        assert isinstance(caught.value, ValueError)
    with pytest.raises(ValueError, match="not fitted"):
        regressor.predict(X)
