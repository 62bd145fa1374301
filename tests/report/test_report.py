"""What a report shows, and when it is written."""

import json
import re
import shutil
from itertools import pairwise

import pytest
from matplotlib import font_manager

from psodbn_cli.cli.signals import Interrupted
from psodbn_cli.report import drawing, run, style
from psodbn_cli.report.charts import convergence, network
from psodbn_cli.report.record import Record

SEARCH_FIGURES = {"convergence", "swarm", "pareto"}
FIT_FIGURES = {"baselines", "scatter", "samples", "residuals", "intervals"}
CLASS_FIGURES = {"confusion", "roc", "precision-recall", "calibration"}
STRUCTURE_FIGURES = SEARCH_FIGURES | FIT_FIGURES | {"ranks", "learning-curves", "importance"}


@pytest.fixture
def reporting(monkeypatch):
    monkeypatch.delenv("PSODBN_NO_REPORT")


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def figures(folder, kind="png"):
    return {path.stem for path in folder.glob(f"figures/*.{kind}")}


def test_a_structure_report_opens_with_the_answer_and_has_every_figure(psodbn, run_copy):
    assert psodbn("report", run_copy, "--dpi", 50).code == 0
    text, result = page(run_copy), json.loads((run_copy / "result.json").read_text())
    found = re.search(r"Test RMSE ([\d.]+)</span> 95% interval ([\d.]+) to ([\d.]+)", text)
    value, low, high = map(float, found.groups())
    assert value == pytest.approx(result["test"]["rmse"], abs=1e-3) and low < value < high
    assert found.end() < text.index("baseline") < text.index("<table") < text.index("<img")
    assert all(f">{name}<" in text for name in ("MSE", "MAE", "MAPE %", "R²", "RPD", "Ridge"))
    assert figures(run_copy) == set(re.findall(r'<figure id="(.+?)"', text)) == STRUCTURE_FIGURES
    assert str(run_copy.parent.parent) not in text


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (
            """{mode: rfid, dataset: {builtin: warehouse}, split: {folds: 2},
            simulator: {room: [4, 4, 2], samples: 1, test_tags: 30},
            dbn: {layers: [8], radio_map: false},
            pso: {particles: 2, iterations: 2, gradient_steps: 5}}""",
            {"baselines", "convergence", "methods", "error-cdf", "error-map", "positions"},
        ),
        (
            """{mode: ecbo, dataset: {builtin: iris}, repeats: 5, baselines: [],
            ecbo: {hidden: 4, iterations: 5, polish: 0, decay: 1e-4}}""",
            CLASS_FIGURES | {"baselines", "convergence", "repeats"},
        ),
        (
            """{mode: coevolution, dataset: {path: table.csv, target: y, horizon: 1},
            network: {hidden: [3, 2]}, evolution: {generations: 3}, backprop: {iterations: 10}}""",
            FIT_FIGURES | {"convergence", "training", "pruning"},
        ),
    ],
    ids=["rfid", "ecbo", "coevolution"],
)
def test_each_other_mode_has_its_own_figures(psodbn, table_file, tmp_path, config, expected):
    (tmp_path / "mode.yaml").write_text(config)
    reply = psodbn("search", "mode.yaml", "--out", "run", "--workers", 1)
    assert reply.code == 0, reply.err
    assert psodbn("report", "run", "--dpi", 50).code == 0
    assert figures(tmp_path / "run") == expected and "95% interval" in page(tmp_path / "run")


def test_a_coevolved_classifiers_curves_are_labelled_log_loss(psodbn, tmp_path):
    config = """{mode: coevolution, dataset: {builtin: iris}, network: {hidden: [3]},
        evolution: {generations: 2}, backprop: {iterations: 5}, pruning: {rule: none}}"""
    (tmp_path / "iris.yaml").write_text(config)
    assert psodbn("search", "iris.yaml", "--out", "run", "--workers", 1).code == 0
    record = Record.read(tmp_path / "run")
    charts = *network.training(record), *convergence.convergence(record)
    assert [chart.figure.axes[0].get_ylabel() for chart in charts] == ["Training log loss"] * 2


def test_an_unfinished_run_shows_its_search_and_no_stale_score(psodbn, run_copy):
    (run_copy / "result.json").unlink()
    assert psodbn("report", run_copy, "--dpi", 50).code == 0
    assert "was interrupted" in page(run_copy) and "Test RMSE" not in page(run_copy)
    assert figures(run_copy) == SEARCH_FIGURES


