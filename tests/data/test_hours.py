import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.errors import InputError
from psodbn_cli.io.loading import load_dataset

MINUTES = np.random.default_rng(0).integers(0, 24 * 60, 40)
TIMES = [datetime.time(*divmod(minutes, 60)) for minutes in MINUTES]
DURATIONS = [datetime.timedelta(minutes=3 * int(minutes)) for minutes in MINUTES]


@pytest.mark.parametrize("spelling", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S.000%p"])
def test_times_of_day_are_hours_in_training_and_in_a_single_new_row(spelling, frame, load):
    frame["width"] = [time.strftime(spelling) for time in TIMES]
    dataset = load(frame)
    np.testing.assert_allclose(dataset.x[:, 0], MINUTES / 60)
    np.testing.assert_array_equal(dataset.schema.matrix(frame[:1]), dataset.x[:1])
    assert any("'width'" in note and "hours" in note for note in dataset.notes)


def test_stored_times_and_durations_are_hours_too(frame, load, tmp_path):
    frame = frame.assign(width=TIMES, price=DURATIONS)
    book = openpyxl.Workbook()
    for row in [list(frame), *zip(TIMES, frame["count"], frame["colour"], DURATIONS, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    sheet = load_dataset(DatasetConfig(path=tmp_path / "a.xlsx", task="regression"))
    np.testing.assert_allclose(sheet.x[:, 0], MINUTES / 60)
    np.testing.assert_allclose(sheet.y[:, 0], MINUTES / 20)
    as_excel_shows = frame.assign(price=[f"{m // 20}:{3 * m % 60:02}:00" for m in MINUTES])
    for other in (load(frame), load(as_excel_shows), load(frame.to_parquet(), "a.parquet")):
        assert other.fingerprint == sheet.fingerprint


def test_a_few_ratios_stay_labels(frame, load):
    dataset = load(frame.assign(width=["1:10", "1:20"] * 20))
    assert dataset.schema.inputs[0].levels == ("1:10", "1:20")


@pytest.mark.parametrize(
    ("cell", "message", "mended"),
    [("59:30", "may be hours or minutes", "0:59:30"), ("8h30", "is no time", "8:30:00")],
)
def test_an_unclear_time_is_named(cell, message, mended, frame, load):
    with pytest.raises(InputError, match=f"data row 1: '{cell}' {message}.*{mended}"):
        load(frame.assign(width=[cell, *TIMES[1:]]))
    assert load(frame.assign(width=[mended, "NA", *TIMES[2:]])).schema.inputs[0].kind == "numeric"


def test_a_time_among_numbers_is_a_typo(frame, load):
    with pytest.raises(InputError, match="'12:30' is not a number"):
        load(frame).schema.matrix(frame.assign(width=pd.Series(["12:30", *["12.5"] * 39])))
