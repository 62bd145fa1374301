import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.config.examples import examples
from psodbn_cli.config.loading import load_config

MODEL = ("history.csv", "model/nets.safetensors", "model/model.json")


def contents(run, names):
    return [Path(run, name).read_bytes() for name in names]


def write_mail(path, rows, seed):
    """Mails whose words lean towards their label's, between two other columns."""
    rng, labels = np.random.default_rng(seed), np.resize(["ham", "ham", "spam"], rows)
    shared = ["the", "and", "you", "this", "with", "today"]
    words = {"ham": ["paper", "syntax", "talk", *shared], "spam": ["free", "cash", "win", *shared]}
    texts = [" ".join(rng.choice(words[label], 20)) for label in labels]
    table = pd.DataFrame({"mail": texts, "size": rng.random(rows), "label": labels})
    table.to_csv(path, index=False)
    return table


def test_scores_are_the_mean_over_repeats_and_the_first_repeats_model_is_saved(search, rings):
    result = search("baselines=[bp, dbn, logistic, forest]")
    rows = pd.read_csv("run/repeats.csv").set_index("method")
    ours = rows.loc["model"]
    assert ours["log_loss"].nunique() == 3
    assert result["test"]["accuracy"] == pytest.approx(ours["accuracy"].mean())
    assert result["sd"]["test"]["per_class"]["1"]["f1"] == pytest.approx(ours["f1_1"].std())
    assert np.sum(result["confusion"], axis=1).tolist() == [36, 30, 24]
    assert str(result).count("confusion") == 1  # with many classes, each is megabytes
    accuracy = {name: scores["accuracy"] for name, scores in result["baselines"].items()}
    assert result["test"]["accuracy"] > 0.85 > 0.7 > accuracy["logistic"]
    assert min(accuracy["bp"], accuracy["dbn"], accuracy["forest"]) > 0.85

    table = pd.read_csv("run/predictions.csv")
    predicted = load_model("run").predict(rings)
    assert predicted["probability_1"].tolist() == pytest.approx(table["probability_1"].tolist())
    for column, side, expected in (
        ("predicted_ring", "test", ours["accuracy"].iloc[0]),
        ("forest_ring", "test", rows.loc["forest", "accuracy"].iloc[0]),
        ("out_of_fold_ring", "train", search("repeats=1", out="first")["validation"]["accuracy"]),
    ):
        shown = table[table["split"] == side]
        assert (shown[column] == shown["actual_ring"]).mean() == pytest.approx(expected)


def test_test_rows_decide_nothing_neither_their_targets_nor_their_words(search):
    write_mail("mail.csv", 90, 0)
    test = write_mail("test.csv", 30, 1)
    scrambled = test.assign(label=np.roll(test["label"], 1), mail="aardvark " + test["mail"])
    scrambled.to_csv("scrambled.csv", index=False)
    true, false = (
        search(f"dataset={{path: mail.csv, test_path: {name}.csv, target: label}}", out=name)
        for name in ("test", "scrambled")
    )
    assert contents("test", MODEL) == contents("scrambled", MODEL)
    assert true["validation"] == false["validation"]
    assert true["test"]["accuracy"] > 0.95 > 0.5 > false["test"]["accuracy"]


@pytest.mark.parametrize("mode", ["ecbo", "structure"])
def test_a_moved_model_classifies_new_mail(psodbn, search, mode):
    trained = write_mail("mail.csv", 90, 0)
    assert psodbn("init", "mail.csv", "--mode", mode).code == 0
    small = {
        "ecbo": ["repeats=1", "baselines=[]"],
        "structure": ["pso={particles: 1, iterations: 1}", "dbn.epochs=60", "split.folds=1"],
    }
    search(*small[mode], config="mail.yaml")
    shutil.move("run/model", "moved")
    Path("mail.csv").unlink()
    again = load_model("moved").predict(trained)["probability_spam"].tolist()
    assert again == pytest.approx(pd.read_csv("run/predictions.csv")["probability_spam"].tolist())

    new = write_mail("new.csv", 30, 1)
    new["mail"] = [*new["mail"][:28].str.upper() + ",\nregards", "nothing known", None]
    new[["label", "size", "mail"]].to_csv("new.csv", index=False)
    reply = json.loads(psodbn("predict", "moved", "new.csv", "-o", "out.csv", "--json").out)
    assert reply["rows"] == 30 and reply["scores"]["accuracy"] >= 0.9
    assert "no column 'mail'" in psodbn("predict", "moved", "rings.csv").err


def test_validation_picks_a_strong_decay_for_noise_and_a_weak_one_for_signal(search, rings):
    noise = np.random.default_rng(0).permutation(rings["ring"])
    rings.assign(ring=noise).to_csv("noise.csv", index=False)
    settings = "ecbo.decay=[0.0001, 0.3]", "repeats=1"
    assert search(*settings)["winner"]["decay"] == 0.0001
    assert search(*settings, "dataset.path=noise.csv", out="noise")["winner"]["decay"] == 0.3


@pytest.mark.parametrize("split", ["{folds: 1}", "{method: chronological}"])
def test_blanks_rare_categories_and_a_lone_class_are_handled(search, rings, split):
    rings["colour"] = ["red", "blue"] * 74 + ["green", None]
    rings.loc[::17, "a"], rings.loc[3, "ring"], rings.loc[4, "ring"] = np.nan, 9, np.nan
    rings.sample(frac=1, random_state=0).to_csv("rings.csv", index=False)
    result = search(f"split={split}", "baselines=bp", "ecbo.stack_size=3")
    assert result["test"]["accuracy"] > 0.7
    assert result["model"] == "one ECBONN net, polished by L-BFGS"


def test_the_published_settings_learn_iris_and_the_scores_by_class_are_shown(psodbn):
    sets = ["--set", "repeats=2", "--set", "baselines=[]", "--workers", 1]
    reply = psodbn("search", examples()["ecbo"], "--out", "run", *sets)
    result = json.loads(Path("run/result.json").read_text())
    assert result["test"]["accuracy"] > 0.9 and result["rows"]["test"] == 50
    assert "Precision" in reply.out and reply.out.count("versicolor") == 3


@pytest.mark.parametrize("name", ["ecbo-glass", "ecbo-lingspam", "ecbo-table"])
def test_the_other_shipped_configs_are_valid(name):
    assert load_config(examples()[name]).mode == "ecbo"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("dataset.task=regression", "use mode: structure"),
        ("dataset.target=a", "too many to learn"),
        ("ecbo.bodies=7", "multiple of 2"),
        ("ecbo={polish: 0, decay: [0.1, 0.2]}", "give one decay"),
        ("ecbo={hidden: 16000, bodies: 10000, stack_size: 1000}", "Lower ecbo.hidden"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_training(psodbn, rings, assignment, message):
    reply = psodbn("search", "small.yaml", "--out", "run", "--set", assignment)
    assert reply.code == 2 and message in reply.err and not Path("run").exists()
