import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.config.examples import examples
from psodbn_cli.config.loading import load_config
from psodbn_cli.errors import DivergedError, InputError
from psodbn_cli.evaluation.plan import make_plan

MODEL = ("history.csv", "convergence.csv", "model/nets.safetensors", "model/model.json")
PLAIN = "dbn={radio_map: false, reader_dropout: 0, gain_noise: 0}"
BRIEF = ("pso={particles: 6, iterations: 30}", "baselines={bp_epochs: 2, dbn_epochs: 2}")


def contents(run, names):
    return [Path(run, name).read_bytes() for name in names]


def test_the_result_compares_every_method_and_follows_from_the_predictions(located):
    result = json.loads((located / "result.json").read_text())
    scores = {"predicted": result["test"], "noise_floor": result["noise_floor"]}
    assert set(result["baselines"]) == {"bp", "dbn", "wknn", "nearest", "mean"}
    table = pd.read_csv(located / "predictions.csv").query("split == 'test'")
    for name, test in (scores | result["baselines"]).items():
        along = [table[f"{name}_{axis}"] - table[f"actual_{axis}"] for axis in "xy"]
        errors = np.hypot(*along)
        expected = [errors.mean(), errors.median(), errors.quantile(0.9), along[1].abs().mean()]
        found = [test["mean_error"], test["median_error"], test["p90_error"], test["per_axis"]["y"]]
        assert found == pytest.approx(expected)
    assert result["test"]["mean_error"] < 1.25 * result["noise_floor"]["mean_error"]
    curves = pd.read_csv(located / "convergence.csv").groupby("method")["validation_error"]
    assert (curves.last() < curves.first()).to_dict() == {"model": True, "dbn": True, "bp": True}
    assert json.loads((located / "timings.json").read_text())["bp"]["train_seconds"] > 0


def test_simulated_files_give_the_built_in_model_whatever_the_test_rows(search, psodbn, located):
    reply = psodbn("simulate", located.with_name("small.yaml"), "-o", "a.csv", "--test", "b.csv")
    assert "96 fingerprints of reference tags" in reply.out
    test = pd.read_csv("b.csv")
    test.assign(x=test["x"].round()[::-1].to_numpy(), reader_1=-30).to_csv("b.csv", index=False)
    result = search("dataset={path: a.csv, test_path: b.csv}")
    assert contents("run", MODEL[:3]) == contents(located, MODEL[:3])
    assert result["test"]["mean_error"] > 2 and "noise_floor" not in result


def test_map_coordinates_are_as_good_as_a_rooms(search, psodbn, located):
    psodbn("simulate", located.with_name("small.yaml"), "-o", "a.csv", "--test", "b.csv")
    for name in ("a.csv", "b.csv"):
        pd.read_csv(name).eval("y = y + 4864900").to_csv(name, index=False)
    expected = json.loads((located / "result.json").read_text())["test"]["mean_error"]
    result = search("dataset={path: a.csv, test_path: b.csv}")
    assert result["test"]["mean_error"] == pytest.approx(expected, rel=0.05)


def test_no_reference_point_is_on_two_sides_of_a_split(psodbn):
    psodbn("simulate", "-o", "a.csv")
    plan = make_plan(load_config(examples()["rfid"], ["dataset.path=a.csv"]))
    sides = [plan.first.data.y[fold.validation] for fold in plan.method.folds(plan.first.data)]
    sides.append(plan.dataset.y[plan.first.rows.test])
    assert sum(len(np.unique(side, axis=0)) for side in sides) == 400


def test_tags_in_slots_that_fading_tells_apart_are_blended_with_wknn(search):
    rng = np.random.default_rng(0)
    slots = pd.DataFrame(np.indices((7, 7)).reshape(2, -1).T, columns=["x", "y"])
    fading = rng.normal(-60, 4, (len(slots), 4))
    for name, visits in (("a.csv", 3), ("b.csv", 1)):
        signals = pd.DataFrame(rng.normal(np.tile(fading, (visits, 1)), 0.2)).add_prefix("A")
        signals.join(pd.concat([slots] * visits, ignore_index=True)).to_csv(name, index=False)
    files = "dataset={path: a.csv, test_path: b.csv}"
    result = search(files, PLAIN)
    assert result["test"]["mean_error"] < 0.4 < 2 < result["nets_alone"]["mean_error"]
    assert "WKNN" in result["model"] and result["wknn_k"] <= 2
    saved = pd.read_csv("run/predictions.csv").query("split == 'test'")["predicted_x"]
    predicted = load_model("run").predict(pd.read_csv("b.csv"))["predicted_x"]
    assert predicted.tolist() == pytest.approx(saved.tolist())
    assert search(files, PLAIN, "blend.wknn=false", out="nets")["test"] == result["nets_alone"]


