"""What holds for every candidate that is no net."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.methods.members.sizes import Shape
from psodbn_cli.methods.members.table import CANDIDATES, candidates, fitted_member
from psodbn_cli.model.ensemble import Ensemble, restore_member, store_member
from psodbn_cli.model.export import to_onnx
from psodbn_cli.model.table import Model
from psodbn_cli.nets.net import Net, draw_layers

ROWS = 180
SUPERVISED = [name for name, c in CANDIDATES.items() if not (c.self_trains or c.by_step)]
every_candidate = pytest.mark.parametrize("name", SUPERVISED)
every_task = pytest.mark.parametrize("task", ["targets", "two classes", "classes"])


def table(task, seed, rows=ROWS):
    """Inputs with blanks and a large offset; and two targets, one of them on a log scale."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    signal = x[:, 0] + np.sin(x[:, 1]) + 0.1 * rng.normal(size=rows)
    x[:, 1] += 4_864_900
    x[::7, 2] = np.nan
    if task == "targets":
        return x, np.stack([1000 + 50 * signal, np.exp(-signal / 2)], 1)
    return x, np.digitize(signal, [0] if task == "two classes" else [-0.6, 0.6])[:, None]


def small_dbn(data):
    encoder = fit_encoder(data.x, data.features, "standard")
    return encoder, Net(draw_layers((len(encoder.centre), 6, 3, 1), 0), "silu")


@pytest.fixture(scope="module")
def fitted(member_data, fit):
    @cache
    def run(name, task):
        x, y = table(task, 0)
        if task == "targets":
            y[::4, 0] = y[1::4, 1] = np.nan
            data = member_data(x, y, transforms=("plain", "log"))
        else:
            data = member_data(x, y, classes=int(y.max()) + 1)
        return data, fit(name, data, dbn=small_dbn(data))

    return run


@every_candidate
@every_task
def test_it_predicts_new_rows_about_as_well_as_it_did_out_of_fold(fitted, name, task):
    data, result = fitted(name, task)
    x, y = table(task, 1)
    for outputs, actual in [(result["out_of_fold"], data.y), (fitted_member(result)(x), y)]:
        assert np.isfinite(outputs).all()
        if data.classes:
            np.testing.assert_allclose(outputs.sum(1), 1)
            accuracy = np.mean(outputs.argmax(1) == actual[:, 0])
            assert accuracy > 0.72
            assert outputs.max(1).mean() == pytest.approx(accuracy, abs=0.1)
        else:
            assert (np.nanmean((outputs - actual) ** 2, 0) < 0.35 * np.nanvar(actual, 0)).all()


@every_candidate
@every_task
def test_a_stored_member_gives_a_row_the_same_bits_in_any_company(fitted, name, task):
    member = fitted_member(fitted(name, task)[1])
    entry, arrays = store_member(member)
    stored = safetensors.numpy.load(safetensors.numpy.save(arrays))
    again = restore_member(json.loads(json.dumps(entry, allow_nan=False)), stored)
    x = table(task, 1, 5000)[0]
    outputs, some = member(x), np.random.default_rng(0).permutation(len(x))[:333]
    assert (again.kind, again.holds_training_rows) == (CANDIDATES[name].kind, "kernel" in name)
    np.testing.assert_array_equal(again(x, threads=2), outputs)
    np.testing.assert_array_equal(again(x[some]), outputs[some])
    np.testing.assert_array_equal(again(x[5:6]), outputs[5:6])
    assert again(x[:0]).shape == outputs[:0].shape


@every_task
@pytest.mark.parametrize("wide", [np.float64, np.float32])
def test_onnx_gives_what_an_ensemble_of_all_gives(fitted, task, wide):
    members = [fitted_member(fitted(name, task)[1]) for name in SUPERVISED]
    ensemble = Ensemble(members, range(1, len(members) + 1))
    classes = tuple("abc"[: fitted("ridge", task)[0].classes])
    inputs = tuple(Column(name, "numeric") for name in "pqrs")
    graph = to_onnx(
        Model(Schema(inputs, ("y",) if classes else ("y", "z"), classes), ensemble), wide
    )
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    x = table(task, 1)[0]
    x[0, 0], x[1] = 1e9, np.nan
    outputs = onnxruntime.InferenceSession(graph).run(None, {"inputs": x.astype(wide)})[0]
    if wide is np.float64:
        np.testing.assert_allclose(outputs, ensemble(x), rtol=1e-4, atol=1e-4)
    else:  # float32 holds the second input only to 0.5
        assert np.corrcoef(outputs[:, 0], ensemble(x)[:, 0])[0, 1] > 0.95


