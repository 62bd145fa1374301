import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psodbn_cli.store import formats


def as_csv(*tables, **options):
    file = io.BytesIO()
    formats.write_csv(file, tables, **options)
    return file.getvalue()


def rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_json_is_strict_and_takes_numpy_values():
    data = {"a": np.float32("nan"), "b": np.array([1.5, np.inf]), "c": (np.int64(3), "输出")}
    text = formats.json_text(data)
    assert json.loads(text) == {"a": None, "b": [1.5, None], "c": [3, "输出"]}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_read_back_exactly(values):
    for table in (pd.DataFrame({"v": values}), [{"v": value} for value in values]):
        assert [float(row[0]) for row in rows(as_csv(table))[1:]] == values


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1+1"])
def test_formulas_stay_text_in_cells_and_headers(text):
    for table in (pd.DataFrame({text: [text]}), [{text: text}]):
        assert rows(as_csv(table)) == [["'" + text], ["'" + text]]


@pytest.mark.parametrize("text", ["-1", "+1.5", "-3,2", "-", "73-41", 'a,"b"\nc', "x;y", "null"])
def test_other_text_is_unchanged(text):
    assert rows(as_csv(pd.DataFrame({"v": [text]})))[1] == [text]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('=-+1.e_a", ;\t\n\xa0温', max_size=4), min_size=1))
def test_a_frame_and_a_list_of_rows_escape_text_alike(texts):
    assert rows(as_csv(pd.DataFrame({"v": texts, "n": 1}))) == rows(
        as_csv([{"v": text, "n": 1} for text in texts])
    )


def test_missing_values_are_empty_cells_and_keep_their_row():
    frame = pd.DataFrame({"f": [np.inf, 1.0], "i": pd.array([None, 2]), "t": [None, "a"]})
    assert rows(as_csv(frame))[1:] == [["", "", ""], ["1", "2", "a"]]
    assert len(pd.read_csv(io.BytesIO(as_csv(frame[["f"]])))) == 2
    assert rows(as_csv([{"a": np.nan}, {"b": True}])) == [["a", "b"], ["", ""], ["", "True"]]


def test_pieces_and_the_blocks_of_a_long_table_share_one_header():
    frame = pd.DataFrame({"v": range(600_000)})
    assert as_csv(frame[:0], frame[:3], frame[3:]).decode().split() == ["v", *map(str, frame["v"])]


def test_a_byte_order_mark_is_written_only_where_excel_needs_it():
    assert as_csv([{"输出": 1}]) == "输出\n1\n".encode("utf-8-sig")
    assert as_csv([{"输出": 1}], for_excel=False) == "输出\n1\n".encode()
    assert as_csv([{"y": 1}]) == b"y\n1\n"


@pytest.mark.parametrize("time", ["2024-05-13", "1950-01-02 03:04:05", "2024-05-13 10:00:00.250"])
def test_times_are_written_as_precisely_as_they_are(time):
    frame = pd.DataFrame({"n": [1, 2], "time": pd.to_datetime([time, None])})
    assert rows(as_csv(frame))[1:] == [["1", time], ["2", ""]]


@pytest.mark.parametrize("dtype", ["date32[pyarrow]", "timestamp[us][pyarrow]"])
def test_times_held_by_arrow_are_written(dtype):
    day = pd.Timestamp("2024-05-13")
    part = pd.DataFrame({"time": [day]}).astype(dtype)
    written = rows(as_csv(pd.concat([part, part])))[1:]
    assert [pd.Timestamp(cell) for (cell,) in written] == [day, day]


def test_text_is_quoted_where_a_spreadsheet_would_split_it():
    for make in (pd.DataFrame, list):
        assert as_csv(make([{"t": "a;=1+1", "n": 0.5}])) == b't,n\n"a;=1+1",0.5\n'
        assert as_csv(make([{"t": "plain", "n": 0.5}])) == b"t,n\nplain,0.5\n"


def test_an_empty_text_alone_in_its_row_keeps_the_row():
    assert rows(as_csv(pd.DataFrame({"v": ["a", "", "b"]})))[1:] == [["a"], [""], ["b"]]


def test_columns_of_every_kind_are_written_after_a_concatenation():
    part = pd.DataFrame({"i": [2**62 + 1], "f": np.float32([0.1]), "b": [True], "none": [None]})
    for frame in (part, part.convert_dtypes(dtype_backend="pyarrow")):
        expected = [str(2**62 + 1), str(float(np.float32(0.1))), "True", ""]
        assert rows(as_csv(pd.concat([frame, frame])))[1:] == [expected] * 2


def test_a_file_name_that_is_not_utf8_survives_json():
    assert json.loads(formats.json_text({"path": "caf\udce9"}).encode()) == {"path": "caf\udce9"}
