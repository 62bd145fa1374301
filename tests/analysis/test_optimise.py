import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model, optimise
from psodbn_cli.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "format1"
MAX = {"goal": {"y": "max"}}


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("psodbn_cli.analysis.designs.FRONT_ITERATIONS", 40)


@pytest.fixture(scope="module")
def square(law_model):
    """Independent inputs from 0 to 1, and a hill at (0.7, 0.6)."""
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    model = law_model(frame, lambda a, b: 10 - (a - 0.7) ** 2 - (b - 0.6) ** 2)
    return lambda **goal: optimise(model, MAX | goal, data=frame)


@pytest.mark.parametrize(
    ("goal", "best"),
    [
        ({}, (0.7, 0.6)),
        ({"fixed": {"A": 0.2}, "bounds": {"b": [None, 0.4]}}, (0.2, 0.4)),
        ({"constraints": "a + b <= 1"}, (0.55, 0.45)),
        ({"constraints": ["a^2 + b^2 == 0.2125"]}, (0.35, 0.3)),
        ({"goal": {"a": "min"}, "constraints": ["y >= 9.75"]}, (0.2, 0.6)),
        (
            {"goal": {"c": "min"}, "define": {"k": 2, "c": "k * a"}, "constraints": ["y == 9.75"]},
            (0.2, 0.6),
        ),
        ({"bounds": {"a": [2, 3]}, "extrapolate": True}, (2, 0.6)),
        ({"fixed": {"a": 0.3, "b": 0.5}}, (0.3, 0.5)),
    ],
)
def test_the_first_design_is_the_known_optimum(square, goal, best):
    np.testing.assert_allclose(square(**goal).best[["a", "b"]].astype(float), best, atol=0.02)


def test_every_design_meets_every_constraint_and_they_differ(square):
    table = square(constraints=["a * b == 0.2", "0.5 < a / b <= 2", "y >= 9.8"]).table
    a, b, y = table["a"], table["b"], table["predicted_y"]
    np.testing.assert_allclose(a * b, 0.2, atol=1e-9)
    assert (a / b > 0.5).all() and (a / b <= 2).all() and (y >= 9.8).all()
    assert len(table) > 2 and y.is_monotonic_decreasing and np.diff(np.sort(a)).min() > 0.03


def test_the_highest_of_many_hills_is_found(law_model):
    def hills(*x):
        return sum(np.cos(6 * np.pi * (value - 0.5)) - 2 * (value - 0.5) ** 2 for value in x)

    frame = pd.DataFrame(np.random.default_rng(0).random((400, 4)), columns=list("abcd"))
    best = optimise(law_model(frame, hills), MAX, data=frame).best
    np.testing.assert_allclose(best[list("abcd")].astype(float), 0.5, atol=0.02)


def test_a_value_is_reached_or_said_to_be_out_of_reach(square):
    assert square(goal={"y": 9.9}).best["predicted_y"] == pytest.approx(9.9, abs=1e-3)
    assert "No design reaches y = 11. The closest has 10." in square(goal={"y": 11}).notes


def test_two_goals_give_the_pareto_front(square):
    table = square(goal={"y": "max", "a": "min"}).table
    assert len(table) == 30 and table["a"].is_monotonic_decreasing
    assert table["a"].iloc[0] > 0.68 and table["a"].iloc[-1] < 0.02
    np.testing.assert_allclose(table["predicted_y"], 10 - (table["a"] - 0.7) ** 2, atol=0.002)


def test_a_front_follows_a_constraint_on_the_prediction_closely(square):
    table = square(goal={"a": "min", "b": "min"}, constraints=["y >= 9.75"]).table
    radii = np.hypot(table["a"] - 0.7, table["b"] - 0.6)
    assert len(table) == 30 and radii.between(0.495, 0.5).all()


def test_a_prediction_outside_the_range_of_the_target_is_pointed_out(law_model):
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    model, data = law_model(frame, np.add), frame.assign(y=frame.sum(axis=1).clip(0.5, 1.5))
    found = optimise(model, MAX, data=data, designs=1)
    assert found.best["warning"] == "beyond the training range: y"
    assert any("outside its training range, 0.5 to 1.5" in note for note in found.notes)
    assert (optimise(model, {"goal": {"y": 1}}, data=data, designs=1).table["warning"] == "").all()


