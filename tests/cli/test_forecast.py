"""`forecast`, on one run of three shops that differ in size and length."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model, plot_forecast, search
from psodbn_cli.errors import ForecastWarning, InputError

HORIZON, LAST = 5, pd.Timestamp("2023-07-14")
CONFIG = {
    "dataset": {"target": "sales", "horizon": HORIZON, "series": "shop", "known": "offer"},
    "split": {"folds": 2},
    "dbn": {"layers": [8], "epochs": 3},
    "pso": {"particles": 2, "iterations": 1},
    "finals": {
        "top_k": 1,
        "seeds": 1,
        "epochs": 5,
        "members": ["nets", "ridge", "smoothing", "naive"],
    },
}


def shop(name, size, days):
    rng, dates = np.random.default_rng(days), pd.date_range(end="2023-07-19", periods=days)
    offer = rng.integers(0, 2, days)
    sales = size * (10 + 3 * (dates.day_of_week == 5) + 4 * offer + rng.normal(0, 0.3, days))
    columns = {"offer": offer, "visits": rng.normal(size=days), "sales": sales}
    return pd.DataFrame({"day": dates, "shop": name, **columns})


TRUTH = pd.concat([shop("007", 1, 200), shop("=b", 1e4, 150), shop("c", 50, 90)], ignore_index=True)


def seen_until(day):
    """Return the table as it was known on that day, with the offers of the horizon."""
    table = TRUTH[TRUTH["day"] <= day + pd.Timedelta(days=HORIZON)].copy()
    table.loc[table["day"] > day, ["visits", "sales"]] = np.nan
    return table


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(CONFIG, data=TRUTH, out=tmp_path_factory.mktemp("shops") / "run", n_jobs=1)


def test_it_writes_each_series_dated_steps_with_a_band_and_draws_them(run, psodbn, save):
    reply = psodbn("forecast", run.folder, save(seen_until(LAST)), "-o", "next.csv")
    assert "5 steps of 3 series (2023-07-15 to 2023-07-19)" in reply.out
    table = pd.read_csv("next.csv", dtype={"shop": str}, parse_dates=["day"])
    sides = ["predicted_sales", "lower_sales", "upper_sales"]
    assert list(table) == ["shop", "day", "step", *sides]
    assert table["shop"].unique().tolist() == ["007", "'=b", "c"]
    truth = TRUTH[TRUTH["day"] > LAST].reset_index()
    assert table["day"].tolist() == truth["day"].tolist()
    assert table["step"].tolist() == [1, 2, 3, 4, 5] * 3
    np.testing.assert_allclose(table["predicted_sales"], truth["sales"], rtol=0.15)
    assert truth["sales"].between(table["lower_sales"], table["upper_sales"]).mean() > 0.7
    np.testing.assert_allclose(table[sides], run.model.forecast(seen_until(LAST))[sides])
    assert Path("next.png").read_bytes().startswith(b"\x89PNG")
    assert len(plot_forecast(run.model, seen_until(LAST)).axes) == 3


def test_a_forecast_is_the_one_that_was_scored_although_all_later_values_are_gone(run):
    day = LAST - pd.Timedelta(days=9)
    scored = run.predictions[run.predictions["forecast_from"] == day]
    assert set(scored["split"]) == {"test"} and run.metric == "mase"
    forecast = run.model.forecast(seen_until(day))
    np.testing.assert_allclose(forecast["predicted_sales"], scored["predicted_sales"], rtol=1e-6)


def test_the_band_holds_about_its_share_of_the_test_rows(run):
    rows = run.model.predict(TRUTH, interval=0.8).drop("next").join(TRUTH[["day", "sales"]])
    test = rows[rows["day"] >= run.predictions.query("split == 'test'")["time"].min()]
    assert 0.65 < test["sales"].between(test["lower_sales"], test["upper_sales"]).mean() < 0.97


def test_known_inputs_that_are_lacking_are_an_error(run, psodbn, save):
    reply = psodbn("forecast", run.folder, save(seen_until(LAST)[:-1]), "-o", "next.csv")
    assert reply.code == 2 and not Path("next.csv").exists()
    assert "'offer' in advance, and there is no value for 2023-07-19 in the series 'c'" in reply.err


def test_future_values_that_are_not_read_are_pointed_out(run):
    table = seen_until(LAST)
    with pytest.warns(ForecastWarning, match="'visits' after the last known target are ignored"):
        forecast = run.model.forecast(table.fillna({"visits": 99}))
    pd.testing.assert_frame_equal(forecast, run.model.forecast(table))


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_series_in_other_units_is_forecast_with_a_warning(run, factor):
    table = seen_until(LAST)
    assert not run.model.outlook(table.assign(sales=1.5 * table["sales"])).notes
    with pytest.warns(ForecastWarning, match="beyond the training range: sales"):
        run.model.forecast(table.assign(sales=factor * table["sales"]))


def test_a_new_and_short_series_is_forecast_with_a_warning(run):
    table = seen_until(LAST)
    table = pd.concat([table, table[-8:].assign(shop="new")])
    with pytest.warns(ForecastWarning, match="less history than the model reads"):
        forecast = run.model.forecast(table).query("shop == 'new'")
    assert forecast["predicted_sales"].between(200, 1200).all() and len(forecast) == HORIZON


@pytest.mark.parametrize("days", [1, 3])
def test_a_history_that_is_too_short_to_show_its_errors_gets_a_wide_band(run, days):
    table = seen_until(LAST)
    table = pd.concat([table, table[-HORIZON - days :].assign(shop="new")])
    with pytest.warns(ForecastWarning, match="less history"):
        forecast = run.model.forecast(table)
    widths = (forecast["upper_sales"] - forecast["lower_sales"]).groupby(forecast["shop"]).mean()
    assert widths["new"] > widths["c"]


def test_a_past_that_is_filled_merged_or_left_out_is_pointed_out(run, psodbn, save):
    table = seen_until(LAST).drop([190, 191])
    table.loc[100, "day"] = pd.NaT
    reply = psodbn("forecast", run.folder, save(pd.concat([table, table[:1]])), "--no-plot")
    for words in ("2 steps without a value", "1 row without a time", "1 row with a repeated time"):
        assert words in reply.err


def in_shanghai(table):
    return table.assign(day=table["day"].dt.tz_localize("Asia/Shanghai"))


def test_times_keep_their_zone_or_offset(psodbn, save):
    config = CONFIG | {"finals": CONFIG["finals"] | {"members": ["smoothing"]}}
    model = search(config, data=in_shanghai(TRUTH[-90:]), out="run", n_jobs=1).model
    table = in_shanghai(seen_until(LAST)[-90:])
    for given in (table, table.astype({"day": str})):
        assert str(model.forecast(given)["day"][0]) == "2023-07-15 00:00:00+08:00"
    assert plot_forecast(model, table).axes
    psodbn("predict", "run", save(table), "-o", "out.csv", "--keep")
    assert set(pd.read_csv("out.csv").iloc[-1][["day", "forecast_for"]]) == {
        "2023-07-19 00:00:00+08:00"
    }
    with pytest.raises(InputError, match="no time zone or UTC offset"):
        model.forecast(seen_until(LAST))


def test_a_model_of_local_times_refuses_a_zone_that_would_shift_its_calendar(run):
    table = seen_until(LAST)
    with pytest.raises(InputError, match="the training data had none"):
        run.model.forecast(in_shanghai(table))
    in_utc = run.model.forecast(table.assign(day=table["day"].dt.tz_localize("UTC")))
    assert in_utc["predicted_sales"].equals(run.model.forecast(table)["predicted_sales"])


def test_rows_between_the_models_steps_are_refused(run):
    table = seen_until(LAST)
    table.loc[5, "day"] += pd.Timedelta(hours=12)
    with pytest.raises(InputError, match="between the model's steps of 1 day"):
        load_model(run.folder).forecast(table)


def test_predict_adds_a_dated_row_for_each_series(run, psodbn, save):
    psodbn("predict", run.folder, save(seen_until(LAST)), "-o", "out.csv", "--keep")
    added = pd.read_csv("out.csv", dtype={"shop": str})[-3:]
    assert added[["shop", "day"]].to_numpy().tolist() == [
        [n, "2023-07-19"] for n in ("007", "'=b", "c")
    ]
    expected = run.model.forecast(seen_until(LAST)).query("step == @HORIZON")["predicted_sales"]
    np.testing.assert_allclose(added["predicted_sales"], expected, rtol=1e-6)
    blank = run.model.predict(TRUTH, warnings=True).loc["next"]
    assert blank["predicted_sales"].isna().all()
    assert set(blank["warning"]) == {"not given in advance: offer"}


def test_the_simple_forecasts_are_members_that_can_be_used_by_themselves(run):
    assert {"smoothing", "naive", "ridge"} <= set(run.details["members"])
    scored = run.predictions[run.predictions["forecast_from"] == LAST]
    alone = load_model(run.folder, "smoothing").forecast(seen_until(LAST))
    np.testing.assert_allclose(alone["predicted_sales"], scored["smoothing_sales"])


def test_a_table_cannot_have_only_such_members(config_file, psodbn):
    reply = psodbn("check", config_file, "--set", "finals.members=smoothing")
    assert reply.code == 2 and "is for a forecast" in reply.err


def test_the_report_shows_forecasts_and_the_error_by_step(run):
    page = (run.folder / "report.html").read_text("utf-8")
    assert "Forecast and actual" in page and "Error by step" in page and "MASE" in page


def test_check_accounts_for_the_rows_that_are_only_history(psodbn, save):
    data = save(TRUTH.loc[TRUTH["shop"] == "c", ["day", "sales"]])
    Path("c.yaml").write_text(f"dataset: {{path: '{data}', horizon: 1, lags: 3, seasons: []}}")
    assert "86 rows after 4 of history" in psodbn("check", "c.yaml").out


def test_a_model_of_a_table_is_refused(finished_run, psodbn):
    reply = psodbn("forecast", finished_run, finished_run.with_name("table.csv"))
    assert reply.code == 2 and "no forecast" in reply.err


def test_a_released_model_forecasts_its_one_step(psodbn):
    old = Path(__file__).parents[1] / "format1"
    reply = psodbn(
        "forecast", old / "coevolution", old / "series.csv", "-o", "next.csv", "--no-plot"
    )
    (row,) = pd.read_csv("next.csv").to_dict("records")
    then = pd.read_csv(old / "coevolution-predicted.csv").iloc[-1]
    assert row["predicted_level"] == pytest.approx(then["predicted_level"], rel=1e-4)
    assert pd.Timestamp(row["date"]) - pd.Timestamp(then["forecast_from"]) == pd.Timedelta(days=1)
    assert "no band" in reply.err
