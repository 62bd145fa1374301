"""The Gaussian process against exact answers, and the tables that it must handle."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.methods.members.kernel import condition, top_layer
from psodbn_cli.methods.members.metric import Parameters, gradient
from psodbn_cli.methods.members.sizes import Cells, Shape, kernel_size
from psodbn_cli.methods.members.table import fitted_member
from psodbn_cli.model.graph import Graph
from psodbn_cli.model.kernel import Kernel
from psodbn_cli.nets.net import Net, draw_layers

ROUGH, SMOOTH = np.array([0.7, 0.2]), np.array([1.5, 2.0])
KERNEL = Kernel(np.arange(2), ROUGH, np.diag(SMOOTH), np.array([0.3, 0.2, 1.1, 0.05]))
EXACT, LOCAL = Cells(10_000, 0), Cells(0, 300)


def surface(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (rows, 2)).astype(np.float32)
    y = np.stack([np.sin(x[:, 0]) * x[:, 1], 2 + x[:, 0]], 1)
    return x, y + 0.1 * rng.normal(size=y.shape)


@pytest.mark.parametrize(("noise", "tolerance"), [(0.05, 1e-4), (1e-3, 3e-4), (1e-4, 1e-5)])
def test_the_posterior_mean_is_scikit_learns_for_each_target_on_its_rows(noise, tolerance):
    (x, y), new = surface(900, 0), surface(60, 1)[0]
    y[::3, 1] = np.nan
    rough = 4 * noise  # with little of either the weights are large, and need float64
    ours = replace(KERNEL, variances=np.array([0.3, rough, 1.1, noise]))
    outputs = condition(ours, x, y, EXACT, 0)(new)
    kernel = ConstantKernel(0.3) + rough * Matern(1 / ROUGH, nu=0.5)
    kernel += 1.1 * Matern(np.sqrt(5) / SMOOTH, nu=2.5)
    for target, output in zip(y.T, outputs.T, strict=True):
        known, mean = ~np.isnan(target), np.nanmean(target)
        exact = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
        exact.fit(x[known].astype(float), target[known] - mean)
        np.testing.assert_allclose(output, exact.predict(new.astype(float)) + mean, atol=tolerance)


def test_cells_come_close_to_the_exact_process_and_export_alike():
    (x, y), new = surface(1000, 0), surface(300, 1)[0]
    local = condition(KERNEL, x, y, LOCAL, 0)
    outputs = local(new)
    assert local.cells.shape == (7, 300)
    assert np.abs(outputs - condition(KERNEL, x, y, EXACT, 0)(new)).mean() < 0.005
    np.testing.assert_array_equal(local(new[::-7]), outputs[::-7])
    graph = Graph(np.float32)
    graph.output("y", local.write(graph, graph.input("x", 2)), np.float64, 2)
    session = onnxruntime.InferenceSession(graph.model({}).SerializeToString())
    for rows in (300, 1):  # one row leaves most cells without any
        exported = session.run(None, {"x": new[:rows]})[0]
        np.testing.assert_allclose(exported, outputs[:rows], atol=1e-4)


def test_a_row_gets_the_same_bits_alone_with_many_outputs():
    (x, _), new = surface(150, 0), surface(60, 1)[0]
    process = condition(KERNEL, x, np.sin(x[:, :1] * np.arange(26)), EXACT, 0)
    np.testing.assert_array_equal([process(row[None])[0] for row in new], process(new))


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_the_gradient_is_autograds(leave_one_out):
    rng = np.random.default_rng(0)
    arrays = [0.5 * rng.normal(size=shape) for shape in (4, 2, 3, 2, (2, 2))]
    inputs, directions, y = (rng.normal(size=(12, width)) for width in (3, 2, 2))
    found = gradient(Parameters(*arrays), inputs, directions, y, leave_one_out)

    leaves = [torch.tensor(array, requires_grad=True) for array in arrays]
    logs, sizes, rough, smooth, mixing = leaves
    scaled = torch.tensor(inputs) * (sizes[0] + rough).exp()
    mapped = torch.tensor(directions) * (sizes[1] + smooth).exp() @ mixing
    first, second, v = torch.cdist(scaled, scaled), torch.cdist(mapped, mapped), logs.exp()
    covariance = v[0] + v[1] * (-first).exp() + v[3] * torch.eye(12)
    covariance = covariance + v[2] * (1 + second + second**2 / 3) * (-second).exp()
    y = torch.tensor(y)

    def log_density(rows):
        normal = torch.distributions.MultivariateNormal(0 * y[rows, 0], covariance[rows][:, rows])
        return normal.log_prob(y[rows].T).sum()

    rows = torch.arange(12)
    likelihood = log_density(rows)
    if leave_one_out:
        likelihood = sum(likelihood - log_density(rows[rows != row]) for row in rows)
    expected = torch.autograd.grad(-2 * likelihood / y.numel(), leaves)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def unexplained(result, x, y):
    return np.mean((fitted_member(result)(x)[:, 0] - y) ** 2) / y.var()


def test_it_finds_two_useful_columns_among_hundreds(member_data, fit):
    x = np.random.default_rng(0).uniform(-1, 1, (300, 200))
    y = np.sin(3 * x[:, 17]) + 2 * x[:, 150] ** 2
    result = fit("kernel", member_data(x[:120], y[:120]), effort=0.15)
    assert unexplained(result, x[120:], y[120:]) < 0.1


def test_it_finds_a_faint_direction_in_nearly_collinear_inputs(member_data, fit):
    rng = np.random.default_rng(0)
    faint = rng.normal(size=(300, 6))
    x, y = rng.normal(size=(300, 1)) + 0.003 * faint, np.sin(faint[:, 0] - faint[:, 1])
    result = fit("kernel", member_data(x[:180], y[:180]), effort=0.5)
    assert unexplained(result, x[180:], y[180:]) < 0.1


def test_repeated_rows_without_noise_are_fitted(member_data, fit):
    x = np.tile(np.linspace(0, 1, 20), 5)[:, None]
    assert unexplained(fit("kernel", member_data(x, x), effort=1), x, x[:, 0]) < 1e-6


def test_the_top_layer_is_the_dbns_hidden_activations_standardised_and_rotated(member_data):
    x, y = surface(50, 0)
    encoder = fit_encoder(x, member_data(x, y).features, "standard")
    arrays, hidden = draw_layers((2, 5, 3, 1), 0), encoder(x).astype(float)
    for layer in range(2):
        hidden = 1 / (1 + np.exp(-hidden @ arrays[f"weight{layer}"].T - arrays[f"bias{layer}"].T))
    expected = (hidden - hidden.mean(0)) / np.sqrt(hidden.var(0).mean())
    top = top_layer(encoder, Net(arrays, "sigmoid"), x)(x)
    np.testing.assert_allclose(top @ top.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("units", [5, 500])
def test_a_million_rows_need_no_large_matrix(units):
    size = kernel_size(Shape(1_000_000, units, 1, False, 1), 1.0)
    cells, rows = size.cells.layout(size.rows)
    assert 8 * (rows**2 + size.rows * (3 * cells + 3 * units)) < 500e6


def test_beyond_the_training_rows_it_stays_level_instead_of_falling_to_the_mean():
    x, y = surface(400, 0)
    edge, far, further = condition(KERNEL, x, y, EXACT, 0)(np.float32([[3, 0], [20, 0], [90, 0]]))
    assert far[1] == further[1] == pytest.approx(edge[1], rel=0.15)
