"""What a study's tables, figures and sentences say."""

import json
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

from psodbn_cli.report.study.naming import qualifiers
from psodbn_cli.report.study.taylor import statistics
from psodbn_cli.store.study import Arm

FIGURES = {
    "box-plots",
    "paired-differences",
    "convergence",
    "taylor",
    "predictions",
    "network",
    "losses",
}


def test_the_summary_has_each_alternatives_models_and_the_means_of_their_runs(finished_study):
    summary = pd.read_csv(finished_study / "summary.csv").set_index(["pso.method", "model"])
    results = [json.loads(p.read_text()) for p in finished_study.glob("runs/*gwo/*/result.json")]
    gwo = summary.loc["gwo"]
    assert set(gwo.index) == {"model", "pso-dbn", *results[0]["baselines"]}
    assert list(gwo.loc[["pso-dbn", "model", "bp"], "label"]) == ["GWO-DBN", "Ensemble (GWO)", "BP"]
    for split in ("train", "validation", "test"):
        values = [result[split]["mae"] for result in results]
        assert gwo.loc["model", f"{split}_mae_mean"] == pytest.approx(np.mean(values))
        assert gwo.loc["model", f"{split}_mae_sd"] == pytest.approx(np.std(values, ddof=1))
    assert gwo.loc["pso-dbn", "test_r2_mean"] == pytest.approx(
        np.mean([r["pso-dbn"]["r2"] for r in results])
    )
    assert list(gwo.loc[["pso-dbn", "model", "bp"], "against"]) == [
        "PSO-DBN",
        "Ensemble (PSO)",
        "PSO-DBN",
    ]


def test_every_figure_comes_with_its_numbers_and_every_table_in_each_format(
    study, study_copy, monkeypatch
):
    monkeypatch.delenv("PSODBN_NO_REPORT")
    assert study("--set", "labels.bp==1+1 <b>", "--set", "labels.GWO-DBN=Wolves").code == 0
    expected = {f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf", "csv")}
    assert {path.name for path in (study_copy / "figures").iterdir()} == expected
    page = (study_copy / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'<figure id="(.+?)"', page)) == FIGURES
    assert "RMSE (kW)" in page and "Wolves" in page and "1+1 <b>" not in page
    assert "9 evaluations per run" in page and str(study_copy) not in page
    assert r"$\pm$" in (study_copy / "tables/test.tex").read_text()
    assert "| Wolves |" in (study_copy / "tables/validation.md").read_text(encoding="utf-8")
    sheet = openpyxl.load_workbook(study_copy / "tables.xlsx")["train"]
    assert [cell.data_type for cell in sheet["A"] if cell.value == "=1+1 <b>"] == ["s"]

    # The net that is trained again is the final round's own.
    losses = pd.read_csv(study_copy / "losses.csv")
    run = study_copy / "runs" / losses["alternative"][0] / "seed-0"
    curve = pd.read_csv(run / "curves.csv").query("net == 'finalist 1'")["validation"]
    np.testing.assert_allclose(losses.query("curve == 'Validation'")["error"], curve, rtol=1e-4)
    assert set(losses["curve"]) == {"RBM 1", "Training", "Validation"}


def test_only_a_report_of_other_runs_removes_an_earlier_figure_or_table(study, study_copy):
    figures = study_copy / "figures"
    figures.mkdir(exist_ok=True)
    for name in ("taylor.png", "taylor.docx", "mine.png"):
        (figures / name).touch()
    written = json.loads((study_copy / "written.json").read_text())
    (study_copy / "written.json").write_text(json.dumps([*written, "figures/taylor"]))
    assert (study_copy / "tables/paired-tests.tex").exists()
    (study_copy / "report.html").touch()
    assert study("--no-report").code == 0
    assert (figures / "taylor.png").exists() and (study_copy / "report.html").exists()
    assert study("--no-report", seeds=1).code == 0
    assert not (study_copy / "report.html").exists()
    assert {path.name for path in figures.iterdir()} == {"taylor.docx", "mine.png"}
    assert not list(study_copy.glob("tables/paired-tests.*"))


