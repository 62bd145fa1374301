"""Kernels, trees and ridge beside the nets: what is chosen, saved and exported."""

import json
import shutil
import warnings
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import psodbn_cli
from psodbn_cli import PSODBNRegressor, load_model
from psodbn_cli.cli.app import run
from psodbn_cli.errors import InputError

KINDS = ("nets", "kernel", "trees", "ridge")
SMALL = """
dataset: {path: table.csv, target: %s, features: [a, colour, b, born], time: false}
split: {folds: 2}
dbn: {layers: [8], epochs: 30}
pso: {particles: 3, iterations: 1}
finals: {top_k: 2, seeds: 1}
"""


def make_table(rows=90):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    table["colour"] = rng.choice(["red", "green", "blue", None], rows)
    table["born"] = pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), "D")
    table["y"] = np.sin(2 * table.a) + (table.colour == "red") + table.b / 3
    table.loc[::9, "b"] = np.nan
    return table.assign(grade=np.where(table.y > 0.3, "high", "low"))


@pytest.fixture(scope="module", params=["y", "grade"])
def mixed(request, tmp_path_factory):
    place = tmp_path_factory.mktemp("mixed")
    make_table().to_csv(place / "table.csv", index=False)
    (place / "c.yaml").write_text(SMALL % request.param)
    assert run(["search", f"{place}/c.yaml", "--out", f"{place}/run", "--workers", "1"]) == 0
    return place / "run"


def result_of(run):
    return json.loads((run / "result.json").read_text())


def test_the_model_is_never_behind_a_member_on_validation_rows(mixed):
    result = result_of(mixed)
    loss, members = "log_loss" if "classes" in result else "rmse", result["members"]
    assert tuple(members) == KINDS
    assert sum(member["weight"] for member in members.values()) == pytest.approx(1)
    for kind, member in members.items():
        assert result["validation"][loss] <= member["validation"][loss] + 1e-12
        assert (kind.rstrip("s") in result["model"]) == (member["weight"] > 0)


def test_every_saved_model_repeats_its_test_score(mixed, psodbn):
    result, table = result_of(mixed), pd.read_csv(mixed.parent / "table.csv")
    rows = pd.read_csv(mixed / "predictions.csv").query("split == 'test'")["row"] - 1
    table.iloc[rows].to_csv("test.csv", index=False)
    scores = {kind: result["members"][kind]["test"] for kind in KINDS}
    loss = "log_loss" if "classes" in result else "rmse"
    for name, test in (scores | {"model": result["test"], "pso-dbn": result["pso-dbn"]}).items():
        reply = psodbn("predict", mixed, "test.csv", "-o", "out.csv", "--model", name, "--json")
        assert json.loads(reply.out)["scores"][loss] == pytest.approx(test[loss])


def test_pso_dbn_is_the_best_pretrained_net(mixed):
    result = result_of(mixed)
    with_, loss = result["pretraining"]["with"], "log_loss" if "classes" in result else "rmse"
    finalists = pd.read_csv(mixed / "finals.csv").query("pretrain_epochs > 0")
    is_the_winners = not (finalists["validation"] < with_["validation"]).any()
    assert (result["pso-dbn"][loss] == with_["test"][loss]) == is_the_winners


def test_the_user_is_told_which_models_hold_training_rows(mixed, psodbn):
    result = result_of(mixed)
    holders = [n for n in ("model", "pso-dbn", *KINDS) if load_model(mixed, n).holds_training_rows]
    assert holders == ["model"] * (result["members"]["kernel"]["weight"] > 0) + ["kernel"]
    assert any("training rows" in note for note in result["notes"])
    assert "--model nets" in psodbn("export", mixed, "--model", "kernel").err
    assert not psodbn("export", mixed, "--model", "nets").err


def test_saving_warns_of_training_rows_even_if_only_an_alternative_holds_them(mixed, tmp_path):
    nets, kernel = (load_model(mixed, name) for name in ("nets", "kernel"))
    model = replace(nets, alternatives={"nets": nets.ensemble, "kernel": kernel.ensemble})
    assert model.holds_training_rows
    with pytest.warns(UserWarning, match=r"holds training rows.*subfolder nets\.$"):
        model.save(tmp_path / "all")
    with pytest.warns(UserWarning, match='holds training rows.*load_model.run, "nets"'):
        kernel.save(tmp_path / "kernel")
    estimator = PSODBNRegressor()
    estimator.model_ = kernel
    with pytest.warns(UserWarning, match="holds training rows") as caught:
        estimator.save(tmp_path / "estimator")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.named("nets").save(tmp_path / "nets")
    assert not load_model(tmp_path / "all" / "nets").holds_training_rows


