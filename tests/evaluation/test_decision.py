"""Two classes, of which one is rare: what is scored, shown, saved and predicted."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from psodbn_cli import load_model
from psodbn_cli.cli.app import run
from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.metrics import class_scores
from psodbn_cli.evaluation.verdict import verdict, with_skill

CONFIG = """\
dataset: {path: table.csv, target: state}
split: {folds: 2}
dbn: {layers: [8], pretrain_epochs: 1, epochs: 10, learning_rate: 0.03}
pso: {particles: 2, iterations: 1}
finals: {top_k: 1, seeds: 1, epochs: 20, members: nets}
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A folder with a table, its config, and a `run` whose threshold is for a cost ratio of 4."""
    place, rng = tmp_path_factory.mktemp("rare"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])
    table["state"] = np.where(rng.random(800) < expit(2 * table["a"] - 3), "broken", "fine")
    table.to_csv(place / "table.csv", index=False)
    (place / "rare.yaml").write_text(CONFIG)
    command = ["search", f"{place}/rare.yaml", "--out", f"{place}/run", "--workers", "1"]
    assert run([*command, "--set", "dataset.cost_ratio=4"]) == 0
    return place


def test_the_model_and_every_baseline_are_scored_by_the_rare_class(place):
    result = json.loads((place / "run/result.json").read_text())
    rows = pd.read_csv(place / "run/predictions.csv").query("split == 'test'")
    assert (result["metric"], result["positive"]) == ("auc", "broken")
    assert result["threshold"] == pytest.approx(0.2, abs=0.08)
    broken, baselines = rows["actual_state"] == "broken", result["baselines"].items()
    for prefix, scores in {"": result["test"], **{f"{n}_": s for n, s in baselines}}.items():
        stated = rows[f"{prefix}probability_broken"]
        called = rows[f"{prefix or 'predicted_'}state"] == "broken"
        assert called.equals(stated >= result["threshold"])
        assert scores["auc"] == pytest.approx(metrics.roc_auc_score(broken, stated))
        assert scores["positive_recall"] == pytest.approx(metrics.recall_score(broken, called))


def test_training_rows_have_their_out_of_fold_probabilities(place):
    result = json.loads((place / "run/result.json").read_text())
    rows = pd.read_csv(place / "run/predictions.csv").query("split == 'train'")
    loss = metrics.log_loss(rows["actual_state"], rows.filter(like="out_of_fold_probability"))
    assert loss == pytest.approx(result["validation"]["log_loss"])


def test_the_closing_table_leads_with_auc_and_the_report_has_the_curves(psodbn, place):
    out = psodbn("resume", place / "run").out
    heading = next(line for line in out.splitlines() if line.strip().startswith("Test "))
    assert heading.split()[:4] == ["Test", "AUC", "Recall", "Precision"]
    assert "of the class broken" in out and "test AUC" in out
    assert psodbn("report", place / "run").code == 0
    drawn = {path.stem for path in (place / "run/figures").iterdir()}
    assert drawn >= {"roc", "precision-recall", "calibration"}


def test_the_threshold_is_saved_and_can_be_changed_at_predict(psodbn, place):
    saved = load_model(place / "run").schema.threshold
    for threshold, options in [(saved, []), (0.7, ["--threshold", 0.7])]:
        psodbn("predict", place / "run", place / "table.csv", "-o", "out.csv", *options)
        written = pd.read_csv("out.csv")
        called = written["predicted_state"] == "broken"
        assert called.equals(written["probability_broken"] >= threshold)
    for option, value, words in [("--threshold", 70, "0 and 1"), ("--interval", 0.9, "classifier")]:
        reply = psodbn("predict", place / "run", place / "table.csv", option, value)
        assert reply.code == 2 and words in reply.err


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("dataset.positive=brokn", "Did you mean 'broken'?"),
        ("dataset.threshold=50", "between 0 and 1, or f1"),
        ("dataset={threshold: f1, cost_ratio: 2}", "leave out one of the two"),
        ("dataset={target: a, positive: broken}", "needs two classes"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_training(psodbn, place, setting, words):
    reply = psodbn("check", place / "rare.yaml", "--set", setting)
    assert reply.code == 2 and words in " ".join(reply.err.split())


@pytest.mark.parametrize(
    ("positives", "words"),
    [(0, "only one of the two classes"), (3, "too few rows"), (40, "The model is ahead")],
)
def test_a_verdict_by_auc_needs_enough_rows_of_the_rare_class(positives, words):
    actual, noise = np.arange(400) < positives, np.random.default_rng(0).normal(size=(2, 400))
    stated = {"": expit(noise[0] + 4 * actual - 3), "mean_": expit(noise[1] - 6)}
    schema = Schema((), ("y",), ("no", "yes"), positive=1, threshold=0.5)
    ours, theirs = (class_scores(actual[:, None], np.c_[1 - p, p], schema) for p in stated.values())
    table = pd.DataFrame({f"{prefix}probability_yes": p for prefix, p in stated.items()})
    labels = {
        "actual_y": actual,
        "predicted_y": stated[""] >= 0.5,
        "mean_y": stated["mean_"] >= 0.5,
    }
    table = table.assign(split="test", **{n: np.where(v, "yes", "no") for n, v in labels.items()})
    result = {"metric": "auc" if positives else "accuracy", "positive": "yes", "test": ours}
    result = with_skill(result | {"baselines": {"mean": theirs}}, table, None)
    assert words in verdict(result, table) and not result["notes"]
