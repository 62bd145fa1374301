"""A table in time order as samples of a forecast, and their splits."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from psodbn_cli.config.dataset import DatasetConfig, SplitConfig
from psodbn_cli.data.forecast_samples import as_samples
from psodbn_cli.data.leaks import leak_notes
from psodbn_cli.data.splits import split_dataset, splitter_of
from psodbn_cli.errors import InputError
from psodbn_cli.io.mackey_glass import mackey_glass

RNG = np.random.default_rng(0)
PLAIN = {"seasons": [], "calendar": False, "smoothing": False}


@pytest.fixture
def prices():
    """100 days from 2020-01-01, on which the close is the square of the day's number."""
    volume = np.random.default_rng(0).integers(100, 999, 100)
    days = pd.date_range("2020-01-01", periods=100)
    return pd.DataFrame({"Date": days, "Volume": volume, "Close": np.arange(1.0, 101) ** 2})


@pytest.fixture
def samples(load):
    """Load a table, and give its samples: by default all of them, as training samples."""

    def samples(table, split=None, **settings):
        dataset = load(table, **settings)
        return as_samples(dataset, split_dataset(dataset, split or SplitConfig(test=0), RNG))[0]

    return samples


def inputs(dataset):
    return pd.DataFrame(dataset.x, columns=[column.name for column in dataset.schema.inputs])


@pytest.mark.parametrize("difference", [False, True])
def test_a_sample_holds_the_windows_that_end_at_its_origin(samples, prices, difference):
    windows = {"lags": [1, 3], "moving_averages": [2], "percent_change": True}
    dataset = samples(prices, horizon=2, difference=difference, **windows, **PLAIN)
    now, volume = 16 * difference, prices["Volume"]
    assert inputs(dataset).iloc[1].to_dict() == pytest.approx(
        {"Volume": volume[3], "Close": 16, "Close lag 1": 9 - now, "Close lag 3": 1 - now}
        | {"Close mean of 2": 12.5 - now, "Close % change": 700 / 9, "steps ahead": 2}
        | ({"Volume change": volume[3] - volume[2]} if difference else {})
    )
    assert dataset.y[:2, 0].tolist() == [25 - now, 36 - now]
    assert (dataset.source_rows[1], dataset.times[1]) == (6, np.datetime64("2020-01-06"))


def test_other_columns_get_the_windows_on_request(samples, prices):
    dataset = samples(prices, horizon=1, lags=2, lagged="volume", difference=False, **PLAIN)
    assert inputs(dataset)["Volume lag 2"][0] == prices["Volume"][0]


def test_seasons_the_calendar_and_known_inputs_are_those_of_the_row_to_forecast(samples, prices):
    dataset = samples(prices, horizon=9, known="volume")
    rows, steps = dataset.source_rows - 1, dataset.samples.steps
    table, close = inputs(dataset), prices["Close"].to_numpy()
    assert table["Volume ahead"].tolist() == prices["Volume"][rows].tolist()
    assert table["weekday ahead"].tolist() == prices["Date"].dt.day_of_week[rows].tolist()
    naive = dataset.samples.values(table[["Close seasonal_naive"]].to_numpy())
    np.testing.assert_allclose(naive[:, 0], close[rows - np.where(steps <= 7, 7, 14)])
    np.testing.assert_allclose(dataset.samples.values(dataset.y)[:, 0], close[rows])


def test_no_input_changes_when_a_later_row_does(samples, prices):
    windows = {"horizon": 9, "lags": 4, "moving_averages": [5], "percent_change": True}
    prices.loc[58:59, ["Close", "Volume"]] = np.nan
    shops = pd.concat([prices.assign(shop="a"), prices[9:].assign(shop="b")])
    before = samples(shops, series="shop", **windows)
    shops.loc[shops.index >= 60, ["Close", "Volume"]] *= -7
    after = samples(shops, series="shop", **windows)
    earlier = before.times - before.samples.steps.astype("m8[D]") < prices["Date"][60]
    np.testing.assert_array_equal(before.x[earlier], after.x[earlier])
    for part in ("base", "scale", "floor"):
        then, now = (getattr(dataset.samples, part)[earlier] for dataset in (before, after))
        np.testing.assert_array_equal(then, now)
    assert (before.x[~earlier] != after.x[~earlier]).any(axis=1).all()


