import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model


def test_predict_adds_bounds_that_widen_with_the_level(psodbn, finished_run):
    table = finished_run.with_name("table.csv")
    assert psodbn("predict", finished_run, table, "--interval", 0.9, "-o", "out.csv").code == 0
    written = pd.read_csv("out.csv")
    assert list(written) == ["predicted_y", "lower_y", "upper_y", "warning"]
    narrow = load_model(finished_run).predict(pd.read_csv(table), interval=0.5)
    ordered = [written["lower_y"], narrow["lower_y"], narrow["upper_y"], written["upper_y"]]
    assert (np.diff(ordered, axis=0) > 0).all()


@pytest.mark.parametrize("level", [0, 1, 90, "nan"])
def test_a_level_that_is_no_share_is_refused(psodbn, finished_run, level):
    reply = psodbn(
        "predict", finished_run, finished_run.with_name("table.csv"), "--interval", level
    )
    assert (reply.code, reply.out) == (2, "")
    assert "such as 0.9 for 90%" in reply.err
