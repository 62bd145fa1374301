"""Intervals against textbook values."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from psodbn_cli.report.intervals import bootstrap, corrected_t, intervals, wilson
from psodbn_cli.report.record import Record


def record_of(errors, method="random", repeats=(), **columns):
    """The model is off by `errors`, and the baseline by twice as much."""
    table = pd.DataFrame({"split": "test", "actual_y": 0.0, "predicted_y": errors} | columns)
    table = pd.concat([table.assign(ridge_y=2 * errors), table.assign(split="train")])
    result = {"metric": "rmse", "test": {}, "baselines": {"ridge": {}}, "repeats": list(repeats)}
    manifest = SimpleNamespace(data=SimpleNamespace(columns=[]))
    config = {"dataset": {}, "repeats": len(repeats), "split": {"method": method}}
    return Record(None, None, manifest, config, result, {"predictions.csv": table})


def width(record):
    estimate = intervals(record).scores["model"]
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
    found = intervals(record_of(np.random.default_rng(0).normal(size=300)))
    assert found.leads["ridge"] == pytest.approx(found.scores["model"])  # 2·RMSE − RMSE


def test_errors_that_come_in_runs_or_groups_widen_the_interval():
    errors = np.repeat(np.random.default_rng(0).normal(size=20), 20)
    independent = width(record_of(errors))
    assert width(record_of(errors, "chronological")) > 3 * independent
    assert width(record_of(errors, group=np.arange(400) // 20)) > 3 * independent


def test_repeats_give_the_interval_only_if_they_drew_new_test_rows():
    errors = np.random.default_rng(0).normal(size=50)
    repeats = [{"test": {"rmse": 10.0 + n}, "baselines": {}} for n in range(5)]
    redrawn = intervals(record_of(errors, repeats=repeats))
    assert redrawn.scores["model"].value == 12 and not redrawn.scope
    fixed = intervals(record_of(errors, "chronological", repeats))
    assert fixed.scores["model"].value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert fixed.scope == "in the first repeat"


def test_three_test_rows_get_no_interval():
    assert intervals(record_of(np.ones(3))) is None


def test_mse_over_variance_is_resampled_with_its_variance():
    y, z = np.random.default_rng(0).lognormal(size=(2, 60)) * [[1], [1000]]
    shrunk = {"predicted_z": (z + z.mean()) / 2, "actual_y": y, "actual_z": z}
    record = record_of((y + y.mean()) / 2, **shrunk)
    record.result.update(metric="relative_mse", baselines={})
    value, low, high = intervals(record).scores["model"]
    assert value == pytest.approx(0.25)
    assert 0.25 <= low < high < 0.4  # no resample can score below a quarter
