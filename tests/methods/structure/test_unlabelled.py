"""Rows without a class help the model, and the result says by how much."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

from psodbn_cli import load_model
from psodbn_cli.data.features import fit_features
from psodbn_cli.methods.members.table import CANDIDATES, MemberData
from psodbn_cli.methods.spreading import spread_labels

SETS = "dataset.path=arms.csv", "dataset.test_path=new.csv", "dbn.epochs=150", "finals.epochs=300"


def spirals(rows, seed):
    """Two interleaved arms, which a few labels cannot trace."""
    rng = np.random.default_rng(seed)
    angle, y = np.sqrt(rng.uniform(1, 120, rows)), np.arange(rows) % 2
    x = (angle * (2 * y - 1))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return x + rng.normal(0, 0.1, x.shape), y


def write_spirals():
    for name, rows, labelled in ("arms.csv", 900, 45), ("new.csv", 300, 300):
        x, y = spirals(rows, rows)
        classes = np.where(np.arange(rows) < labelled, np.array(["left", "right"])[y], "")
        pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": classes}).to_csv(name, index=False)


def test_one_label_reaches_the_whole_of_its_cluster():
    x, y = make_moons(400, noise=0.04, random_state=0)
    first = [np.flatnonzero(y == code)[0] for code in (0, 1)]
    order = [*first, *np.setdiff1d(np.arange(400), first)]
    probabilities = spread_labels(x[order], np.eye(2)).probabilities
    np.testing.assert_allclose(probabilities.sum(1), 1)
    np.testing.assert_array_equal(probabilities.argmax(1), y[order])


def test_a_rare_class_stays_rare_where_there_are_no_clusters():
    x = np.random.default_rng(0).normal(size=(600, 5))
    labels = np.eye(3)[(np.arange(100) < 8).astype(int)]  # the third class has no row
    shares = spread_labels(x, labels).probabilities[100:].mean(0)
    assert 0.02 < shares[1] < 0.15
    assert shares[2] == 0


def test_equal_rows_get_finite_probabilities():
    assert np.isfinite(spread_labels(np.ones((12, 3)), np.eye(2)).probabilities).all()


def test_pseudo_labels_carry_no_validation_label():
    x = np.random.default_rng(0).normal(size=(300, 4))
    y, rows = (x[:60, :1] > 0).astype(float), np.arange(60)

    def outputs(y):
        folds, features = [(rows[20:], rows[:20])], fit_features(x, [False] * 4)
        data = MemberData(x, y, features, 2, (), folds, [np.arange(60, 300)])
        return CANDIDATES["kernel-self-trained"].fit(data, 0)["out_of_fold"][:20, 1]

    flipped = np.vstack([1 - y[:20], y[20:]])
    np.testing.assert_array_equal(outputs(y) > 0.5, outputs(flipped) > 0.5)


@pytest.mark.parametrize(
    "sets, cause", [((), "regression"), (["dataset.path=new.csv"], "no unlabelled row")]
)
def test_self_training_is_refused_where_it_could_do_nothing(search, sets, cause):
    write_spirals()
    assert cause in search(*sets, "dbn.self_training=true", code=2).err


def test_a_fold_may_have_no_unlabelled_row(search):
    write_spirals()
    table = pd.read_csv("arms.csv")[:120]
    table.assign(site=np.where(table.index < 45, table.index // 5, 0)).to_csv("s.csv", index=False)
    sets = "dataset.path=s.csv", "dataset.group=site", "split.test=0", "dbn.pretrain_epochs=1"
    sets += "pso.iterations=1", "dbn.epochs=5", "finals.epochs=5", "finals.members=[nets, kernel]"
    result = search(*sets).result
    assert result["search"]["failed"] == 0
    assert result["unlabelled"]["with"]["validation"]["log_loss"] < 1


def test_a_resumed_final_round_gets_the_pseudo_labels_of_an_unbroken_one(search):
    write_spirals()
    sets = *SETS[:2], "split.folds=1", "fitness.rows=100", "dbn.self_training=true"
    sets += "pso.iterations=1", "dbn.epochs=5", "finals.epochs=5"
    search(*sets, out="resumed", options=["--no-finals"])
    assert search(*sets, out="resumed").bytes("finals.csv") == search(*sets).bytes("finals.csv")


@pytest.mark.parametrize("members", ["nets", "[nets, kernel, ridge]"])
def test_unlabelled_rows_cut_the_error(search, members):
    write_spirals()
    run = search(*SETS, f"finals.members={members}")
    result = run.result
    assert result["winner"]["self_training"]
    assert result["test"]["accuracy"] > (0.75 if members == "nets" else 0.9)
    new = pd.read_csv("new.csv")
    hits = load_model(run.path).predict(new)["predicted_y"] == new["y"]
    assert hits.mean() == result["test"]["accuracy"]
    if members != "nets":
        assert result["unlabelled"]["without"]["test"]["accuracy"] < 0.85
        assert any(note.startswith("With the unlabelled rows") for note in result["notes"])
