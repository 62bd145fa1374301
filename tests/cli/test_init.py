"""`init` leaves a config that runs and means what was meant, or advice that leads to one."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from psodbn_cli.config.loading import load_config
from psodbn_cli.evaluation.plan import make_plan

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)).round(3)
GRID = np.indices((6, 10)).reshape(2, -1).T + 1.0
DISTANCES = np.linalg.norm(GRID[:, None] - [[0, 0], [7, 0], [0, 11]], axis=2)


def planned(name="table.yaml"):
    return make_plan(load_config(Path(name)))


def edit(old, new, name="table.yaml"):
    text = Path(name).read_text(encoding="utf-8")
    assert text.count(old) == 1
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("labels", [[1, 2, 3, 4], [0, 1], [-1, 1], [2, 4], [1, 2, 5, 7]])
def test_class_numbers_are_classes_and_the_way_back_is_given(labels, psodbn, tmp_path):
    data = np.column_stack([X, np.resize(labels, 60)])
    scipy.io.savemat(tmp_path / "table.mat", {"data": data})
    assert "classes. To predict it as a number, set dataset.task: regression" in (
        psodbn("init", "table.mat").err
    )
    assert sorted(map(int, planned().dataset.schema.classes)) == labels
    edit("task: classification", "task: regression")
    np.testing.assert_array_equal(planned().dataset.y, data[:, 3:])


def test_grades_are_numbers_and_the_way_to_classes_is_given(psodbn, save):
    reply = psodbn("init", save(pd.DataFrame(X, columns=[*"abc"]).assign(grade=[3, 4, 5] * 20)))
    assert "as a number. If they stand for classes, set dataset.task: classification" in reply.err
    assert not planned().dataset.schema.classes
    edit("# task:", "task:")
    assert planned().dataset.schema.classes == ("3", "4", "5")


@pytest.mark.parametrize(
    ("signals", "mode"),
    [
        (pd.DataFrame(np.hstack([-40 - 3 * DISTANCES, np.full((60, 17), 100)])), "rfid"),
        (pd.DataFrame(40 + 3 * DISTANCES, columns=["RSSI A", "RSSI B", "RSSI C"]), "rfid"),
        (pd.DataFrame(40 + X, columns=["a1", "a2", "a3"]), "structure"),
    ],
)
def test_fingerprints_are_seen_among_silent_readers_and_by_name(signals, mode, psodbn, save):
    table = signals.round(1).assign(x=GRID[:, 0], y=GRID[:, 1] + X[:, 0] / 10)
    assert "needs an edit" not in psodbn("init", save(table)).err
    plan = planned()
    assert plan.config.mode == mode
    assert plan.dataset.schema.targets == (("x", "y") if mode == "rfid" else ("y",))


def test_the_suggested_option_chooses_matlab_variables(psodbn, tmp_path):
    variables = {"trnX": X[:45], "trnY": X[:45, :1] * X[:45, 1:2], "tstX": X[45:]}
    scipy.io.savemat(tmp_path / "table.mat", variables)
    refusal = psodbn("init", "table.mat")
    assert refusal.code == 2 and '--sheet "trnX,trnY"' in refusal.err
    assert psodbn("init", "table.mat", "--sheet", "trnX,trnY").code == 0
    np.testing.assert_array_equal(planned().dataset.x, X[:45])


def test_advice_to_set_a_key_comes_with_a_config_to_set_it_in(psodbn, save, frame):
    text = frame.rename(columns={"width": "вођ"}).to_csv(index=False)
    reply = psodbn("init", save(text.encode("cp1251")))
    assert "needs an edit" in reply.err and "dataset.encoding" in reply.err
    edit("dataset:\n", "dataset:\n  encoding: cp1251\n")
    assert planned().dataset.schema.names[0] == "вођ"


@pytest.mark.parametrize("inputs", [4, 14])
def test_samples_in_columns_get_the_advice_to_transpose(inputs, psodbn, tmp_path):
    scales = 3.0 ** np.arange(inputs + 1)[:, None]
    data = scales * np.random.default_rng(0).uniform(1, 2, (inputs + 1, 50))
    np.savetxt(tmp_path / "wide.txt", data)
    reply = psodbn("init", "wide.txt")
    assert "needs an edit" in reply.err and "save it transposed" in reply.err
    np.savetxt(tmp_path / "table.txt", data.T)
    assert "transposed" not in psodbn("init", "table.txt").err
    assert planned().dataset.x.shape == (50, inputs)


def test_a_config_on_another_drive_has_the_whole_path(psodbn, table_file, monkeypatch):
    def on_another_drive(path, start):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", on_another_drive)
        assert psodbn("init", table_file.name, "-o", "other/mine.yaml").code == 0
    assert planned("other/mine.yaml").config.dataset.path == table_file


@pytest.mark.parametrize(("name", "command"), [("quickstart", "search"), ("study", "study")])
def test_an_example_ends_with_the_command_that_it_is_for(psodbn, name, command):
    assert f"Next: psodbn {command} {name}.yaml" in psodbn("init", "--example", name).out
