"""A constant target, and a class that only test rows have, do not stop a run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_constant_among_the_targets_is_predicted_as_that_constant(psodbn, config_file):
    table = pd.read_csv("table.csv").assign(night=0, fixed=0.1)
    table.to_csv("table.csv", index=False)
    settings = [
        "--set",
        "dataset.target=[night, y, fixed]",
        "--set",
        "finals.members=[nets, ridge]",
    ]
    reply = psodbn("search", config_file, "--out", "run", "--workers", 1, *settings)
    assert reply.code == 0 and "95% interval" in reply.out
    result = json.loads(Path("run/result.json").read_text())
    assert result["test"]["r2"] == pytest.approx(result["test"]["per_target"]["y"]["r2"])
    predicted = load_model("run").predict(table * 3)
    assert not predicted["predicted_night"].any()
    np.testing.assert_allclose(predicted["predicted_fixed"], 0.1, rtol=1e-12)


@pytest.mark.parametrize("new", [("7", "8"), ("rare", "odd")])
def test_a_class_that_only_the_test_file_has_counts_as_errors(new, psodbn, config_file):
    table = pd.read_csv("table.csv")
    table["y"] = np.where(table["y"] > 0, "1", "2")
    table.loc[146:, "y"] = [*new, *new]
    table[:110].to_csv("table.csv", index=False)
    table[110:].to_csv("test.csv", index=False)
    settings = ["--set", "dataset={test_path: test.csv, task: classification}"]
    reply = psodbn("search", config_file, "--out", "run", "--workers", 1, *settings)
    assert reply.code == 0 and "4 test row(s) with it count as errors" in reply.out
    rows = pd.read_csv("run/predictions.csv", dtype=str).query("split == 'test'")
    assert rows["actual_y"].tolist() == table["y"][110:].tolist()
    accuracy = json.loads(Path("run/result.json").read_text())["test"]["accuracy"]
    assert accuracy == (rows["actual_y"] == rows["predicted_y"]).mean() <= 0.9
    assert load_model("run").schema.classes == ("1", "2")