def test_a_run_that_has_only_just_started_has_a_page_too(psodbn, run_copy):
    for path in [*run_copy.glob("*.csv"), run_copy / "result.json"]:
        path.unlink()
    assert psodbn("report", run_copy, "--dpi", 50).code == 0
    assert "no winner or test score yet" in page(run_copy)


def test_vector_figures_are_kept_fresh_and_other_files_left_alone(psodbn, run_copy, few_figures):
    assert psodbn("report", run_copy, "--format", "pdf", "--format", "svg", "--dpi", 50).code == 0
    assert figures(run_copy, "pdf") == figures(run_copy, "svg") == {"importance", "pareto"}
    pdf, mine = run_copy / "figures/pareto.pdf", run_copy / "figures/mine.png"
    drawn = pdf.read_bytes()
    pdf.write_text("stale")
    mine.write_text("mine")
    psodbn("report", run_copy, "--dpi", 50)
    assert pdf.read_bytes() == drawn and drawn.startswith(b"%PDF") and mine.read_text() == "mine"


def test_a_report_can_be_written_elsewhere(psodbn, run_copy, few_figures, tmp_path):
    assert psodbn("report", run_copy, "-o", "paper", "--dpi", 50).code == 0
    assert figures(tmp_path / "paper") and not (run_copy / "report.html").exists()


@pytest.mark.parametrize(("content", "words"), [("", "pareto.csv"), ("a\n1\n", "csv was edited")])
def test_a_damaged_table_is_explained(psodbn, run_copy, few_figures, content, words):
    (run_copy / "pareto.csv").write_text(content)
    reply = psodbn("report", run_copy, "--dpi", 50)
    assert reply.code == 2 and words in reply.err


def test_a_report_from_a_shortened_table_says_so(psodbn, run_copy, few_figures):
    assert not psodbn("report", run_copy, "--dpi", 50).err
    table = run_copy / "predictions.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:100]))
    words = "predictions.csv has changed"
    assert words in psodbn("report", run_copy, "--dpi", 50).err and words in page(run_copy)


def test_a_fault_in_drawing_is_not_blamed_on_an_edit(psodbn, run_copy, monkeypatch):
    monkeypatch.setattr(run, "write_report", lambda *arguments: {}["bug"])
    with pytest.raises(KeyError):
        psodbn("report", run_copy, "--dpi", 50)


@pytest.mark.parametrize("place", ["run/rounds/1", "run/model", "other", "run/trials.csv"])
def test_no_report_is_written_over_another_round_or_run(psodbn, run_copy, tmp_path, place):
    shutil.copytree(run_copy, tmp_path / "other")
    (run_copy / "rounds/1").mkdir(parents=True)
    assert psodbn("report", "run", "--out", place).code == 2
    assert psodbn("compare", "run", "--figures", place).code == 2
    assert not list(tmp_path.rglob("*.png"))


def test_a_kill_while_drawing_leaves_the_report_to_a_resume(
    psodbn, run_copy, reporting, few_figures, monkeypatch
):
    def killed(*arguments, **options):
        raise Interrupted(15)

    (run_copy / "result.json").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(run, "write_report", killed)
        assert psodbn("resume", run_copy, "--workers", 1).code == 143
    assert not (run_copy / "result.json").exists()
    reply = psodbn("resume", run_copy, "--workers", 1)
    assert "report.html" in reply.out and "Test RMSE" in page(run_copy)


def test_a_failure_to_draw_loses_nothing(psodbn, run_copy, reporting, monkeypatch):
    result = (run_copy / "result.json").read_bytes()
    (run_copy / "result.json").unlink()
    (run_copy / "report.html").write_text("drawn while it was unfinished")
    monkeypatch.setattr(run, "write_report", lambda *arguments, **options: 1 / 0)
    reply = psodbn("resume", run_copy, "--workers", 1)
    assert reply.code == 0 and "psodbn report" in reply.err
    assert (run_copy / "result.json").read_bytes() == result
    assert not (run_copy / "report.html").exists()