@every_candidate
def test_a_seed_gives_the_same_result_again(fitted, fit, name):
    data, result = fitted(name, "classes")
    np.testing.assert_equal(fit(name, data, dbn=small_dbn(data)), result)


@pytest.mark.parametrize("name", ["kernel", "kernel-ranks", "boosting-deep", "forest", "ridge"])
def test_noise_in_many_columns_shows_no_skill_out_of_fold(member_data, fit, name):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(90, 60)), rng.normal(size=90)
    outputs = fit(name, member_data(x, y), effort=0.5)["out_of_fold"]
    assert np.mean((outputs[:, 0] - y) ** 2) > 0.95 * y.var()


@every_candidate
def test_a_hold_out_leaves_other_rows_blank_but_the_member_learns_from_all(member_data, fit, name):
    x = np.linspace(0, 1, 120)[:, None]
    y = (x[:, 0] > 0.3).astype(int) + (x[:, 0] > 0.9)
    held = (y == 2) | (np.arange(120) % 2 == 0)  # the training rows lack the last class
    folds = [(np.flatnonzero(~held), np.flatnonzero(held))]
    result = fit(name, member_data(x, y, classes=3, folds=folds))
    assert np.isnan(result["out_of_fold"][~held]).all()
    assert (result["out_of_fold"][y == 2].argmax(1) == 1).all()
    assert fitted_member(result)(np.array([[0.05], [0.5], [1.0]])).argmax(1).tolist() == [0, 1, 2]


@every_candidate
def test_categories_are_learnt_and_an_unseen_one_is_handled(member_data, fit, name):
    x = (np.arange(120) // 3 % 4.0)[:, None]
    means = np.array([5.0, -3, 9, 0])
    member = fitted_member(fit(name, member_data(x, means[x.astype(int)], categorical=[True])))
    np.testing.assert_allclose(member(x[:12:3])[:, 0], means, atol=0.3)
    assert (np.abs(member(np.array([[-1.0], [np.nan]]))) < 10).all()


@every_candidate
def test_tiny_tables_with_nothing_to_learn_give_the_constant(member_data, fit, name):
    x, y = np.ones((6, 2)), np.full((6, 2), 3.0)
    y[1:, 1] = np.nan  # one fold has no value of the second target
    np.testing.assert_allclose(fitted_member(fit(name, member_data(x, y), effort=1))(x), 3)
    result = fit(name, member_data(x, [1, 0, 0, 0, 0, 0], classes=3))
    assert np.isfinite(result["out_of_fold"]).all()
    assert (fitted_member(result)(x).argmax(1) == 0).all()


@every_candidate
def test_the_estimated_time_falls_with_the_effort_and_is_bounded(name):
    seconds = CANDIDATES[name].seconds
    medium, huge = Shape(20_000, 30, 1, False, 5), Shape(1_000_000, 100, 3, True, 1)
    assert 0 < seconds(medium, 0.01) < seconds(medium, 1) / 2
    assert 0 < seconds(medium._replace(rows=6), 1e-6) < 1
    assert seconds(huge, 1) < 300


def test_candidates_follow_the_kinds_and_the_outputs():
    shape = Shape(1000, 10, 1, False, 5)
    assert (
        candidates(shape, ["kernel", "trees", "ridge"], self_training=True, steps=True)
        == CANDIDATES
    )
    assert list(candidates(shape._replace(outputs=100), ["nets", "trees"])) == ["forest"]


@pytest.mark.parametrize("outputs", [1, 100])
def test_a_small_table_gets_fewer_candidates_but_some_of_every_kind(outputs):
    small, kinds = Shape(50, 10, outputs, False, 5), {"kernel", "trees", "ridge"}
    few, many = candidates(small, kinds), candidates(small._replace(rows=5000), kinds)
    assert {candidate.kind for candidate in few.values()} == kinds
    assert few.keys() < many.keys()
    assert candidates(small._replace(unlabelled=5000), kinds) == many


def test_planning_imports_no_learning_library():
    code = "import sys, psodbn_cli.methods.members.table; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numpy" in modules.split()
    assert not {"torch", "sklearn", "scipy"} & set(modules.split())
