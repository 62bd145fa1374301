"""The closing display, and that the report and the listings say the same of a run."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.cli.results import show_result
from psodbn_cli.evaluation.verdict import OPTIMISM, verdict
from psodbn_cli.report import run as report
from psodbn_cli.report.charts import finals, fit
from psodbn_cli.report.drawing import Chart
from psodbn_cli.report.record import Record

STORED = Path(__file__).parents[1] / "format1"
MODES = ["structure", "rfid", "ecbo", "coevolution"]


@pytest.fixture
def stored(tmp_path):
    return lambda mode: shutil.copytree(STORED / mode, tmp_path / mode)


@pytest.fixture
def shown(capsys, monkeypatch):
    """Return a run's closing display and the text of its page, with the figures' labels."""
    labels = []

    def render(chart, kind, dpi):  # drawing is what takes time
        labels.extend(f"{a.get_xlabel()} {a.get_ylabel()}" for a in chart.figure.axes)
        labels.extend(text.get_text() for axes in chart.figure.axes for text in axes.texts)
        return b""

    def show(run):
        show_result(run, read_result(run))
        report.write_report(Record.read(run), run, workers=1)
        page = html.unescape((run / "report.html").read_text(encoding="utf-8"))
        return capsys.readouterr().out, page + " ".join(labels)

    monkeypatch.setattr(Chart, "render", render)
    return show


def read_result(run):
    return json.loads((run / "result.json").read_text())


def change_result(run, **parts):
    (run / "result.json").write_text(json.dumps(read_result(run) | parts))


def remove_test_rows(run):
    """Make a run's test rows its validation rows, as if it had `split.test: 0`."""
    result, table = read_result(run), pd.read_csv(run / "predictions.csv")
    for part in (result, result.get("sd", {}), *result.get("repeats", [])):
        part |= {"validation": part.get("test"), "test": None} if part else {}
    result["rows"] |= {"validation": result["rows"]["test"], "test": 0}
    change_result(run, **result)
    table["split"] = np.where(table["split"] == "test", "validation", "train")
    table.to_csv(run / "predictions.csv", index=False)


@pytest.mark.parametrize("mode", MODES)
def test_the_terminal_the_report_and_the_library_give_one_verdict(stored, shown, mode):
    run = stored(mode)
    sentence = verdict(read_result(run), pd.read_csv(run / "predictions.csv"))
    out, page = shown(run)
    assert "against" in sentence and sentence in out
    labels = Record.read(run).labels
    assert verdict(read_result(run), pd.read_csv(run / "predictions.csv"), labels.model) in page


@pytest.mark.parametrize("mode", MODES)
def test_a_run_without_test_rows_shows_validation_scores_by_name(stored, shown, psodbn, mode):
    remove_test_rows(run := stored(mode))
    for text in (*shown(run), psodbn("compare", run).out):
        assert OPTIMISM in text and "Validation" in text and "Test" not in text
        assert "Predict s" not in text
    assert "optimistic" in psodbn("status", run).err


def test_validation_scores_are_not_ranked_against_test_scores(stored, psodbn, tmp_path):
    other = shutil.copytree(run := stored("structure"), tmp_path / "other")
    remove_test_rows(other)
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["config"]["split"]["test"] = 0
    manifest["defaulted"] = []
    (other / "manifest.json").write_text(json.dumps(manifest))
    tested, untested = json.loads(psodbn("compare", run, other, "--json").out)["groups"]
    assert tested["rank"] == untested["rank"] == 1
    assert "test_mean" not in untested and untested["validation_mean"] == tested["test_mean"]


def test_means_over_classes_are_named_and_each_class_has_its_recall(stored, shown):
    run = stored("ecbo")
    result = read_result(run)
    del result["confusion"], result["classes"]  # which only this mode has
    (run / "result.json").write_text(json.dumps(result))
    recall = result["test"]["per_class"]["fail"]["recall"]
    for text in shown(run):
        assert "Macro F1" in text and "means over the classes" in text and f"{recall:.4f}" in text


def test_a_forecast_shows_no_r2_and_names_its_past_as_input(stored, shown):
    out, page = shown(stored("coevolution"))
    assert "R²" not in out + page and "0 inputs" not in page
    assert "Forecasting level 1 step ahead" in page and "the target's past" in page
    for text in (out, page):  # the stored note on skill gives way to today's
        assert text.count("The model beats") == text.count("the best naive forecast") == 1


def test_omissions_follow_the_notes_and_stay_text(stored, shown):
    run = stored("structure")
    change_result(run, notes=["A note."], omissions=["Left out [red]:smile:\x1b[2J."])
    out, page = shown(run)
    assert "A note.\n" + r"Left out [red]:smile:\x1b[2J." in out and "Left out [red]" in page


def test_the_ranks_figure_starts_from_the_rank_in_the_search(stored):
    table = pd.read_csv((run := stored("structure")) / "finals.csv")
    table["search_rank"] = table["finalist"].map({1: 1, 2: 7})
    table.to_csv(run / "finals.csv", index=False)
    (chart,) = finals.ranks(Record.read(run))
    assert sorted(line.get_ydata()[0] for line in chart.figure.axes[0].lines) == [1, 7]


def test_figures_leave_out_the_rows_that_lack_a_target(stored):
    table = pd.read_csv((run := stored("structure")) / "predictions.csv")
    table = table.join(table.filter(like="_y").rename(columns=lambda name: name[:-1] + "z"))
    table.loc[(table["split"] == "validation") | (table.index % 2 == 0), "actual_z"] = np.nan
    table.to_csv(run / "predictions.csv", index=False)
    record = Record.read(run)
    known = record.scored["actual_z"].count()
    (residuals,), (samples,) = fit.residuals(record), fit.samples(record)
    assert len(residuals.figure.axes[2].lines[0].get_xdata()) == known < len(record.scored)
    assert len(samples.figure.axes[1].lines[0].get_xdata()) == known
    assert next(fit.scatter(record)).figure.axes[4].get_title() == "Validation, 0 rows"
    assert "95% interval" in record.verdict
