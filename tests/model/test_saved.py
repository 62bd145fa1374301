import json
import os
import pickle
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.model.ensemble import MEMBERS, Ensemble
from psodbn_cli.model.table import Model

FORMAT_1 = Path(__file__).parents[1] / "format1"
SCHEMA = Schema((Column("a", "numeric"), Column("b", "numeric")), ("y", "z"))
ROWS = pd.DataFrame({"a": [1.0, 0.0], "b": [0.0, 2.0]})


@dataclass
class Linear:
    kind = "linear"

    weights: np.ndarray
    bias: float = 0.0

    def __call__(self, x, threads=1):
        return x @ self.weights + self.bias

    def store(self):
        return {"bias": self.bias}, {"weights": self.weights}

    @classmethod
    def restore(cls, description, arrays):
        return cls(arrays["weights"], description["bias"])


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setitem(MEMBERS, "linear", f"{__name__}:Linear")
    transposed = np.array([[4.0, 8.0], [0.0, 4.0]]).T
    return Model(SCHEMA, Ensemble([Linear(transposed), Linear(np.zeros((2, 2)), 4.0)], [3, 1]))


def test_members_that_are_no_nets_are_averaged_saved_and_reloaded(model, tmp_path):
    model.save(tmp_path / "new" / "model")
    for same in (model, load_model(tmp_path / "new" / "model"), pickle.loads(pickle.dumps(model))):
        assert same.predict(ROWS).to_numpy().tolist() == [[4, 1], [13, 7]]


def test_a_saved_model_is_a_run_to_predict(model, psodbn):
    model.save("saved")
    ROWS.to_csv("rows.csv", index=False)
    assert psodbn("predict", "saved", "rows.csv", "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv")["predicted_y"].tolist() == [4, 13]


def test_predict_scores_each_target_on_the_rows_that_have_it(model, psodbn):
    model.save("saved")
    ROWS.assign(y=[5, None], z=[None, 10]).to_csv("rows.csv", index=False)
    reply = json.loads(psodbn("predict", "saved", "rows.csv", "-o", "out.csv", "--json").out)
    assert [entry["mae"] for entry in reply["scores"]["per_target"].values()] == [1, 3]


def test_a_member_of_an_unknown_kind_asks_for_an_upgrade(model, tmp_path, monkeypatch):
    model.save(tmp_path / "saved")
    monkeypatch.delitem(MEMBERS, "linear")
    with pytest.raises(InputError, match=r"'linear'.*Upgrade"):
        load_model(tmp_path / "saved")


def test_a_format_1_model_says_that_it_has_no_intervals(psodbn):
    reply = psodbn("predict", FORMAT_1 / "structure", FORMAT_1 / "table.csv", "--interval", 0.9)
    assert (reply.code, reply.out) == (2, "") and "has no intervals" in reply.err


def test_saving_replaces_an_empty_folder_or_an_earlier_model(model, tmp_path):
    (place := tmp_path / "saved").mkdir()
    model.save(place)
    Model(SCHEMA, Linear(np.eye(2))).save(place)
    assert load_model(place).predict(ROWS).to_numpy().tolist() == ROWS.to_numpy().tolist()


@pytest.mark.parametrize(
    "name", ["file", "folder", "foreign", "annotated", "run", "run/model", "."]
)
def test_saving_replaces_nothing_else(model, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1 / "structure", "run")
    model.save("annotated")
    for file in "file", "folder/a", "foreign/model.json", "foreign/nets.safetensors", "annotated/a":
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text("{}")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(InputError, match=r"not replaced|working folder"):
        model.save(name)
    assert contents() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_folder_name_need_not_be_utf8(model, tmp_path, psodbn):
    model.save(place := tmp_path / os.fsdecode(b"mod\xe8le"))
    assert load_model(place).predict(ROWS).equals(model.predict(ROWS))
    ROWS.to_csv("rows.csv", index=False)
    assert psodbn("predict", place, "rows.csv").out.splitlines()[1:] == ["4,1,", "13,7,"]


@pytest.mark.parametrize(
    ("mode", "data"), [("structure", "table"), ("coevolution", "series"), ("rfid", "tags")]
)
def test_a_format_1_model_predicts_the_same_once_saved_again_or_pickled(mode, data, tmp_path):
    old, rows = load_model(FORMAT_1 / mode), pd.read_csv(FORMAT_1 / f"{data}.csv")
    then = old.predict(rows)
    old.save(tmp_path / "saved")
    assert json.loads((tmp_path / "saved/model.json").read_text())["format"] == 2
    for same in load_model(tmp_path / "saved"), pickle.loads(pickle.dumps(old)):
        pd.testing.assert_frame_equal(same.predict(rows), then, check_exact=True)
