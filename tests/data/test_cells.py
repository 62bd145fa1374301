import numpy as np
import pandas as pd
import pytest

from psodbn_cli.data.cells import parse_numbers
from psodbn_cli.data.dates import as_datetimes, looks_like_dates, parse_dates
from psodbn_cli.data.parser import decimal_mark
from psodbn_cli.errors import InputError


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (" 1.5 ", 1.5),
        ("+1E3", 1000),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("(12.5)", -12.5),
        ("12.5-", -12.5),
        ("−3", -3),
        ("１２．５", 12.5),
        ("$5.25", 5.25),
        ("45%", 0.45),
    ],
)
def test_numbers_are_read_as_spreadsheets_show_them(cell, value):
    cells = pd.Series([cell])
    assert parse_numbers(cells, decimal_mark(cells) or ".")[0].tolist() == [value]


@pytest.mark.parametrize("cell", ["12.3.4", "1,23", "1 2", "<0.1", "5 kg", "1-2", "0x10"])
def test_what_is_no_number_is_never_guessed_at(cell):
    values, bad = parse_numbers(pd.Series(["1.5", cell]))
    assert bad.tolist() == [False, True]
    assert np.isnan(values[1])


@pytest.mark.parametrize(
    "cell",
    [
        "2013-05-27",
        "2013/5/27",
        "2013.5.27",
        "20130527",
        20130527,
        41421,
        "27/05/2013",
        "5/27/2013",
        "5/27/13",
        "27.05.2013",
        "27-May-13",
        "May 27, 2013",
        "2013年5月27日",
        "2013-05-27T02:00:00+02:00",
        "2013/5/27 0:00",
        "5/27/2013 12:00:00 AM",
        pd.Timestamp("2013-05-27"),
    ],
)
def test_date_spellings_give_the_same_day(cell):
    cells = pd.Series([cell], name="Date")
    assert looks_like_dates(cells)
    assert as_datetimes(parse_dates(cells))[0] == np.datetime64("2013-05-27")


@pytest.mark.parametrize("cells", [[41421, 41422], [20130527, 20139999], ["1-2", "3-4"], [2013.5]])
def test_other_columns_are_not_taken_for_dates(cells):
    assert not looks_like_dates(pd.Series(cells, name="volume"))


def test_day_and_month_are_told_apart_or_asked_about():
    cells = pd.Series(["01/02/2024", "03/02/2024"], name="day")
    with pytest.raises(InputError, match=r"'01/02/2024'.*dataset\.date_format"):
        parse_dates(cells)
    assert np.diff(parse_dates(cells, "%d/%m/%Y")) == 2
    assert np.diff(parse_dates(cells, day_first=False)) == 60


def test_a_short_year_in_front_is_not_taken_for_the_day():
    days = pd.Series(pd.date_range("2021-01-01", periods=90), name="day")
    with pytest.raises(InputError, match="'21/01/01' may have the year first or last"):
        parse_dates(days.dt.strftime("%y/%m/%d"))
    for spelling, given in ("%y/%m/%d", "%y/%m/%d"), ("%d/%m/%y", None), ("%m/%d/%y", None):
        assert (as_datetimes(parse_dates(days.dt.strftime(spelling), given)) == days).all()


@pytest.mark.parametrize("cell", ["2024-02-30", "02/14/2024", "soon"])
def test_an_impossible_date_is_named(cell):
    with pytest.raises(InputError, match=f"data row 3: '{cell}' is not a date"):
        parse_dates(pd.Series(["13/02/2024", "14/02/2024", cell], name="day"))


def test_a_column_of_iso_dates_keeps_its_times_and_blanks():
    cells = pd.Series(["1970-01-02 06:00", "", "1969-12-31", "1970-01-03T12:00:00"], name="when")
    np.testing.assert_array_equal(parse_dates(cells), [1.25, np.nan, -1, 2.5])
    with pytest.raises(InputError, match="'9999-12-31' is not a date"):
        parse_dates(pd.Series(["2020-01-01", "9999-12-31"], name="when"))


@pytest.mark.parametrize("other", ["2020-01-06", "NA"])
def test_an_hour_without_minutes_is_read_beside_any_other_cell(other):
    days = parse_dates(pd.Series(["2020-01-05 12", other]))
    assert as_datetimes(days[:1])[0] == np.datetime64("2020-01-05T12")