def test_a_series_gives_the_same_samples_whatever_its_scale_and_its_neighbours(samples, prices):
    table = prices[["Date", "Close"]]
    large = table[20:].assign(Close=1e6 * table["Close"], shop="large")
    both = samples(pd.concat([table.assign(shop="small"), large]), horizon=3, lags=2, series="shop")
    alone = samples(table[20:], horizon=3, lags=2)
    of_large = both.source_rows > 100
    np.testing.assert_allclose(both.x[of_large, 1:], alone.x[:, 1:], atol=1e-6)
    np.testing.assert_allclose(both.y[of_large], alone.y, atol=1e-6)


@pytest.mark.parametrize("lose", [lambda t: t.drop(10), lambda t: t.mask(t == 121)])
def test_a_blank_or_absent_row_is_a_step_that_is_not_scored(samples, prices, lose):
    dataset = samples(lose(prices[["Date", "Close"]]), horizon=1, lags=1, **PLAIN)
    assert np.datetime64("2020-01-11") not in dataset.times
    after = inputs(dataset).set_index(dataset.times).loc["2020-01-12":"2020-01-13"]
    assert after["Close"].tolist() == [100, 144] and after["Close lag 1"].tolist() == [0, -44]


def test_newest_first_gives_the_same_samples(load, prices):
    assert load(prices[::-1], horizon=1).fingerprint == load(prices, horizon=1).fingerprint


def test_a_range_includes_all_of_its_last_day_or_month_and_draws_on_earlier_history(
    load, samples, prices
):
    prices["Date"] += pd.Timedelta(hours=15)
    table = load(prices, start="2020-02-01", end="2020-02")
    assert table.source_rows[[0, -1]].tolist() == [32, 60]
    series = samples(prices, start="20200201", end="2020/2/29", horizon=1, lags=9, difference=False)
    assert series.source_rows[[0, -1]].tolist() == [33, 60]
    assert inputs(series)["Close lag 9"][0] == 23**2


def test_training_targets_are_known_before_any_later_forecast_is_made(load, prices):
    shops = pd.concat([prices.assign(shop="a"), prices[30:90].assign(shop="b")])
    table, config = load(shops, horizon=5, series="shop"), SplitConfig()
    dataset, split = as_samples(table, split_dataset(table, config, RNG))
    splitter, origins = splitter_of(dataset, config), dataset.samples.steps.astype("m8[D]")
    folds = [fold for count in (1, 3) for fold in splitter.folds(split.train, count, 0.2, RNG)]
    for train, later in [(split.train, split.test), *folds]:
        assert dataset.times[train].max() == (dataset.times - origins)[later].min()
    assert len(set(np.bincount(dataset.samples.steps[split.test])[1:])) == 1


def test_too_many_samples_are_drawn_from_with_a_message(samples, prices):
    dataset = samples(prices, SplitConfig(), horizon=10, samples=100)
    assert 150 < len(dataset.y) <= 200 and "dataset.samples" in dataset.omissions[-1]


def test_walk_forward_windows_follow_each_other_and_train_on_the_rows_just_before(load, prices):
    dataset = load(prices, horizon=1, lags=1)
    config = SplitConfig(windows=3, test_rows=10, train_rows=40)
    for window, start in enumerate((91, 81, 71)):
        split = split_dataset(dataset, config, RNG, window)
        assert dataset.source_rows[split.test].tolist() == [*range(start, start + 10)]
        assert dataset.source_rows[split.train].tolist() == [*range(start - 40, start)]


def test_a_column_that_holds_the_future_is_pointed_out(samples, prices):
    def notes(table, **settings):
        dataset = samples(table, horizon=3, target="Close", **settings)
        return " ".join(leak_notes(dataset, np.arange(len(dataset.y)), False))

    prices["Close"] = np.random.default_rng(0).normal(size=100).cumsum()
    assert not notes(prices, known="Volume")
    assert "'Next' alone gives away" in notes(prices.assign(Next=prices["Close"].shift(-1)))
    assert "'Twice' alone gives" in notes(prices.assign(Twice=2 * prices["Close"]), known="Twice")