def test_an_earlier_round_keeps_its_report(psodbn, run_copy, reporting, few_figures):
    psodbn("report", run_copy, "--format", "pdf", "--dpi", 50)
    first, earlier = page(run_copy), run_copy / "rounds/1"
    assert psodbn("finals", run_copy, "--workers", 1, "--set", "finals.point=99").code == 2
    assert page(run_copy) == first and figures(run_copy, "pdf")

    assert psodbn("finals", run_copy, "--workers", 1, "--set", "finals.epochs=7").code == 0
    assert page(earlier) == first != page(run_copy)
    assert figures(earlier, "pdf") and not figures(run_copy, "pdf")
    assert psodbn("report", earlier, "--dpi", 50).code == 0
    assert "epochs <b>5</b>" in page(earlier) and "epochs <b>7</b>" in page(run_copy)


def test_names_and_classes_stay_text(psodbn, config_file, table_file, tmp_path):
    rows = [line.rsplit(",", 1) for line in table_file.read_text().splitlines()[1:]]
    lines = [f"{x},{'=1+1' if float(y) > 0 else '<script>'}" for x, y in rows]
    table_file.write_text("\n".join([r"$\x_1$,=2+2,_c,<b>", *lines]))
    sets = ["--set", "dataset.target=<b>", "--set", "repeats=2", "--set", "pso.iterations=1"]
    assert psodbn("search", config_file, "--out", "run", "--workers", 1, *sets).code == 0
    assert psodbn("report", "run", "--format", "svg", "--dpi", 50).code == 0
    text, drawn = page(tmp_path / "run"), tmp_path / "run/figures"
    assert "<script>" not in text and "&lt;script&gt;" in text and "Predicting &lt;b&gt;" in text
    assert {"confusion", "repeats"} <= figures(tmp_path / "run")
    labels = re.findall(r"<!-- (.*) -->", (drawn / "importance.svg").read_text())
    assert {r"$\x_1$", "=2+2", "_c"} <= set(labels)


def test_without_a_font_for_chinese_one_message_says_so(psodbn, run_copy, few_figures, monkeypatch):
    table = run_copy / "importance.csv"
    table.write_text(table.read_text().replace("\na,", "\n温度,"), encoding="utf-8")
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    reply = psodbn("report", run_copy, "--dpi", 50)
    assert reply.code == 0 and reply.err.count(style.FONT_ADVICE) == 1


def test_an_installed_font_for_chinese_draws_distinct_characters():
    def picture(text):
        with style.styled([text]) as advice:
            if advice:
                pytest.skip("no CJK font is installed")
            figure, (axes,) = drawing.panels(1, 1)
            axes.set_title(text)
            return drawing.Chart("", "", "", figure).render("png", 50)

    assert picture("温") != picture("度")  # boxes would be alike


@pytest.mark.parametrize("inches, ends, least", [(1.5, [5e-6, 0.02], 2), (7, [3.1, 18], 4)])
def test_a_log_axis_has_enough_labels_and_none_overlap(inches, ends, least):
    with style.styled([]):
        figure, (axes,) = drawing.panels(inches, 1)
        axes.plot(ends, [0, 1])
        drawing.log_if_wide(axes, "x", ends)
        figure.draw_without_rendering()
        low, high = axes.get_xlim()
        labels = [text for text in axes.get_xticklabels() if low <= text.get_position()[0] <= high]
        boxes = [text.get_window_extent() for text in labels]
    assert len(boxes) >= least and all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_classes_that_look_like_numbers_stay_labels_whatever_the_targets_name(run_copy):
    header = (
        "row,split,actual_probability_band,predicted_probability_band,probability_1,probability_2"
    )
    (run_copy / "predictions.csv").write_text(f"{header}\n1,test,1,2,0.4,0.6\n")
    record = Record.read(run_copy)
    assert record.scored.iloc[0, 2:].tolist() == ["1", "2", 0.4, 0.6]


def test_a_legend_has_every_label_even_one_that_starts_with_an_underscore():
    figure, (axes,) = drawing.panels(3, 2)
    for label in ("_other", None, "setosa"):
        axes.fill_between([0, 1], [0, 1], label=label)
        axes.plot([0, 1], label=label)
        axes.errorbar([0], [0], [1], capsize=2)
    axes.barh([0], [1], label="_bar")
    drawing.legend_above(figure, axes)
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["_other", "_other", "setosa", "setosa", "_bar"]
