"""Forecasts are honest, and the same through every door, in each mode that makes them."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

from psodbn_cli import load_model, search
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.metrics import forecast_scores

MODES = {
    "coevolution": """
mode: coevolution
network: {hidden: [4, 3]}
evolution: {generations: 5}
backprop: {iterations: 40}
pruning: {retrain: 10, final: 20}
""",
    "structure": """
split: {folds: 2}
dbn: {layers: [8], epochs: 10}
pso: {particles: 2, iterations: 1}
finals: {top_k: 1, seeds: 1, epochs: 30, members: nets}
""",
}


def series(values):
    days = pd.date_range("2020-01-01", periods=len(values)).strftime("%Y-%m-%d")
    return pd.DataFrame({"Date": days, "y": values})


def random_walk(rows=300):
    return series(100 + np.random.default_rng(0).normal(size=rows).cumsum())


@pytest.fixture(params=MODES)
def forecast(request, psodbn, tmp_path):
    """Run on a table, and give the result and the predictions."""

    def forecast(table, *assignments, out="run"):
        table.to_csv("series.csv", index=False)
        dataset = "dataset: {path: series.csv, target: y, horizon: 1, lags: 3}"
        (tmp_path / "config.yaml").write_text(dataset + MODES[request.param])
        sets = [part for assignment in assignments for part in ("--set", assignment)]
        reply = psodbn("search", "config.yaml", "--out", out, "--workers", 1, "--json", *sets)
        assert reply.code == 0, reply.err
        result = json.loads((tmp_path / out / "result.json").read_text())
        return result, pd.read_csv(tmp_path / out / "predictions.csv")

    return forecast


def test_mse_and_pcd_of_the_worked_example():
    actual, predicted = np.array([[1.0, 2, 3, 3]]).T, np.array([[1.0, 3, 2, 2]]).T
    scores = forecast_scores(actual, predicted, ["y"], np.array([2.0]))
    assert (scores["mse"], scores["scaled_mse"], scores["pcd"]) == (0.75, 0.75 / 4, 2 / 3)


def test_only_the_published_stock_settings_lead_with_the_papers_scores():
    config = yaml.safe_load(MODES["coevolution"]) | {"dataset": {"target": "y", "horizon": 1}}
    paper = config | {"network": {"hidden": [4, 3], "scaling": "minmax"}}
    usual, published = (search(c, data=random_walk(80), n_jobs=1) for c in (config, paper))
    assert list(usual.leaderboard) == ["mae", "rmse", "mase"] and "pcd" in usual.test
    assert list(published.leaderboard) == ["scaled_mse", "mse", "rmse", "pcd"]


def test_changing_a_test_row_changes_no_earlier_forecast_in_any_window(forecast):
    table, walk = random_walk(), ("split.windows=2", "split.test_rows=20", "dataset.horizon=3")
    result, before = forecast(table, *walk)
    table.loc[278, "y"] = 500  # data row 279, just before the second window
    _, after = forecast(table, *walk, out="changed")
    forecasts, earlier = before.columns.drop("actual_y"), before["row"] - before["step"] < 279
    pd.testing.assert_frame_equal(before.loc[earlier, forecasts], after.loc[earlier, forecasts])
    assert (before["predicted_y"] != after["predicted_y"])[~earlier].any()

    test = before.query("split == 'test'")
    assert test.query("step == 3")["row"].tolist() == [*range(261, 301)]
    errors = ((test["predicted_y"] - test["actual_y"]) ** 2).groupby(test["window"]).mean()
    assert result["test"]["mse"] == pytest.approx(errors.mean())


def test_scores_by_step_and_mase_follow_from_the_predictions(forecast):
    table = random_walk(120)
    result, predictions = forecast(table, "dataset.horizon=3")
    test, changes = predictions.query("split == 'test'"), table["y"].diff(7).abs()
    errors = (test["predicted_y"] - test["actual_y"]).abs()
    units = changes.expanding().mean()[test["row"] - test["step"] - 1].to_numpy()
    assert result["metric"] == "mae"
    assert result["test"]["mase"] == pytest.approx((errors / units).mean())
    assert result["test"]["by_step"]["2"]["mae"] == pytest.approx(errors[test["step"] == 2].mean())
    np.testing.assert_allclose(test["seasonal_naive_y"], table["y"][test["row"] - 8])


def test_skill_is_judged_against_the_best_naive_forecast(forecast):
    weeks = np.tile([0, 9, 2, 7, 4, 5, 1], 40) + np.random.default_rng(0).normal(0, 0.3, 280)
    result, _ = forecast(series(weeks), "dataset.horizon=2")
    assert result["skill"]["against"] == "seasonal_naive" and "seasonal naive" in result["notes"][0]


def test_a_target_that_is_sometimes_blank_is_scored_where_it_is_known(forecast):
    table = random_walk()
    table["z"] = np.where(table.index % 4 == 1, np.nan, np.sin(table.index / 5))
    result, predictions = forecast(table, "dataset.target=[y, z]")
    test = predictions.query("split == 'test'")
    assert test["actual_z"].isna().any() and test.filter(like="predicted_").notna().all(axis=None)
    errors = [((test[f"predicted_{n}"] - test[f"actual_{n}"]) ** 2).mean() for n in "yz"]
    assert result["test"]["mse"] == pytest.approx(np.mean(errors))
    assert load_model("run").predict(table).loc["next"].notna().all()


def test_on_a_random_walk_the_model_shows_no_skill_and_says_so(forecast):
    result, predictions = forecast(random_walk(600))
    assert 0.95 < result["skill"]["mse_ratio"] < 1.15
    assert not result["skill"]["shown"]
    assert "does not" in result["notes"][0] and "persistence" in result["notes"][0]
    np.testing.assert_allclose(predictions["persistence_y"][1:], predictions["actual_y"][:-1])
    assert result["baselines"]["persistence"]["pcd"] == pytest.approx(0.5, abs=0.12)


def test_a_series_that_trends_out_of_its_training_range_is_still_forecast(forecast):
    steps = np.arange(400)
    noise = np.random.default_rng(0).normal(0, 0.1, 400)
    result, predictions = forecast(series(1e6 + 2 * steps + 5 * np.sin(steps) + noise))
    seen = predictions.query("split != 'test'")["actual_y"].max()
    assert predictions["predicted_y"].iloc[-1] > seen + 100
    assert result["skill"]["shown"] and result["skill"]["mse_ratio"] < 0.05


def test_predict_repeats_the_forecasts_and_adds_the_step_after_the_last_row(forecast, psodbn):
    table = random_walk()
    expected = forecast(table)[1].set_index("row")["predicted_y"]
    table[:-1][::-1].to_csv("recent.csv", index=False)
    reply = psodbn("predict", "run", "recent.csv", "-o", "out.csv", "--keep")
    out = pd.read_csv("out.csv")
    assert out["Date"].tolist() == [*table["Date"][:-1][::-1], table["Date"].iloc[-1]]
    assert out["forecast_for"].iloc[-1] == table["Date"].iloc[-1] in reply.out
    np.testing.assert_allclose(out["predicted_y"][:25], expected.loc[299:275:-1], rtol=1e-9)
    assert out["predicted_y"][-5:-1].isna().all()
    assert out["predicted_y"].iloc[-1] == pytest.approx(expected[300], rel=1e-9)
    assert out["forecast_from"].iloc[-1] == table["Date"].iloc[-2]
    assert "On the 295 rows" in reply.out and "Persistence on the same rows" in reply.out

    table.loc[298:, "y"] = np.nan  # dates still to come
    ahead = load_model("run").predict(table)["predicted_y"]
    assert ahead[298] == ahead["next"] == pytest.approx(expected[299]) and np.isnan(ahead[299])

    table[:3].to_csv("short.csv", index=False)
    reply = psodbn("predict", "run", "short.csv")
    assert reply.code == 2 and "at least 4 consecutive rows" in reply.err


def test_a_large_forecast_is_printed_without_an_exponent(forecast, psodbn):
    forecast(series(2e7 + random_walk(100)["y"]))
    reply = psodbn("predict", "run", "series.csv", "-o", "out.csv")
    assert "beyond the file: predicted_y 20,000," in reply.out


def test_a_model_of_the_files_order_refuses_a_file_that_is_newest_first(forecast, tmp_path):
    table = random_walk(100)
    forecast(table[["y"]])
    with pytest.raises(InputError, match="not oldest first"):
        load_model(tmp_path / "run").predict(table[::-1])
