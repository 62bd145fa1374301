import shutil
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import explain, load_model, search
from psodbn_cli.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "format1"
QUICK = ("--samples", 1000, "--top", 2, "--dpi", 50)


def normal(rows, inputs, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, inputs))
    return pd.DataFrame(values).add_prefix("x")


def enumerated(model, rows, background):
    """Shapley's formula over every coalition and every background row."""
    rows, background = model.inputs(rows), model.inputs(background)
    count, values = rows.shape[1], np.zeros(rows.shape)
    for members in map(np.array, product([False, True], repeat=count)):
        mixed = np.where(members, rows[:, None], background).reshape(-1, count)
        worth = model.ensemble(mixed)[:, 0].reshape(len(rows), -1).mean(1)
        for place, member in enumerate(members):
            weight = 1 / (count * comb(count - 1, members.sum() - member))
            values[:, place] += worth * (weight if member else -weight)
    return values


def totals(table):
    return table.loc[:, "base":].sum(axis=1).to_numpy()


def test_values_on_8_inputs_match_enumeration_and_add_up(law_model):
    def law(a, b, c, d, e, f, g, unused):
        return np.sin(2 * a) + b * c + np.maximum(d, e) + (f > 0) * np.tanh(a * g)

    frame = normal(120, 8)
    model = law_model(frame, law)
    result, predicted = explain(model, frame), model.predict(frame)["predicted_y"]
    errors = result.values[frame.columns].to_numpy() - enumerated(model, frame, frame)
    error = np.sqrt(np.mean(errors**2)) / predicted.std()
    assert error < 0.02
    assert error / 2 < result.error < 2 * error
    np.testing.assert_allclose(totals(result.values), predicted, atol=1e-9)
    np.testing.assert_allclose(result.values["base"], predicted.mean())
    assert result.importance["input"].iloc[-1] == "x7"


def test_more_samples_settle_a_law_that_no_surrogate_learns(law_model):
    frame = normal(12, 4)
    model = law_model(frame, lambda a, b, c, d: np.sin(50 * a * b * c + 30 * d))
    values = explain(model, frame[:2], background=frame, samples=40_000).values
    np.testing.assert_allclose(
        values[frame.columns], enumerated(model, frame[:2], frame), atol=0.02
    )


def test_a_wide_table_gets_the_values_of_a_sum_and_a_product(law_model):
    frame = normal(60, 100)
    model = law_model(frame, lambda *x: 2 * x[5] + x[50] * x[99])
    result, centred = explain(model, frame, top=3), frame - frame.mean()
    assert set(result.importance["input"][:3]) == {"x5", "x50", "x99"}
    np.testing.assert_allclose(result.values["x5"], 2 * centred["x5"], atol=0.1)
    pair = frame[["x50", "x99"]]
    exact = enumerated(law_model(pair, np.multiply), pair, pair)
    np.testing.assert_allclose(result.values[pair.columns], exact, atol=0.15)


@pytest.fixture(scope="module")
def mixed(law_model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "colour": rng.choice(["=red", "$g$", "blue"], 60),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=60), "D"),
            "base": np.where(rng.random(60) < 0.2, np.nan, rng.random(60)),
        }
    )

    def law(colour, day, base):
        return 3 * (colour == 1) + day / 100, np.nan_to_num(base, nan=5)

    return law_model(frame, law, ("y", "z/w")), frame


def test_a_category_a_date_and_blanks_are_one_input_each(mixed, tmp_path):
    model, frame = mixed
    result = explain(model, frame, samples=4000, out=tmp_path, dpi=50)
    values = pd.read_csv(tmp_path / "shap.csv")
    assert list(values) == ["row", "target", "base", "colour", "day", "input_base"]
    np.testing.assert_allclose(totals(values), model.predict(frame).to_numpy().ravel())
    red = frame["colour"] == "=red"
    np.testing.assert_allclose(values["colour"][::2], 3 * (red - red.mean()), atol=0.05)

    dependence = result.dependence.set_index(["input", "value"])
    colours = dependence.loc["colour", "predicted_y"]
    assert colours["=red"] - colours["blue"] == pytest.approx(3)
    assert dependence.loc["base", "predicted_z/w"].iloc[-1] == pytest.approx(5)
    assert dependence.loc["day"].index[0].startswith("2020-01")
    kinds = "beeswarm", "dependence", "partial-dependence"
    figures = {"bar", *(f"{kind}-{target}" for kind in kinds for target in ("y", "z_w"))}
    assert {path.stem for path in tmp_path.glob("*.png")} == figures


def test_one_row_gets_a_waterfall_and_needs_rows_to_compare_with(mixed, tmp_path):
    model, frame = mixed
    explain(model, frame[:1], background=frame, target="Y", samples=1000, out=tmp_path, dpi=50)
    assert (tmp_path / "waterfall.png").exists()
    with pytest.raises(InputError, match="--background"):
        explain(model, frame[:1])


