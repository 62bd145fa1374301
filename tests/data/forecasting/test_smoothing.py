"""Exponential smoothing from every origin."""

import numpy as np
import pytest

from psodbn_cli.data.forecasting import smoothing

STEPS = np.arange(1, 9)
TIME = np.arange(208.0)
PATTERN = np.tile([1.0, 1.4, 0.7, 0.9], 52)


def smoothed(values, seasons, horizon, origins, steps):
    return smoothing.smoothed(values, seasons, horizon, origins, steps, 0 * origins)


def test_the_filter_follows_the_equations_of_a_damped_trend():
    y, (alpha, beta, phi) = 50 + np.random.default_rng(0).normal(size=300), (0.2, 0.06, 0.85)
    states = [(y[0], 0.0)]
    for value in y:
        level, trend = states[-1]
        error = value - level - phi * trend
        states.append((level + phi * trend + alpha * error, phi * trend + beta * error))
    found = np.concatenate(smoothing.damped_trend(y[None], alpha, beta, phi))
    np.testing.assert_allclose(found.T, states[1:], atol=1e-10)


def test_a_series_is_forecast_the_same_among_others_as_alone():
    rng, lengths = np.random.default_rng(0), np.array([1, 3, 20, 21, 22, 9])
    series = [offset + rng.normal(size=n) for n, offset in zip(lengths, [9, 0] * 3, strict=True)]
    alone = [smoothed(y, [4], 8, np.arange(len(y)), np.full(len(y), 3)) for y in series]
    starts, origins = np.repeat(lengths.cumsum() - lengths, lengths), np.arange(lengths.sum())
    together = smoothing.smoothed(np.concatenate(series), [4], 8, origins, 0 * origins + 3, starts)
    np.testing.assert_allclose(together, np.concatenate(alone), rtol=1e-12)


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
