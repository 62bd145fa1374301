"""Exponential smoothing from every origin."""

import numpy as np
import pytest

from psodbn_cli.data.forecasting.smoothing import smoothed

STEPS = np.arange(1, 9)
TIME = np.arange(208.0)
PATTERN = np.tile([1.0, 1.4, 0.7, 0.9], 52)


@pytest.mark.parametrize(
    "values",
    [0 * TIME, 5 + 0 * TIME, 3 * TIME - 100, 10 * PATTERN - TIME, PATTERN * 1.01**TIME],
    ids=["zero", "constant", "trend", "additive", "multiplicative"],
)
def test_a_clean_series_is_continued(values):
    forecast = smoothed(values[:200], [4], 8, np.full(8, 199), STEPS)
    np.testing.assert_allclose(forecast, values[200:], rtol=0.005)


def test_noise_is_averaged_and_a_random_walk_is_followed():
    noise, origins = np.random.default_rng(0).normal(size=500), np.arange(100, 500)
    assert smoothed(noise, [], 1, origins, origins * 0 + 1).std() < 0.4
    walk = noise.cumsum()
    assert (smoothed(walk, [], 1, origins, origins * 0 + 1) - walk[origins]).std() < 0.4


def test_a_forecast_is_the_same_without_the_rows_after_its_origin():
    values = np.where(TIME < 12, PATTERN + np.sin(TIME) / 2, -PATTERN)[:20]
    origins, steps = np.arange(20), np.arange(20) % 8 + 1
    alone = [smoothed(values[: o + 1], [4], 8, origins[[o]], steps[[o]])[0] for o in origins]
    np.testing.assert_allclose(smoothed(values, [4], 8, origins, steps), alone, rtol=1e-12)


def test_a_series_that_never_changed_is_forecast_exactly():
    origins, steps = np.arange(40), 1 + np.arange(40) % 4
    assert (smoothed(np.append(np.full(40, 3.0), 5), (7,), 4, origins, steps) == 3).all()
