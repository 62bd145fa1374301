import json

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.model.plain import from_plain, to_plain

SCHEMA = Schema(
    (Column("Flow rate", "numeric"), Column("site", "category", ("007", "True", "north"))),
    ("state",),
    ("None", "worn"),
)


def test_a_schema_survives_json(frame, load):
    schema = load(frame.to_csv(index=False, header=False), missing=-999).schema
    assert from_plain(Schema, json.loads(json.dumps(to_plain(schema)))) == schema


def test_columns_may_be_reordered_extra_or_in_another_case(frame, load):
    dataset = load(frame)
    other = frame.iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
    np.testing.assert_array_equal(dataset.schema.matrix(other), dataset.x)
    np.testing.assert_array_equal(dataset.schema.target_matrix(other), dataset.y)


def test_a_plain_frame_gives_a_row_per_row():
    table = pd.DataFrame(
        {"flow_rate": [1, None, "2.5", pd.NA, 4], "site": [7.0, True, " North", None, "west"]},
        index=list("abcde"),
    )
    expected = [[1, 0], [np.nan, 1], [2.5, 2], [np.nan, np.nan], [4, -1]]
    np.testing.assert_array_equal(SCHEMA.matrix(table), expected)
    assert SCHEMA.target_matrix(table) is None


def test_classes_become_their_index():
    table = pd.DataFrame({"state": ["worn", "None", "", "new"]})
    np.testing.assert_array_equal(SCHEMA.target_matrix(table)[:, 0], [1, 0, np.nan, -1])


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="no column 'Flow rate'"):
        SCHEMA.matrix(pd.DataFrame({"site": ["north"]}))


def test_a_column_never_stands_in_for_its_namesake_in_another_case():
    schema = Schema((Column("t", "numeric"), Column("T", "numeric")), ("y",))
    assert schema.matrix(pd.DataFrame({"T": [1], "t": [2]})).tolist() == [[2, 1]]
    with pytest.raises(InputError, match="no column 't'"):
        schema.matrix(pd.DataFrame({"T": [1]}))


def test_the_training_file_settles_what_one_new_row_cannot(frame, load):
    days = pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y")
    content = frame.assign(day=days).to_csv(index=False, sep=";", decimal=",")
    schema = load(content, target="price", features=["width", "day"]).schema
    row = pd.DataFrame({"width": ["1,234"], "day": ["03/01/1970"]})
    assert schema.matrix(row).tolist() == [[1.234, 2]]
