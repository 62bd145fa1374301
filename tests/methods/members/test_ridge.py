"""Ridge and logistic regression, and the calibration of class scores."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from psodbn_cli.methods.members.fitting import calibrate
from psodbn_cli.methods.members.ridge import logistic_path, ridge_path
from psodbn_cli.methods.members.table import fitted_member


@pytest.mark.parametrize("shape", [(60, 5), (20, 50)])
def test_the_ridge_path_is_scikit_learns_for_each_target_on_its_rows(shape):
    rng, penalties = np.random.default_rng(0), np.array([1, 1e-3])
    x, y = 3 + rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    y[::3, 1] = np.nan
    for penalty, model in zip(penalties, ridge_path(x, y, penalties), strict=True):
        for target, outputs in zip(y.T, model(x).T, strict=True):
            known = ~np.isnan(target)
            exact = Ridge(penalty * known.sum()).fit(x[known], target[known])
            np.testing.assert_allclose(outputs, exact.predict(x), atol=1e-9)


@pytest.mark.parametrize("labels", [[0, 3], [0, 2, 3]])
def test_the_logistic_path_is_at_the_optimum_and_absent_classes_get_nothing(labels):
    rng, penalties = np.random.default_rng(0), np.array([0.1, 0.001])
    x, y = rng.normal(size=(80, 3)), np.eye(4)[rng.choice(labels, 80)]
    for penalty, model in zip(penalties, logistic_path(x, y, penalties), strict=True):
        errors = softmax(model(x), axis=1) - y
        slope = x.T @ errors / len(x) + penalty * model.weights
        np.testing.assert_allclose(slope[:, 1:], 0, atol=1e-6)
        np.testing.assert_allclose(errors.mean(0), 0, atol=1e-6)


def test_it_tells_hills_from_valleys_on_levels_that_dwarf_them(member_data, fit):
    rng, places = np.random.default_rng(0), np.arange(20)
    y, bumps = (
        rng.integers(2, size=400),
        np.exp(-((places - rng.uniform(5, 15, (400, 1))) ** 2) / 8),
    )
    x = rng.uniform(1, 1000, (400, 1)) + (2 * y[:, None] - 1) * bumps
    member = fitted_member(fit("ridge", member_data(x[:200], y[:200], classes=2)))
    assert np.mean(member(x[200:]).argmax(1) == y[200:]) > 0.98


def test_calibration_recovers_a_known_temperature():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert calibrate(logits / 4, labels, [0.0]).slope == pytest.approx(4, rel=0.07)
    calibration = calibrate(softmax(logits, axis=1), labels, [0.001, 0.3])
    assert (calibration.floor, calibration.slope) == (0.001, pytest.approx(1, rel=0.07))


def test_by_step_a_weight_can_change_its_sign_over_the_horizon(member_data, fit):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=600), rng.integers(1, 10, 600)])
    y = x[:, 0] * np.interp(x[:, 1], [1, 3, 9], [2, 0, -1])
    member = fitted_member(fit("ridge-by-step", member_data(x, y)))
    np.testing.assert_allclose(member(x)[:, 0], y, atol=0.02)
