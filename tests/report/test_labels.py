"""Names and units in figures and tables."""

import re
import shutil

import pytest

from psodbn_cli.config.loading import load_config
from psodbn_cli.errors import InputError
from psodbn_cli.report import style
from psodbn_cli.report.charts import fit, scores
from psodbn_cli.report.labels import default_labels
from psodbn_cli.report.record import Record


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def test_labels_change_after_training_and_are_kept(psodbn, run_copy, few_figures):
    sets = ["--set", "labels.y=Load: peak (kW)", "--set", "labels={bp: 2020, DBN: Plain}"]
    assert psodbn("report", run_copy, "--dpi", 50, *sets).code == 0
    assert psodbn("report", run_copy, "--dpi", 50).code == 0
    assert "Predicting Load: peak (kW)" in page(run_copy)
    assert {"2020", "Plain", "Ridge", "PSO-DBN"} <= set(re.findall("<td>(.*)</td>", page(run_copy)))
    (chart,) = scores.baselines(Record.read(run_copy))
    (axes,) = chart.figure.axes
    assert axes.get_xlabel().startswith("Test RMSE (kW)")
    names = [tick.get_text() for tick in axes.get_yticklabels()]
    assert {"2020", "PSO-DBN"} <= set(names) and len(set(names)) == len(names)


def test_a_report_written_elsewhere_leaves_the_runs_labels(psodbn, run_copy, few_figures, tmp_path):
    assert psodbn("report", run_copy, "-o", "paper", "--set", "labels.y=Load").code == 0
    assert "Load" in page(tmp_path / "paper") and not Record.read(run_copy).labels.given


def test_a_config_with_other_labels_is_the_same_run(psodbn, run_copy, config_file):
    reply = psodbn("search", config_file, "--out", run_copy, "--set", "labels.a.b=温度")
    assert reply.code == 0 and "finished already" in reply.err
    assert Record.read(run_copy).labels.column("a.b") == "温度"
    assert psodbn("resume", run_copy).code == 0


def test_labels_split_no_group_of_a_comparison(psodbn, run_copy, tmp_path):
    shutil.copytree(run_copy, tmp_path / "other")
    psodbn("resume", "other", "--set", "labels.y=Load")
    assert Record.read(tmp_path / "other").labels.given == {"y": "Load"}
    assert "it repeats" in psodbn("compare", "run", "other").out


@pytest.mark.parametrize("assignment", ["labels=[a]", "labels={a: [b]}", "seed=1"])
def test_anything_but_texts_by_name_is_refused(psodbn, run_copy, config_file, assignment):
    reply = psodbn("report", run_copy, "--set", assignment)
    assert reply.code == 2 and "labels" in reply.err
    if "labels" in assignment:
        with pytest.raises(InputError, match="a text for each name"):
            load_config(config_file, [assignment])


def test_only_the_searched_net_is_called_after_its_optimiser():
    config = {
        "dataset": {},
        "pso": {"method": "gwo"},
        "finals": {"save": "ensemble", "point": None},
    }
    labels = default_labels(config, mixed=True)
    assert (labels["pso-dbn"], labels["model"]) == ("GWO-DBN", "Ensemble")
    assert default_labels(config, mixed=False)["model"] == "GWO-DBN"


def test_a_figure_of_some_rows_says_so_on_the_figure(finished_run, monkeypatch):
    record = Record.read(finished_run)
    with style.styled([]):
        (whole,) = fit.samples(record)
        monkeypatch.setattr(fit, "MOST_SAMPLES", 10)
        (part,) = fit.samples(record)
    assert not whole.figure.get_supxlabel()
    assert part.figure.get_supxlabel().startswith("10 of the 30 test rows")