@pytest.mark.parametrize(
    ("settings", "split", "message"),
    [
        ({"horizon": 95}, {}, "Lower dataset.horizon"),
        ({"horizon": 1, "lags": [10**9]}, {}, "Lower dataset.horizon"),
        ({"horizon": 1, "start": "2021"}, {}, "runs from 2020-01-01 to 2020-04-09"),
        ({"end": "1/2/2020"}, {}, "year first"),
        ({"end": "2020", "ignore": "Date"}, {}, "need a time column"),
        ({"horizon": 1, "task": "classification", "target": "Kind"}, {}, "holds classes"),
        ({"horizon": 1, "known": "Close"}, {}, "names the target"),
        ({"horizon": 1, "known": "Volme"}, {}, "Did you mean 'Volume'"),
        ({"horizon": 1, "series": "Close", "target": "Close"}, {}, "cannot also be a target"),
        ({"horizon": 1, "calendar": True, "ignore": "Date"}, {}, "needs a time column of dates"),
        ({"horizon": 1}, {"method": "random"}, "its own future"),
        ({"horizon": 1}, {"test_rows": 20, "windows": 5}, "leaves none to train on"),
        ({"horizon": 1}, {"windows": 50}, "cannot fill 50 windows"),
        ({"ignore": "Date"}, {"windows": 2}, "needs rows in time order"),
    ],
)
def test_what_cannot_be_forecast_is_refused_with_its_cause(load, prices, settings, split, message):
    prices.insert(1, "Kind", ["a", "b"] * 50)
    with pytest.raises(InputError, match=message):
        split_dataset(load(prices, **settings), SplitConfig(**split), RNG)


def test_many_repeated_dates_and_an_earlier_test_file_are_refused(load, save, prices):
    with pytest.raises(InputError, match=r"2020-01-04 more than once.*dataset.series"):
        load(pd.concat([prices, prices[3:]]), horizon=1)
    with pytest.raises(InputError, match="must be later"):
        load(prices[20:], horizon=1, test_path=save(prices[:20], "test.csv"))


def test_windows_need_a_horizon():
    with pytest.raises(ValidationError, match="lags needs horizon"):
        DatasetConfig(builtin="mackey_glass", lags=3)


def test_mackey_glass_stays_on_its_known_attractor():
    x = mackey_glass()
    assert len(x) == 1000
    figures = x.min(), x.max(), x.mean(), x.std()
    np.testing.assert_allclose(figures, [0.42, 1.32, 0.93, 0.226], atol=0.01)


@pytest.mark.parametrize(
    ("changed", "settings"),
    [
        (lambda table: table.drop(columns="Date").assign(Time=np.arange(100) / 10), {}),
        (lambda table: table, {"ignore": "Date"}),
        (lambda table: table.drop(columns="Date").assign(Year=range(1920, 2020)), {}),
    ],
)
def test_file_order_is_refused_where_the_dates_contradict_it(load, prices, changed, settings):
    settings = settings | {"horizon": 1, "target": "Close"}
    assert load(changed(prices), **settings).series.time is None
    with pytest.raises(InputError, match="not oldest first"):
        load(changed(prices)[::-1], **settings)


def test_series_stacked_without_a_time_column_are_refused(load):
    steps = np.random.default_rng(0).normal(size=90)
    shops = np.repeat(["north", "east", "south"], 30)
    stacked = pd.DataFrame({"shop": shops, "sales": steps + np.repeat([50, 20, 90], 30)})
    with pytest.raises(InputError, match=r"3 series one below another.*'shop'"):
        load(stacked, horizon=1)
    assert load(stacked, horizon=1, ignore="shop").series
    assert len(load(stacked, horizon=1, series="shop").series.labels) == 3
    assert load(stacked[:50], horizon=1).series  # one change of level
    assert load(stacked.assign(sales=steps.cumsum()), horizon=1).series  # phases of one series
