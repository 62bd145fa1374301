"""Confidence intervals against textbook values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from psodbn_cli.evaluation.confidence import (
    bootstrap,
    confidence_intervals,
    corrected_t,
    overlap_correction,
    wilson,
)


def run_of(errors, latest=False, **columns):
    """Return a result and predictions: the model is off by `errors`, ridge by twice as much."""
    test = pd.DataFrame({"split": "test", "actual_y": 0.0, "predicted_y": errors} | columns)
    parts = [test.assign(split="train"), test.assign(ridge_y=2 * errors)]
    table = pd.concat(parts if latest else parts[::-1]).assign(row=range(2 * len(errors)))
    rmse = np.sqrt(np.mean(errors**2))
    result = {"metric": "rmse", "test": {"rmse": rmse}, "baselines": {"ridge": {"rmse": 2 * rmse}}}
    return result, table


def width(run):
    estimate = confidence_intervals(*run).scores["model"]
    return estimate.high - estimate.low


def test_wilsons_interval_has_the_published_values():
    assert wilson(81, 263) == pytest.approx((0.308, 0.2553, 0.3662), abs=1e-4)
    assert wilson(20, 20) == pytest.approx((1, 0.8389, 1), abs=1e-4)


def test_the_corrected_t_widens_the_plain_one_by_the_overlap():
    half = 2.776445 * np.sqrt(2.5 * (1 / 5 + 0.25))
    assert corrected_t(np.arange(1.0, 6), 0.25) == pytest.approx((3, 3 - half, 3 + half), abs=1e-5)


@pytest.mark.parametrize("rows", [400, 20_000])
def test_the_bootstrap_has_the_standard_error_of_a_mean_also_when_rows_are_pooled(rows):
    losses = np.random.default_rng(0).exponential(size=(rows, 1))
    drawn = bootstrap(losses, np.arange(rows))
    assert drawn.std() == pytest.approx(losses.std() / rows**0.5, rel=0.08)


def test_the_lead_is_paired_row_by_row():
    found = confidence_intervals(*run_of(np.random.default_rng(0).normal(size=300)))
    assert found.leads["ridge"][:3] == pytest.approx(found.scores["model"])  # 2·RMSE − RMSE


def test_errors_that_come_in_runs_or_groups_widen_the_interval():
    errors = np.repeat(np.random.default_rng(0).normal(size=20), 20)
    independent = width(run_of(errors))
    assert width(run_of(errors, latest=True)) > 3 * independent
    assert width(run_of(errors, group=np.arange(400) // 20)) > 3 * independent


def test_repeats_give_the_interval_only_if_they_drew_new_test_rows():
    errors = np.random.default_rng(0).normal(size=50)
    repeats = {"repeats": [{"test": {"rmse": 10.0 + n}, "baselines": {}} for n in range(5)]}
    result, table = run_of(errors)
    redrawn = confidence_intervals(result | repeats, table)
    assert redrawn.scores["model"].value == 12 and not redrawn.scope
    test_file = table.assign(row=table["row"] % 50)
    for fixed in (run_of(errors, latest=True)[1], test_file):
        found = confidence_intervals(result | repeats, fixed)
        assert found.scores["model"].value == pytest.approx(result["test"]["rmse"])
        assert found.scope == "in the first repeat"


def test_three_test_rows_get_no_interval():
    assert confidence_intervals(*run_of(np.ones(3))) is None


def test_mse_over_variance_is_resampled_with_its_variance_on_the_rows_that_have_each_target():
    y, z = np.random.default_rng(0).lognormal(size=(2, 60)) * [[1], [1000]]
    blanked = np.where(np.arange(60) % 4, z, np.nan)
    shrunk = {"predicted_z": (z + np.nanmean(blanked)) / 2, "actual_y": y, "actual_z": blanked}
    _, table = run_of((y + y.mean()) / 2, **shrunk)
    result = {"metric": "relative_mse", "test": {"relative_mse": 0.25}}
    value, low, high = confidence_intervals(result, table).scores["model"]
    assert value == pytest.approx(0.25)
    assert 0.25 <= low < high < 0.4  # no resample can score below a quarter


def test_wilsons_interval_agrees_with_scipy():
    assert wilson(3, 17)[1:] == pytest.approx(stats.binomtest(3, 17).proportion_ci(method="wilson"))


def test_overlap_is_corrected_as_the_full_covariance_of_the_rows_implies():
    assert overlap_correction(blocks=5, length=7, horizon=1) == pytest.approx((1, 4))
    lags = np.abs(np.subtract.outer(range(24), range(24)))
    averaging = np.kron(np.eye(4), np.full(6, 1 / 6))
    blocks = averaging @ np.maximum(1 - lags / 12, 0) ** 2 @ averaging.T
    centring = np.eye(4) - 1 / 4
    weights = np.linalg.eigvalsh(centring @ blocks @ centring)  # of the sum of squares' terms
    expected = blocks.mean() / (weights.sum() / 12), weights.sum() ** 2 / (weights**2).sum()
    assert overlap_correction(blocks=4, length=6, horizon=12) == pytest.approx(expected)
