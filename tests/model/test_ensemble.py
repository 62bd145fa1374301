"""An ensemble's outputs, against its nets worked out in float64."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import fit_features
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.model import nets as ensemble
from psodbn_cli.model.nets import NetEnsemble, Preprocessing, WeightedNet
from psodbn_cli.nets.net import Net, draw_layers

X = np.random.default_rng(0).lognormal(size=(5000, 8))
X[::9, 4], X[:, 1] = np.nan, X[:, 1].round()
FEATURES = fit_features(X[:900], [False] * 8)


def member(fold, bins, gated=False, weight=1.0, width=65):
    encoder = fit_encoder(X[300 * fold : 300 * fold + 300], FEATURES, "piecewise", bins)
    arrays = draw_layers((len(encoder.centre), width, 107, 1), seed=bins)
    if gated:
        layer = draw_layers((len(FEATURES), len(FEATURES)), seed=fold)
        arrays |= {"attention": layer["weight0"], "attention_bias": layer["bias0"]}
    targets = TargetScale(np.array([10.0 + fold]), np.array([2.0]))
    net = Net(arrays, "relu", sources=encoder.sources)
    return WeightedNet(net, Preprocessing(encoder, targets), weight)


def exact(member):
    arrays, units = member.net.arrays, member.preprocessing.encoder(X).T.astype(float)
    if "attention" in arrays:
        odds = np.exp(arrays["attention"] @ units[: len(FEATURES)] + arrays["attention_bias"])
        units = units * (len(odds) * odds / odds.sum(0))[list(member.net.sources)]
    for layer in range(3):
        units = arrays[f"weight{layer}"] @ (units.clip(0) if layer else units)
        units += arrays[f"bias{layer}"]
    return member.preprocessing.targets.decode(units.T)


@pytest.fixture(scope="module")
def model():
    """Few and many bins, with and without gates, each in two folds."""
    kinds = [(4, False), (60, True), (60, False), (4, True)]
    return NetEnsemble([member(fold, *kind, weight=1 + fold) for kind in kinds for fold in (0, 1)])


def test_it_is_the_weighted_mean_of_its_nets(model):
    expected = np.average([*map(exact, model.members)], 0, [m.weight for m in model.members])
    np.testing.assert_allclose(model(X), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("bins", [4, 60])
def test_one_hidden_unit_is_enough_and_a_net_need_not_know_its_columns(bins):
    narrow = member(2, bins, width=1)
    model = NetEnsemble([replace(narrow, net=replace(narrow.net, sources=()))])
    np.testing.assert_allclose(model(X), exact(narrow), rtol=0, atol=1e-4)


def test_many_classes_probabilities_do_not_depend_on_the_number_of_rows():
    logits, decode = np.random.default_rng(0).normal(size=(30, 50)).T, TargetScale(X, X, 30).decode
    alone = [decode(np.array([row]))[0] for row in logits]
    np.testing.assert_array_equal(alone, decode(logits))


def test_a_row_gets_the_same_bits_in_any_file(model):
    whole, order = model(X), np.random.default_rng(0).permutation(len(X))
    for rows in order, order[:1], order[:2049], order[:0]:
        np.testing.assert_array_equal(model(X[rows]), whole[rows])


def test_a_model_that_has_predicted_can_be_pickled(model):
    size, whole = len(pickle.dumps(NetEnsemble(model.members))), model(X)
    assert len(pickle.dumps(model)) == size
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(X[:5]), whole[:5])


def test_threads_change_no_bit_and_no_setting(model, monkeypatch):
    whole, precision = model(X), torch.backends.mkldnn.matmul.fp32_precision
    monkeypatch.setattr(ensemble, "CHUNK_CELLS", 1)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(2) as server:
            results = list(server.map(model, [X, X], [3, 2]))
        results.append(model(X, 3))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(results, [whole] * 3)
    assert torch.backends.mkldnn.matmul.fp32_precision == precision