def test_the_display_explains_its_rows_and_weights(mixed, psodbn):
    shown = " ".join(psodbn("resume", mixed).out.split())
    assert "pso-dbn: the swarm's best pretrained DBN" in shown
    assert ("chosen by log loss" in shown) == ("classes" in result_of(mixed))


def test_pso_dbn_is_named_if_it_is_not_the_winner(search):
    result = search("dbn.pretrain_epochs=0", "pso.iterations=1").result
    assert "pso-dbn is the winner with pretraining switched on." in result["notes"]
    settings = result["finals"]["pso-dbn"]
    assert settings["hidden"] == result["winner"]["hidden"] and settings["pretrain_epochs"]


def test_a_member_whose_factorisation_fails_is_left_out_and_named(search, monkeypatch):
    def fail(*arguments, **options):
        raise np.linalg.LinAlgError("not positive definite")

    monkeypatch.setattr("psodbn_cli.methods.members.kernel.cho_factor", fail)
    result = search("finals.members=[nets, kernel, ridge]", "pso.iterations=1").result
    assert list(result["members"]) == ["nets", "ridge"]
    assert any("numerical error: kernel" in note for note in result["notes"])


def test_an_unknown_name_lists_the_choices(mixed):
    with pytest.raises(InputError, match="model, kernel, nets, pso-dbn, ridge, trees"):
        load_model(mixed, "../model")


@pytest.mark.parametrize("name", ["model", *KINDS])
def test_onnx_takes_categories_as_text_and_dates_as_days(mixed, psodbn, name):
    table = make_table(30).assign(colour=lambda rows: rows.colour.replace("blue", "purple"))
    expected = load_model(mixed, name).predict(table).select_dtypes(float)
    assert psodbn("export", mixed, "--model", name).code == 0
    session = onnxruntime.InferenceSession("model.onnx")
    names = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    for date in names["dates"]:
        table[date] = (table[date] - pd.Timestamp(0)) / pd.Timedelta(days=1)
    inputs = {
        "inputs": table[names["inputs"]].to_numpy(float),
        "categories": table[names["categories"]].fillna("").to_numpy(object),
    }
    np.testing.assert_allclose(session.run(None, inputs)[0], expected, atol=1e-3)


@pytest.mark.parametrize("setting", ["finals.members=nets", "finals.save=winner"])
def test_a_pure_dbn_fits_nothing_else(search, setting):
    run = search("finals.members=[nets, kernel, trees, ridge]", setting, "pso.iterations=1")
    assert "members" not in run.result and not any("kernel" in task for task in run.tasks)
    assert {path.name for path in run.path.glob("model/*/")} == {"nets", "pso-dbn"}


def test_nets_can_be_kept_out_of_the_model_and_are_still_scored(search):
    result = search("finals.members=ridge", "pso.iterations=1").result
    assert result["test"] == result["members"]["ridge"]["test"] and result["pso-dbn"]
    assert result["model"] == "the ridge member alone, with no DBN"


def test_a_killed_round_ends_the_same_with_other_workers(mixed, psodbn, tmp_path):
    copy = shutil.copytree(mixed, tmp_path / "copy")
    for path in (copy / "result.json", *sorted((copy / "journal").iterdir())[::2]):
        path.unlink()
    shutil.rmtree(copy / "model")
    assert psodbn("resume", copy, "--workers", 2).code == 0
    for name in ("predictions.csv", "model/nets.safetensors"):
        assert (copy / name).read_bytes() == (mixed / name).read_bytes()


def test_a_tight_budget_keeps_every_kind_of_member(search):
    result = search("budget=1s", "finals.members=[nets, kernel, trees, ridge]").result
    assert tuple(result["members"]) == KINDS
    assert any("cut down" in note for note in result["notes"])


def test_a_result_read_in_python_has_pso_dbn_too(mixed):
    result = psodbn_cli.search(out=mixed)
    assert list(result.leaderboard.index[:2]) == ["model", "pso-dbn"]
    assert "pso-dbn" in set(result.tables["repeats"]["method"])
    table = make_table()
    assert (
        result.model.named("pso-dbn")
        .predict(table)
        .equals(load_model(mixed, "pso-dbn").predict(table))
    )
