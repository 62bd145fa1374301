import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.errors import ExtrapolatedIntervalWarning
from psodbn_cli.evaluation.coverage import coverage_sentence, interval_scores


def test_predict_adds_bounds_that_widen_with_the_level(psodbn, finished_run):
    table = finished_run.with_name("table.csv")
    assert psodbn("predict", finished_run, table, "--interval", 0.9, "-o", "out.csv").code == 0
    written = pd.read_csv("out.csv")
    assert list(written) == ["predicted_y", "lower_y", "upper_y", "warning"]
    narrow = load_model(finished_run).predict(pd.read_csv(table), interval=0.5)
    ordered = [written["lower_y"], narrow["lower_y"], narrow["upper_y"], written["upper_y"]]
    assert (np.diff(ordered, axis=0) > 0).all()


def test_a_row_gets_the_same_bounds_alone_as_in_its_file(finished_run):
    model, table = load_model(finished_run), pd.read_csv(finished_run.with_name("table.csv"))
    alone = pd.concat([model.predict(table[row : row + 1], interval=0.9) for row in range(30)])
    pd.testing.assert_frame_equal(alone, model.predict(table, interval=0.9)[:30], check_exact=True)


@pytest.mark.parametrize("level", [0, 1, 90, "nan"])
def test_a_level_that_is_no_share_is_refused(psodbn, finished_run, level):
    reply = psodbn(
        "predict", finished_run, finished_run.with_name("table.csv"), "--interval", level
    )
    assert (reply.code, reply.out) == (2, "")
    assert "such as 0.9 for 90%" in reply.err


def test_a_run_scores_and_draws_the_intervals_that_its_model_gives(psodbn, finished_run):
    rows = pd.read_csv(finished_run / "predictions.csv").query("split == 'test'")
    table = pd.read_csv(finished_run.with_name("table.csv")).iloc[rows["row"] - 1]
    names = ["lower_y", "upper_y"]
    assert np.allclose(load_model(finished_run).predict(table, interval=0.9)[names], rows[names])
    scores = json.loads((finished_run / "result.json").read_text())["intervals"]
    width = (rows["upper_y"] - rows["lower_y"]).mean()
    assert scores["picp"] == rows["actual_y"].between(rows["lower_y"], rows["upper_y"]).mean()
    assert scores["pinaw"] == pytest.approx(width / np.ptp(rows["actual_y"]))
    table.to_csv("test.csv", index=False)
    reply = psodbn("predict", finished_run, "test.csv", "--interval", 0.9, "-o", "out.csv")
    assert f"90% intervals hold {scores['picp']:.1%} of 30 rows" in reply.out
    assert psodbn("report", finished_run, "-o", "report").code == 0
    assert Path("report/figures/intervals.png").exists()


def test_an_alternative_has_intervals_and_too_high_a_level_is_called_extrapolated(finished_run):
    with pytest.warns(ExtrapolatedIntervalWarning, match="too few for a level above 0.9"):
        row = load_model(finished_run, "pso-dbn").predict([0, 0, 0], interval=0.999).iloc[0]
    assert row["lower_y"] < row["predicted_y"] < row["upper_y"] < np.inf


def test_intervals_that_hold_far_too_few_rows_are_called_so():
    bounds = np.repeat([0.0, 1.0], 100).reshape(2, 100, 1)
    actual = np.repeat([0.5, 3.0], [60, 40])[:, None]
    scores = interval_scores(actual, bounds, ["y"], 0.9)
    assert scores["interval_score"] == pytest.approx(1 + 20 * 0.4 * 2)
    assert "too few" in coverage_sentence(scores)
    assert "too few" not in coverage_sentence(scores | {"picp": 0.86})
