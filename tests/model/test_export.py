"""The ONNX graph, run by ONNX Runtime, against the engine."""

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from psodbn_cli import load_model
from psodbn_cli.data.encoding import fit_encoder, fit_signal_encoder
from psodbn_cli.data.features import fit_features
from psodbn_cli.data.rfid.headings import Headings
from psodbn_cli.data.rfid.signals import fit_hearing, fit_signal_range
from psodbn_cli.data.rfid.tables import Reception
from psodbn_cli.data.schema import Column, Conventions, Schema
from psodbn_cli.data.targets import TargetScale, fit_target_scale
from psodbn_cli.model.calibrated import Calibrated
from psodbn_cli.model.export import to_onnx
from psodbn_cli.model.locator import Locator
from psodbn_cli.model.neighbours import Blend, Blended, Neighbours
from psodbn_cli.model.nets import NetEnsemble, Preprocessing, WeightedNet
from psodbn_cli.model.table import Model
from psodbn_cli.nets.activations import ACTIVATIONS
from psodbn_cli.nets.net import Net, draw_layers

NAMES = ["smooth", "tied", "far from zero", "constant", "有空白"]
UNIT = TargetScale(np.zeros(2), np.ones(2))


def rows(seed, spread=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 5)) * spread
    x[:, 1], x[:, 2], x[:, 3] = x[:, 1].round(), 4_864_900 + x[:, 2], 7
    x[::9, 4], x[0, 0] = np.nan, 1e9
    return x


def unseen_rows():
    """Beyond the training range, with blanks and changes where training had none."""
    x = rows(1, spread=3)
    x[1::7, 0], x[2::7, 3] = np.nan, 8
    return x


def member(encoding, activation, targets=UNIT, extras=True, seed=0, weight=1.0):
    x, rng = rows(0), np.random.default_rng(seed)
    encoder = fit_encoder(x[seed:], fit_features(x, [False] * 5), encoding, bins=6)
    arrays = draw_layers((len(encoder.centre), 7, 11, 5, targets.outputs), seed)
    if extras:
        n = len(encoder.features)
        shapes = {"linear": (targets.outputs, n), "attention": (n, n), "attention_bias": (n, 1)}
        arrays |= {k: rng.normal(size=shape).astype(np.float32) for k, shape in shapes.items()}
    net = Net(arrays, activation, extras, encoder.sources)
    return WeightedNet(net, Preprocessing(encoder, targets), weight)


def model_of(*members, **schema):
    inputs = tuple(Column(name, "numeric") for name in NAMES)
    return Model(Schema(**{"inputs": inputs, "targets": ("p", "q")} | schema), NetEnsemble(members))


def run(content, x):
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content).run(None, {"inputs": x})