def test_the_published_swarm_has_1433_dimensions_and_leaves_hidden_biases_alone(search):
    config, biases = examples()["rfid-published"], []
    for name, setting in (("a", "c1=1"), ("b", "c1=2"), ("c", "hidden_biases=true")):
        result = search(*BRIEF, f"pso.{setting}", "simulator.test_tags=5", config=config, out=name)
        assert result["winner"]["dimension"] == (1543 if name == "c" else 1433)
        biases.append(load_model(name).ensemble.members[0].net.arrays["bias0"].tolist())
    assert biases[0] == biases[1] != biases[2]

    # Its fitness is the mean absolute error of the coordinates on the rows it trains on.
    train = pd.read_csv("c/predictions.csv").query("split == 'train'")
    mae = np.abs(train.filter(like="predicted_").to_numpy() - train.filter(like="actual_")).mean()
    history = pd.read_csv("c/history.csv")["best_fitness"]
    assert history.iloc[-1] == pytest.approx(mae.mean(), rel=1e-4)
    assert history.is_monotonic_decreasing and len(history) == 30


def test_the_swarm_stops_at_its_target_error(search):
    result = search(*BRIEF, "pso={gradient_steps: 0, target_error: 1.6}", "dbn.layers=rule")
    assert result["winner"]["hidden"] == [12, 12]  # √(4 + 2) + 10
    assert result["search"]["iterations"] < 30 and result["search"]["best_fitness"] <= 1.6
    assert any("reached its target" in note for note in result["notes"])


@pytest.mark.parametrize("method", ["ga", "cbo", "ecbo", "gwo", "de"])
def test_other_optimisers_can_move_the_weights(search, method):
    search(PLAIN, f"pso.method={method}", "split.folds=1", "pso.gradient_steps=10")
    assert pd.read_csv("run/history.csv")["best_fitness"].notna().sum() == 4


@pytest.mark.parametrize(("method", "advice"), [("grid", "use pso"), ("random", "gradient_steps")])
def test_searches_that_would_discard_the_training_are_refused(search, method, advice):
    with pytest.raises(InputError, match=advice):
        search(f"pso.method={method}")


def test_wknn_is_judged_on_a_sample_of_a_large_surveys_rows(search, monkeypatch):
    monkeypatch.setattr("psodbn_cli.methods.rfid.stages.VALIDATED_ROWS", 30)
    result, table = search(PLAIN), pd.read_csv("run/predictions.csv")
    assert result["rows"] == {"train": 96, "validation": 30, "test": 60}
    assert table["wknn_x"].isna().equals(table["split"] == "train")
    held = table.query("split == 'validation'")
    errors = np.hypot(*(held[f"predicted_{axis}"] - held[f"actual_{axis}"] for axis in "xy"))
    assert errors.mean() == pytest.approx(result["validation"]["mean_error"])


def test_divergence_is_an_error_that_names_the_rate(search):
    with pytest.raises(DivergedError, match=r"Lower dbn\.learning_rate"):
        search(PLAIN, "dbn.learning_rate=1e30")


@pytest.mark.parametrize("name", ["rfid", "rfid-published"])
def test_planning_a_resolved_config_changes_nothing(name):
    resolved = make_plan(load_config(examples()[name])).config
    assert make_plan(resolved).config == resolved


def test_by_default_no_swarm_is_paid_for_and_the_verdict_is_on_a_real_rival(psodbn):
    Path("a.yaml").write_text(
        "{mode: rfid, dataset: {builtin: warehouse}, split: {folds: 1}, pso: {gradient_steps: 5},"
        " simulator: {room: [5, 4], samples: 1, test_tags: 40}, blend: {wknn: false}}"
    )
    out = psodbn("search", "a.yaml", "--out", "run", "--workers", 1, "--no-report").out
    result = json.loads(Path("run/result.json").read_text())
    assert "trained by gradient steps" in result["model"] and "best baseline, dbn" not in out
    assert result["baselines"]["dbn"] == result["test"]
    assert psodbn("report", "run", "--dpi", 50).code == 0
    page = Path("run/report.html").read_text("utf-8")
    assert "Adam-DBN" in page and "PSO-DBN" not in page and "diversity" not in page