def test_the_end_of_a_front_gives_nothing_away_for_a_sliver_of_the_other_goal(law_model):
    frame = pd.DataFrame(np.random.default_rng(0).integers(4, size=(200, 2)), columns=["a", "b"])
    goal = {"goal": {"y": "max", "a + b / 10000": "min"}}
    assert optimise(law_model(frame, np.add), goal, data=frame).table["b"].tolist() == [3] * 4


def test_inputs_may_be_named_like_the_target_or_a_result(law_model):
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["distance", "p"])
    goal = {"goal": {"P": "max"}, "fixed": {"p": 0.5}}
    found = optimise(law_model(frame, np.add, ("P",)), goal, data=frame)
    assert found.table.columns.is_unique and found.best["p"] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("goal: {y:max}", "y:max needs a plain colon with a space"),
        ("goal: {y: max}\nfixed: {a [mm]: 1}", "in quotes"),
    ],
)
def test_a_slip_in_the_yaml_is_explained(tmp_path, text, message):
    (goal := tmp_path / "goal.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        optimise(FORMAT_1 / "structure", goal)


@pytest.mark.parametrize(
    ("goal", "named", "spared"),
    [
        (
            {"fixed": {"a": 0.5, "b": 0.5}, "bounds": {"a": [0.6, 1]}},
            ["a = 0.5", "[0.6, 1]"],
            "b =",
        ),
        ({"constraints": ["a > b + 0.1", "a < 0.9", "b > a"]}, ["a > b + 0.1", "b > a"], "0.9"),
        ({"constraints": ["a + b >= 3"]}, ["a + b >= 3", "b stays in its training range"], "near"),
        ({"whole": ["a"], "bounds": {"a": [0.2, 0.8]}}, ["a is a whole number"], "range"),
        ({"constraints": ["y >= 12", "y >= 5"]}, ["y >= 12: missed by 2", "y >= 5: met"], "range"),
    ],
)
def test_an_impossible_goal_names_the_conflict_and_no_more(square, goal, named, spared):
    with pytest.raises(InputError) as refusal:
        square(**goal)
    assert all(text in str(refusal.value) for text in named) and spared not in str(refusal.value)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"goal": {"y": "high"}}, "needs max, min or a number"),
        ({"goal": {"2 + 3": "max"}}, "reads no column"),
        ({"goal": "y"}, "write it as in"),
        ({"constraint": ["a < 1"]}, "did you mean constraints"),
        ({"fixed": {"y": 3}}, "is predicted"),
        ({"fixed": {"a": "1,5"}}, "a needs a number"),
        ({"bounds": {"a": [1]}}, r"needs \[low, high\]"),
        ({"goal": {"lower_y": "max"}}, "no intervals"),
    ],
)
def test_a_faulty_goal_is_refused_by_name(square, goal, message):
    with pytest.raises(InputError, match=message):
        square(**goal)


@pytest.mark.parametrize("rows_known", [True, False])
def test_designs_keep_to_the_band_of_correlated_inputs(law_model, rows_known):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": (a := rng.random(300)), "b": a + rng.uniform(-0.1, 0.1, 300)})
    model, data = law_model(frame, np.subtract), frame if rows_known else None
    found = optimise(model, MAX, data=data)
    assert 0.09 < found.best["predicted_y"] < (0.105 if rows_known else 0.14)
    assert (found.table["warning"] == "").all()
    assert ("nearest_row" in found.table) == rows_known
    if rows_known:
        nearest = frame.iloc[found.best["nearest_row"] - 1]
        np.testing.assert_allclose(nearest, found.best[["a", "b"]].astype(float), atol=0.1)
        assert optimise(model, MAX | {"extrapolate": True}, data=data).best["predicted_y"] > 1
        with pytest.raises(InputError, match="near the training rows"):
            optimise(model, MAX | {"constraints": ["a - b >= 0.5"]}, data=data)


@pytest.mark.parametrize(
    ("rows", "whole", "rows_known"), [(14, False, True), (80, False, False), (80, True, True)]
)
def test_the_parts_of_a_mixture_keep_their_sum_unasked(law_model, rows, whole, rows_known):
    parts = 100 * np.random.default_rng(0).dirichlet([5] * 4, rows)
    parts = parts.round() if whole else parts
    parts[:, 0] = 100 - parts[:, 1:].sum(1)
    frame = pd.DataFrame(parts, columns=list("abcd"))
    model = law_model(frame, lambda a, b, c, d: 3 * a + 2 * b + c + d)
    table = optimise(model, MAX, data=frame if rows_known else None).table
    np.testing.assert_allclose(table[list("abcd")].sum(axis=1), 100, atol=1e-4)
    assert (table["a"].dtype.kind == "i") == whole
    assert table["predicted_y"][0] >= model.predict(frame)["predicted_y"].quantile(0.9)