def test_labels_and_methods_claim_no_pretraining_or_shared_split_that_was_not(
    study, finished_study, tmp_path
):
    claims = ("was pretrained", "shared the same splits")
    assert all(claim in (finished_study / "methods.txt").read_text("utf-8") for claim in claims)
    diverging = "--set", "dbn.pretrain_rate=1e9", "--set", "dbn.pretrain_epochs={choice: [0, 1]}"
    shown = json.loads(study("--json", *diverging, vary=["split.test=[0.2, 0.3]"], seeds=1).out)
    assert not any(claim in shown["methods"] for claim in claims)
    nets = {row["label"] for row in shown["summary"] if row["label"].startswith("PSO")}
    assert nets == {"PSO-BP (test 0.2)", "PSO-BP (test 0.3)"}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("dbn.layers", [64, 32], "layers 64-32"),
        ("dbn.layers", [[32, 64]], "layers [[32, 64]]"),
        ("dbn.lasso", {"log": [0.00012345, 0.1]}, "lasso {log: [0.00012345, 0.1]}"),
        ("dbn.linear_path", False, "linear path off"),
        ("pso.patience", None, "patience null"),
    ],
)
def test_a_label_gives_the_varied_value_exactly(key, value, words):
    assert qualifiers(Arm(name="", values={key: value})) == [words]


def test_tests_pair_the_seeds_and_the_winner_is_chosen_on_validation_rows(study, study_copy):
    for seed in range(6):
        for method, test, validation in (("pso", 1.0 + seed, 2.0), ("gwo", 1.1 * (1 + seed), 1.0)):
            run = study_copy / f"runs/pso.method={method}/seed-{seed}"
            if not run.exists():
                shutil.copytree(run.with_name("seed-0"), run)
                manifest = json.loads((run / "manifest.json").read_text())
                manifest["config"]["seed"] = seed
                (run / "manifest.json").write_text(json.dumps(manifest))
            scores = pd.read_csv(run / "repeats.csv")
            scores.loc[scores["method"] == "pso-dbn", ["rmse", "validation_rmse"]] = (
                test,
                validation,
            )
            scores.to_csv(run / "repeats.csv", index=False)
    shown = json.loads(study("--json", seeds=6).out)
    first = shown["tests"][0]
    assert (first["rival"], first["wins"], first["p_holm"]) == ("GWO-DBN", 6, 2 / 2**6)
    assert "| 6–0–0 |" in (study_copy / "tables/paired-tests.md").read_text("utf-8")
    assert first["mean_gap"] == pytest.approx(0.35)
    assert "GWO-DBN ranks first" in shown["findings"][0]
    assert "PSO-DBN is better than GWO-DBN" in shown["findings"][1]


def test_alternatives_with_other_targets_are_never_ranked_together(study, tmp_path):
    reply = study("--set", "split.test=0", vary=["dataset.target=[y, c]"], seeds=1)
    assert reply.code == 0 and "compared in parts" in reply.out
    names = {path.stem for path in tmp_path.glob("out/tables/*")}
    assert {"validation-1", "validation-2"} <= names and "test-1" not in names


def test_seeds_that_share_their_test_rows_say_what_the_tests_cover(study, study_copy, tmp_path):
    words = "not that of the rows"
    assert words not in study().out
    reply = study("--set", "split.method=chronological", "-o", "in-order", vary=())
    assert words in reply.out and words in (tmp_path / "in-order/methods.txt").read_text("utf-8")


def test_taylors_statistics_give_the_centred_error_by_the_law_of_cosines():
    actual, noise = np.random.default_rng(0).normal(size=(2, 50))
    predicted = 3 + 0.7 * actual + noise
    ratio, correlation = statistics(np.column_stack([actual, predicted]))
    error = np.std(predicted - actual) / np.std(actual)
    assert ratio**2 + 1 - 2 * ratio * correlation == pytest.approx(error**2)
    assert np.isnan(statistics(np.column_stack([actual, np.full(50, 0.1)]))).all()
