from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model

POSITION = ["predicted_x", "predicted_y"]


@pytest.fixture
def tags(psodbn, located):
    """The test tags of the finished run, which are also in tags.csv."""
    psodbn("simulate", located.with_name("small.yaml"), "-o", "grid.csv", "--test", "tags.csv")
    return pd.read_csv("tags.csv")


def as_log(tags):
    return tags.drop(columns=["x", "y"]).melt("tag", var_name="reader", value_name="rssi")


def predict(psodbn, run, table):
    table.to_csv("in.csv", index=False)
    reply = psodbn("predict", run, "in.csv", "-o", "out.csv")
    assert reply.code == 0, reply.err
    return pd.read_csv("out.csv", dtype={"tag": str}), reply


def test_a_wide_table_and_its_read_log_give_the_runs_positions(psodbn, located, tags):
    saved = pd.read_csv(located / "predictions.csv").query("split == 'test'")
    ids = ["000123", "3000E200", *tags["tag"][2:]]
    tags = tags.assign(tag=ids)
    for table in (tags.iloc[:, ::-1].rename(columns=str.upper), as_log(tags)):
        out, _ = predict(psodbn, located, table)
        assert out["tag"].tolist() == ids and set(out["readers_heard"]) == {4}
        np.testing.assert_allclose(out[POSITION], saved[POSITION], atol=1e-5)
    np.testing.assert_allclose(load_model(located).predict(table)[POSITION], out[POSITION])


def test_a_tag_that_no_reader_heard_is_flagged_and_neither_placed_nor_scored(psodbn, located, tags):
    tags.iloc[0, 1:5], tags.iloc[1, 1] = [100, 0, np.nan, -np.inf], np.inf
    out, reply = predict(psodbn, located, tags)
    assert out["status"][:2].tolist() == ["not heard", "placed"]
    assert out["readers_heard"][:3].tolist() == [0, 3, 4]
    assert out[POSITION].isna().any(axis=1).tolist() == [True] + [False] * 59
    assert "On the 59 rows" in reply.out and out["warning"][0] == "no reader heard the tag"


def test_absent_and_unknown_readers_are_named(psodbn, located, tags):
    renamed = tags.rename(columns={"reader_2": "dock"})
    for table in (renamed, as_log(renamed)):
        out, reply = predict(psodbn, located, table)
        assert "in their range: 'reader_2'" in reply.err and "from: 'dock'" in reply.err
        assert set(out["readers_heard"]) == {3}
    with pytest.warns(UserWarning, match="reader_2"):
        load_model(located).predict(renamed)
    tags.add_prefix("other_").to_csv("in.csv", index=False)
    reply = psodbn("predict", located, "in.csv")
    assert reply.code == 2 and "none of the readers" in reply.err


def test_init_recognises_fingerprints_and_check_describes_the_swarm(psodbn, tags):
    assert "the mode is rfid" in psodbn("init", "grid.csv").err
    out = psodbn("check", "grid.yaml").out
    assert "4-32-32-32-32-2, with 3,394 parameters" in out
    out = psodbn("check", "grid.yaml", "--set", "pso.method=ga").out
    assert "a particle has 3,394 dimensions" in out and "ga with 3 particles" in out
    as_log(tags).to_csv("log.csv", index=False)
    assert "dataset.positions_path" in psodbn("init", "log.csv").err
    psodbn("init", "grid.csv", "--target", "reader_1", "-o", "table.yaml")
    assert "rfid" not in Path("table.yaml").read_text()


def test_a_leaking_input_and_test_rows_that_were_trained_on_are_pointed_out(psodbn, tags):
    pd.read_csv("grid.csv").eval("aisle = -50 - x").to_csv("grid.csv", index=False)
    Path("leaky.yaml").write_text("{mode: rfid, dataset: {path: grid.csv, test_path: grid.csv}}")
    reply = psodbn("check", "leaky.yaml")
    assert "'aisle' alone gives away the target 'x'" in reply.out + reply.err
    assert "96 of 96 test rows have the same inputs" in reply.out + reply.err


def test_the_closing_table_has_axes_times_and_the_noise_floor(psodbn, located):
    out = psodbn("resume", located).out
    assert all(words in out for words in ("90th pct", "Along y", "Train s", "noise floor"))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--set", "simulator.readers=3"], "one plane"),
        (["--set", "simulator.readers=[[0, 0], [1, 1]]"], "3 coordinates"),
        (["--test", "a.csv"], "same file"),
    ],
)
def test_simulate_refuses_what_cannot_work_and_writes_nothing(psodbn, arguments, advice):
    reply = psodbn("simulate", "-o", "a.csv", *arguments)
    assert reply.code == 2 and advice in reply.err and not Path("a.csv").exists()