def test_labels_dates_blanks_and_a_class_as_the_goal(law_model, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "颜色": rng.choice(["no", "1.50", "=x"], 200),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(100, size=200), "D"),
            "dose (mg)": np.where(rng.random(200) < 0.3, np.nan, rng.random(200)),
        }
    )

    def law(colour, day, dose):
        well = 0.2 * (colour == 1) + 0.1 * (colour == 2) + (day - 18262) / 200
        return 1 - well, well

    model = law_model(frame, law, classes=("ill", "well"))
    (goal := tmp_path / "goal.yaml").write_text(
        "goal: {y: well}\nfixed: {dose (mg): null}\n"
        "bounds: {颜色: [no, 1.50], day: [2020-01-10, 2020-02-01]}\n",
        encoding="gbk",
    )
    optimise(model, goal, data=frame, out=tmp_path, dpi=50)
    best = pd.read_csv(tmp_path / "designs.csv").iloc[0]
    assert list(best[:2]) == ["no", "2020-02-01"] and np.isnan(best["dose (mg)"])
    assert best["probability_well"] == pytest.approx(0.1 + 31 / 200)
    for fault, message in [
        ({"fixed": {"颜色": "red"}}, "no training row has 颜色 = 'red'"),
        ({"constraints": ["颜色 == 'no'"]}, "holds labels"),
        ({"constraints": ["y > 1"]}, "probability_well"),
    ]:
        with pytest.raises(InputError, match=message):
            optimise(model, {"goal": {"probability_ill": "min"}} | fault, data=frame)


def test_a_run_gives_designs_with_intervals_and_their_nearest_training_rows(psodbn, finished_run):
    Path("goal.yaml").write_text("goal: {y: max, a: min}\nconstraints:\n  - lower_y >= -9\n")
    command = "optimise", finished_run, "goal.yaml", "--designs", 5, "--dpi", 50
    assert "names a file" in psodbn(*command, "-o", "designs.csv").err
    reply = psodbn(*command, "-o", "out", "--interval", "80%")
    assert reply.code == 0 and "predicted_y" in reply.out
    table = pd.read_csv("out/designs.csv")
    predicted = load_model(finished_run).predict(table, interval=0.8)
    assert list(table)[:6] == ["a", "b", "c", "predicted_y", "lower_y", "upper_y"]
    np.testing.assert_allclose(table[predicted.columns], predicted, atol=1e-6)
    rows = pd.read_csv(finished_run / "predictions.csv", index_col="row").loc[table["nearest_row"]]
    assert "test" not in set(rows["split"]) and list(rows["actual_y"]) == list(table["nearest_y"])
    assert {path.name for path in Path("out").glob("*.png")} == {"inputs.png", "pareto.png"}

    Path("goal.yaml").write_text("goal: {y: max}")
    reply = psodbn(*command, "-o", "out")
    assert "actual_y" in reply.out and "pareto.png was there before" in reply.err


def test_a_model_of_format_1_needs_its_data_and_has_no_intervals(tmp_path):
    found = optimise(FORMAT_1 / "structure", MAX)
    assert "lower_y" not in found.table and "no intervals" in str(found.notes)
    assert found.best["predicted_y"] > pd.read_csv(FORMAT_1 / "table.csv")["y"].mean()
    shutil.copytree(FORMAT_1 / "structure" / "model", tmp_path / "model")
    with pytest.raises(InputError, match="Give the training rows"):
        optimise(tmp_path / "model", MAX)


@pytest.mark.parametrize(
    ("mode", "cause"), [("rfid", "locates tags"), ("ecbo", "free text"), ("coevolution", "series")]
)
def test_models_without_inputs_to_choose_say_so(mode, cause):
    with pytest.raises(InputError, match=cause):
        optimise(FORMAT_1 / mode, MAX)


def test_the_terminal_marks_a_warning_and_the_file_spells_it_out(psodbn, finished_run):
    Path("goal.yaml").write_text("goal: {y: max}\nfixed: {c: 9}\nextrapolate: true\n")
    reply = psodbn("optimise", finished_run, "goal.yaml", "--designs", 1, "--dpi", 50)
    assert ["warning", "yes"] in [line.split() for line in reply.out.splitlines()]
    assert "beyond the training range: c" in Path("designs/designs.csv").read_text()