@pytest.mark.parametrize("extras", [False, True], ids=["plain", "attention-residual-linear"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("encoding", ["standard", "minmax", "quantile", "piecewise"])
def test_every_kind_of_net_gives_the_engines_outputs(encoding, activation, extras):
    model, x = model_of(member(encoding, activation, extras=extras)), unseen_rows()
    np.testing.assert_allclose(run(to_onnx(model), x)[0], model.ensemble(x), rtol=1e-4, atol=1e-5)


def test_an_ensemble_keeps_its_weights_and_the_digits_of_large_targets():
    metres = TargetScale(np.array([4_864_900.25, -3.0]), np.array([50.0, 0.01]))
    model = model_of(
        member("piecewise", "relu", metres, weight=3),
        member("quantile", "silu", metres, extras=False, seed=1),
    )
    x = unseen_rows()
    np.testing.assert_allclose(run(to_onnx(model), x)[0], model.ensemble(x), rtol=0, atol=1e-3)


@pytest.mark.parametrize("transforms", [("log", "plain"), ("robust", "log"), ("log", "floored")])
def test_transformed_targets_return_to_their_units(transforms):
    y = np.random.default_rng(0).lognormal(size=(50, 2))
    model = model_of(member("piecewise", "relu", fit_target_scale(y, transforms=transforms)))
    x = unseen_rows()
    np.testing.assert_allclose(run(to_onnx(model), x)[0], model.ensemble(x), rtol=1e-4, atol=1e-4)


def test_the_limits_of_a_format_1_model_hold_there_too():
    net, limits = member("piecewise", "relu"), np.array([[-1.0], [1], [0]]).repeat(5, 1)
    encoder = net.preprocessing.encoder
    features = replace(encoder.features, limits=limits, domain=3 * limits[:2])
    held = Preprocessing(replace(encoder, features=features), UNIT)
    model, x = model_of(replace(net, preprocessing=held)), unseen_rows()
    np.testing.assert_allclose(run(to_onnx(model), x)[0], model.ensemble(x), rtol=1e-4, atol=1e-4)


def test_a_row_gives_the_same_bits_alone_with_far_inputs_and_a_log_scale():
    y = np.random.default_rng(0).lognormal(size=(50, 2))
    model = model_of(member("quantile", "silu", fit_target_scale(y, transforms=["log"] * 2)))
    x = unseen_rows()[:40] * np.geomspace(1, 1e6, 40)[:, None]
    alone = np.concatenate([model.ensemble(row[None]) for row in x])
    np.testing.assert_array_equal(alone, model.ensemble(x))


def test_a_classifier_gives_probabilities_and_labels():
    logits, classes = TargetScale(np.zeros(1), np.ones(1), 3), ("=1+1", "b", "类")
    members = [member("piecewise", "relu", logits, seed=seed) for seed in (0, 1)]
    model, x = model_of(*members, targets=("kind",), classes=classes), unseen_rows()
    probabilities, labels = run(to_onnx(model), x)
    expected = model.predict(pd.DataFrame(x, columns=NAMES))
    np.testing.assert_allclose(probabilities, expected.iloc[:, 1:].to_numpy(float), atol=1e-5)
    assert list(labels) == list(expected["predicted_kind"]) and len(set(labels)) > 1


@pytest.mark.parametrize("positive", [0, 1])
def test_calibration_and_the_threshold_hold_there_too(positive, tmp_path):
    net = member("standard", "relu", TargetScale(np.zeros(1), np.ones(1), 2))
    plain = model_of(net, targets=("kind",), classes=("a", "b"), positive=positive)
    replace(plain, ensemble=Calibrated(plain.ensemble, 0.4)).with_threshold(0.3).save(tmp_path)
    model, x = load_model(tmp_path), unseen_rows()
    probabilities, labels = run(to_onnx(model), x)
    odds = plain.ensemble(x) ** 0.4
    np.testing.assert_allclose(probabilities, odds / odds.sum(1, keepdims=True), atol=1e-5)
    assert list(labels) == list(model.predict(x, warnings=True)["predicted_kind"])
    assert ((labels == "ab"[positive]) == (probabilities[:, positive] >= 0.3)).all()


def test_a_code_for_missing_values_is_a_blank_there_too():
    model = model_of(member("standard", "relu"), conventions=Conventions(missing=("-999", "n/a")))
    x = unseen_rows()
    coded = np.nan_to_num(x, nan=-999)
    np.testing.assert_allclose(run(to_onnx(model), coded)[0], model.ensemble(x), 1e-4, 1e-5)


@pytest.mark.parametrize("wide", [np.float64, np.float32])
@pytest.mark.parametrize("blend", [None, Blend(k=3, share=0.4, reach=0.5)])
@pytest.mark.parametrize("encoding", ["standard", "squared"])
def test_a_locator_reads_raw_signals_and_blends_in_its_neighbours(encoding, blend, wide):
    rng = np.random.default_rng(0)
    raw = rng.uniform(-90, -30, (80, 5)).round(2)
    raw[::3, 0], raw[1::3, 1], raw[2::9, 2], raw[:40, 3], raw[-1] = 100, 0, np.nan, 100, 100
    hearing, _ = fit_hearing(raw[:40], ())
    heard = fit_signal_range(hearing(raw[:40]))
    strengths = heard.strengths(hearing(raw[:40])).astype(np.float32)
    shared = Preprocessing(fit_signal_encoder(strengths, encoding), UNIT)
    plain = model_of(WeightedNet(Net(draw_layers((5, 8, 2), 0), "silu"), shared))
    known = Neighbours(strengths, rng.random((40, 2)))
    member = Blended(plain.ensemble, blend, known) if blend else plain.ensemble
    model = Locator(plain.schema, member, Reception(Headings(), hearing, None, ()), heard)
    expected = model.predict(pd.DataFrame(raw, columns=NAMES))[["predicted_p", "predicted_q"]]
    assert expected.iloc[-1].isna().all() and expected[:-1].notna().all(axis=None)
    np.testing.assert_allclose(run(to_onnx(model, wide), raw.astype(wide))[0], expected, atol=1e-4)


@pytest.mark.parametrize(("options", "dtype"), [([], np.float64), (["--float32"], np.float32)])
def test_the_command_exports_a_run_with_its_column_names(psodbn, finished_run, options, dtype):
    reply = psodbn("export", finished_run, "-o", "net.onnx", *options)
    assert reply.code == 0 and "(rows, 3): a, b, c" in reply.out
    session = onnxruntime.InferenceSession("net.onnx")
    table = pd.read_csv(finished_run.parent / "table.csv")
    columns = json.loads(session.get_modelmeta().custom_metadata_map["inputs"])
    (predicted,) = session.run(None, {"inputs": table[columns].to_numpy(dtype)})
    assert predicted.dtype == dtype
    np.testing.assert_allclose(predicted, load_model(finished_run).predict(table), atol=1e-4)


def test_the_command_writes_nothing_but_onnx_files(psodbn, finished_run, table_file):
    before = table_file.read_bytes()
    assert psodbn("export", finished_run, "-o", table_file).code == 2
    assert table_file.read_bytes() == before
