"""Steps follow the clock where there is one."""

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.data.dates import as_datetimes

HOURS = pd.date_range("2022-10-01", periods=600, freq="h")


def series(times):
    return pd.DataFrame({"time": times, "load": np.random.default_rng(0).normal(size=len(times))})


@pytest.mark.parametrize(
    ("frequency", "step", "seasons"),
    [
        ("30min", "30 minutes", (48,)),
        ("h", "1 hour", (24, 168)),
        ("D", "1 day", (7,)),
        ("W", "1 week", (52,)),
        ("MS", "1 month", (12,)),
        ("ME", "1 month", (12,)),
        ("QS", "1 quarter", (4,)),
        ("YE", "1 year", ()),
    ],
)
def test_a_regular_step_is_found_despite_gaps_and_goes_on(load, frequency, step, seasons):
    times = pd.date_range("1800-01-01", periods=450, freq=frequency)
    found = load(series(times[:-5].delete([7, 100, 101])), horizon=5).series
    assert (str(found.clock), found.design.seasons) == (step, seasons)
    whole = found.history.extended(np.array([5]), found.clock)
    assert as_datetimes(whole.times).tolist() == times.to_list()


def test_gaps_are_announced_and_can_be_taken_as_rows(load):
    table = series(HOURS.delete([50, 51]))
    assert any("2 steps of 1 hour without a row" in note for note in load(table, horizon=1).notes)
    assert len(load(table, horizon=1, clock=False).series.history.x) == 598


def test_trading_days_stay_rows(load):
    days = pd.bdate_range("2022-01-03", periods=100).delete(20)
    found = load(series(days), horizon=1).series
    assert len(found.history.x) == 99 and not found.design.seasons
    coming = found.history.extended(np.array([1]), found.clock).times[-2:]
    assert pd.DatetimeIndex(as_datetimes(coming)).day_name().tolist() == ["Friday", "Monday"]


@pytest.mark.parametrize(("frequency", "days"), [("h", 40), ("30min", 40), ("10min", 3)])
def test_opening_hours_stay_rows_and_the_times_to_come_keep_to_them(load, frequency, days):
    times = pd.date_range("2022-10-03 09:30", periods=9000, freq=frequency)
    opened = times[(times.hour > 8) & (times.hour < np.where(times.day_of_week == 5, 12, 16))]
    opened = opened[opened.day_of_week < 6]
    rows = (opened < times[0] + pd.Timedelta(days=days, hours=2)).sum()
    found = load(series(opened[:rows]), horizon=1).series
    whole = found.history.extended(np.array([50]), found.clock)
    assert as_datetimes(whole.times).tolist() == opened[: rows + 50].to_list()


def test_the_only_dates_are_a_forecasts_time_whatever_their_name_and_order(load):
    table = series(HOURS).rename(columns={"time": "read"})
    shuffled = load(table.sample(frac=1, random_state=0), horizon=1)
    assert shuffled.fingerprint == load(table, horizon=1).fingerprint
    stacked = pd.concat([table.assign(meter=name) for name in "ab"])
    assert load(stacked, target="load", horizon=1, series="meter").series.clock.regular


def test_init_takes_dates_of_birth_for_no_series(psodbn, save):
    born = pd.Timestamp("1950") + pd.to_timedelta(np.arange(60) ** 3 % 9973, "D")
    reply = psodbn("init", save(series(born).rename(columns={"time": "born"})))
    assert reply.code == 0 and "forecast" not in reply.err


def test_a_loggers_jitter_keeps_the_clock_and_random_times_have_none(load):
    seconds = np.random.default_rng(0).uniform(0, 1, 600)
    jittered = series(HOURS + pd.to_timedelta(20 * seconds, "s").round("ms"))
    assert load(jittered, horizon=1).series.design.seasons == (24, 168)
    scattered = series(HOURS + pd.to_timedelta(3000 * seconds, "s").round("ms"))
    assert not load(scattered, horizon=1).series.clock.regular


def test_the_hour_that_a_clock_change_repeats_is_merged(load):
    table = series(HOURS.insert(300, HOURS[300]))
    dataset = load(table, horizon=1)
    assert dataset.y[dataset.times == HOURS[300]].item() == table["load"][300:302].mean()
    assert len(dataset.series.history.x) == 600
    assert any("clock change" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("name", "hours"), [("Time", HOURS.strftime("%H:%M:%S")), ("Hour", HOURS.hour)]
)
def test_a_date_and_a_time_column_are_joined(load, name, hours):
    table = series(HOURS)
    apart = pd.DataFrame({"Date": HOURS.date, name: hours, "load": table["load"]})
    dataset = load(apart[::-1], horizon=3)
    assert dataset.fingerprint == load(table, horizon=3).fingerprint
    assert [role.role for role in dataset.roles] == ["time", "time", "target"]


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_unix_times_have_seasons_and_a_calendar(load, unit):
    stamps = HOURS.as_unit(unit).astype(int)
    found = load(series(stamps[:-2].delete(9)), horizon=2).series
    assert found.design == load(series(HOURS), horizon=2).series.design
    assert found.history.extended(np.array([2]), found.clock).times.tolist() == stamps.tolist()


def test_quarters_are_dates(load):
    quarters = [f"{1981 + n // 4} Q{n % 4 + 1}" for n in range(40)]
    assert load(series(quarters), horizon=4).series.design.seasons == (4,)


@pytest.mark.parametrize(
    ("table", "horizon", "said"),
    [
        (series(HOURS)[["load"]], 1, "config is for a forecast"),
        (series(HOURS), 24, "config is for a forecast"),
        (series(range(1960, 2020)).rename(columns={"time": "Year"}), 1, "dataset.time: Year"),
        (
            pd.concat([series(HOURS).assign(meter=name) for name in "ab"]),
            24,
            "dataset.series: meter",
        ),
        (series(HOURS).assign(wind=np.arange(600) ** 0.5 % 1), None, "set dataset.horizon: 24."),
    ],
)
def test_init_sets_up_a_forecast_or_says_how(psodbn, save, table, horizon, said):
    reply = psodbn("init", save(table), "--target", "load")
    assert said in reply.err
    assert f'"horizon": {horizon or "null"},' in psodbn("check", "table.yaml", "--json").out
