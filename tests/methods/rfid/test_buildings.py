"""Surveys in which most readers are out of a tag's range, on several floors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from psodbn_cli import load_model
from psodbn_cli.config.rfid import AUGMENTATION, RfidConfig
from psodbn_cli.methods.rfid.defaults import SurveyShape, augmentations, resolve
from psodbn_cli.methods.rfid.sorensen import SorensenNeighbours

GIVEN = "dbn={reader_dropout: 0.1, gain_noise: 1, scan_noise: 1, sensitivity_loss: 2}"
BUILDING = "dataset={path: a.csv, test_path: b.csv, zone: floor}"


@pytest.fixture
def building(search):
    """Write a survey of two floors with 20 readers each, and return its test rows."""
    rng = np.random.default_rng(0)
    readers = np.column_stack([rng.random((40, 2)) * [60, 20], np.arange(40) % 2 * 15])
    for name, rows in (("a.csv", 200), ("b.csv", 50)):
        places = np.column_stack([rng.random((rows, 2)) * [60, 20], np.arange(rows) % 2 * 15])
        distances = np.linalg.norm(places[:, None] - readers, axis=2)
        signals = rng.normal(-40 - 35 * np.log10(1 + distances), 1)
        table = pd.DataFrame(np.where(signals > -85, signals, 100)).add_prefix("ap")
        table = table.assign(x=places[:, 0], y=places[:, 1], floor=["G", "1"] * (rows // 2))
        table.assign(floor=table["floor"].mask(table.index == 3)).to_csv(name, index=False)
    return pd.read_csv("b.csv")


def test_floors_and_an_interpolated_map_are_learnt_saved_and_exported(search, psodbn, building):
    result = search(BUILDING, GIVEN)
    assert "interpolated radio map" in result["model"]
    assert result["wknn_distance"] == "sorensen" and "wknn_euclidean" in result["baselines"]
    assert result["test"]["mean_error"] < result["nets_alone"]["mean_error"]
    saved = (
        pd.read_csv("run/predictions.csv").query("split == 'test'").dropna(subset="surveyed_floor")
    )
    rate = (saved["predicted_floor"] == saved["surveyed_floor"]).mean()
    assert result["hit_rate"]["model"] == pytest.approx(rate) and len(saved) == 49
    assert min(result["hit_rate"].values()) > 0.9
    reply = psodbn("predict", "run", "b.csv", "-o", "out.csv")
    assert f"The zone is right for {rate:.1%}" in reply.out

    runtime = pytest.importorskip("onnxruntime")
    from psodbn_cli.model.export import to_onnx

    model = load_model("run")
    signals, predicted = building[[c.name for c in model.schema.inputs]], model.predict(building)
    graph = runtime.InferenceSession(to_onnx(model))
    positions, floors = graph.run(["predicted", "zone"], {"inputs": signals.to_numpy(float)})
    np.testing.assert_allclose(positions, predicted[["predicted_x", "predicted_y"]], atol=1e-3)
    assert floors.tolist() == predicted["predicted_floor"].tolist()


def test_without_test_rows_the_hit_rate_is_of_validation_rows(search, building):
    result = search("dataset={path: a.csv, zone: floor}", "split.test=0", GIVEN)
    assert min(result["hit_rate"].values()) > 0.9 and "Hit rate" in " ".join(result["notes"])


def test_the_baseline_is_the_knn_of_powed_signals_by_sorensen_distance():
    rng = np.random.default_rng(0)
    x, y = rng.random((130, 12)) * (rng.random((130, 12)) < 0.6), rng.random((100, 2))
    peer = KNeighborsRegressor(3, weights="distance", metric="braycurtis")
    expected = peer.fit(x[:100] ** np.e, y).predict(x[100:] ** np.e)
    neighbours = SorensenNeighbours(x[:100], y)
    assert neighbours.match(x[100:], 5).wknn(3) == pytest.approx(expected, abs=1e-4)
    barred = neighbours.match(x[:10], 1, (np.arange(10), np.arange(100)))
    assert barred.distances.min() > 0.01


@pytest.mark.parametrize(("heard", "trials"), [(3, 3), (15, 1)])
def test_harsh_augmentation_needs_a_trial_unless_a_tag_has_readers_to_spare(heard, trials):
    survey = SurveyShape(rows=500, points=500, readers=50, axes=2, coverage=heard / 50, spread=10)
    options = augmentations(resolve(RfidConfig(dataset={"path": "a.csv"}), survey), survey)
    assert len(options) == trials and options[0].reader_dropout > 0


@pytest.mark.parametrize("coverage", [0.1, 1])
def test_no_drop_out_gain_noise_or_radio_map_means_no_augmentation_at_all(coverage):
    survey = SurveyShape(rows=500, points=500, readers=30, axes=2, coverage=coverage, spread=10)
    plain = {"reader_dropout": 0, "gain_noise": 0, "radio_map": False}
    config = resolve(RfidConfig(dataset={"path": "a.csv"}, dbn=plain), survey)
    (option,) = augmentations(config, survey)
    assert not any(getattr(option, key) for key in AUGMENTATION)


def test_the_swarm_alone_runs_once_in_a_sparse_survey_too():
    survey = SurveyShape(rows=500, points=500, readers=30, axes=2, coverage=0.1, spread=10)
    config = RfidConfig(dataset={"path": "a.csv"}, pso={"gradient_steps": 0})
    assert resolve(config, survey).pso.restarts == 1