def test_of_two_classes_the_rarer_is_explained_unless_the_other_is_named(law_model):
    def law(a):
        return (probability := 1 / (1 + np.exp(2 - a))), 1 - probability

    frame = normal(40, 1)
    model = law_model(frame, law, classes=("ill", "well"))
    for target, name in (None, "ill"), ("well", "well"):
        values = explain(model, frame, target=target, samples=1000).values
        np.testing.assert_allclose(totals(values), model.predict(frame)[f"probability_{name}"])
    with pytest.raises(InputError, match="no class 'sick'"):
        explain(model, frame, target="sick")


def test_a_run_is_explained_on_its_data_against_its_training_rows(psodbn, finished_run):
    reply = psodbn("explain", finished_run, "-o", "why", "--rows", 50, "--format", "svg", *QUICK)
    assert reply.code == 0 and "50 random rows of 150" in reply.err
    values = pd.read_csv("why/shap.csv")
    run = pd.read_csv(finished_run / "predictions.csv", index_col="row")
    assert list(values) == ["row", "base", "a", "b", "c"]
    np.testing.assert_allclose(totals(values), run["predicted_y"][values["row"]], atol=1e-6)
    assert set(pd.read_csv("why/background.csv")["row"]) == set(run.index[run["split"] != "test"])
    assert Path("why/beeswarm.svg").exists()
    assert "belongs to a run" in psodbn("explain", finished_run, "-o", finished_run).err
    shutil.copy(finished_run.with_name("table.csv"), "background.csv")
    reply = psodbn("explain", finished_run, "--background", "background.csv", "-o", ".")
    assert "is an input, and is not replaced" in reply.err


def test_a_bare_model_needs_rows_and_compares_them_with_each_other(psodbn, finished_run):
    shutil.copytree(finished_run / "model", "model")
    assert "Give the rows to explain" in psodbn("explain", "model").err
    data = finished_run.with_name("table.csv")
    reply = psodbn("explain", "model", data, "--model", "pso-dbn", *QUICK)
    assert "compared with each other" in reply.err
    predicted = load_model("model", "pso-dbn").predict(pd.read_csv(data))["predicted_y"]
    np.testing.assert_allclose(totals(pd.read_csv("explanation/shap.csv")), predicted)


@pytest.mark.parametrize("changed", [False, True])
def test_a_run_whose_data_is_gone_or_changed_says_so(tmp_path, changed):
    shutil.copytree(FORMAT_1 / "structure", tmp_path / "run")
    if changed:
        pd.read_csv(FORMAT_1 / "table.csv")[1:].to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match="has changed" if changed else "no such file"):
        explain(tmp_path / "run")


@pytest.mark.parametrize(
    ("mode", "data"),
    [
        ("structure", "table.csv"),
        ("ecbo", "table.csv"),
        ("rfid", "tags.csv"),
        ("coevolution", "series.csv"),
    ],
)
def test_runs_of_format_1_of_every_mode_are_explained(mode, data):
    run, frame = FORMAT_1 / mode, pd.read_csv(FORMAT_1 / data)
    model, result = load_model(run), explain(run, samples=1000)
    prefix = "probability" if model.schema.classes else "predicted"
    predicted = model.predict(frame)[[f"{prefix}_{name}" for name in result.outputs]]
    expected = predicted.iloc[result.rows.numbers - 1].to_numpy().ravel()
    np.testing.assert_allclose(totals(result.values), expected, atol=1e-4)
    assert list(result.values.loc[:, "base":])[1:] == [c.name for c in model.schema.inputs]
    given = explain(run, frame, samples=1000).values
    np.testing.assert_allclose(totals(given), expected, atol=1e-4)


def test_a_forecast_is_shared_among_its_past_the_other_columns_and_the_calendar(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"date": pd.date_range("2020-01-01", periods=200), "heat": rng.random(200)}
    )
    frame["load"] = 50 + 20 * frame["heat"] + rng.normal(0, 0.3, 200)
    frame[::-1].to_csv(data := tmp_path / "load.csv", index=False)
    config = {
        "dataset": {"path": str(data), "target": "load", "horizon": 2, "known": ["heat"]},
        "dbn": {"epochs": 2, "pretrain_epochs": 1},
        "pso": {"particles": 1, "iterations": 1},
        "finals": {"seeds": 1, "epochs": 2, "members": ["ridge"]},
    }
    model = search(config, out=tmp_path / "run", n_jobs=1, report=False).model
    predicted = model.predict(pd.read_csv(data))["predicted_load"].to_numpy()
    for rows in None, data:
        result = explain(tmp_path / "run", rows, samples=2000)
        assert set(result.importance["input"]) == {"heat", "load", "date"}
        assert result.importance["input"][0] == "heat"
        np.testing.assert_allclose(totals(result.values), predicted[result.values["row"] - 1])
    assert (
        result.background.numbers.min() > 30
    )  # the newest rows, which come first, are for testing
    effect = result.dependence.query("input == 'heat'")["predicted_load"]
    assert effect.iloc[-1] - effect.iloc[0] > 10
