"""Intervals from made-up out-of-fold predictions, judged against the law that made the errors."""

import numpy as np
import pytest
from scipy import stats

from psodbn_cli.data.features import fit_features
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.data.splitter import Splitter
from psodbn_cli.methods.intervals import fit_intervals
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.domain import fit_domain

INPUTS = tuple(Column(name, "numeric") for name in "abcd")
X, NEW = np.random.default_rng(0).uniform(size=(2, 1500, 4))
NOISE = np.random.default_rng(1).normal(size=len(X))


def fitted(y, out_of_fold, x=X, groups=None, threads=1, **settings):
    y, rows = y.reshape(len(x), -1), np.arange(len(x))
    schema = Schema(INPUTS, tuple("yz"[: y.shape[1]]))
    splitter = Splitter(rows if groups is None else groups, rows, None, None)
    data = TrainingData(0, 0, schema, x, y, fit_features(x, [False] * 4), splitter, **settings)
    if not isinstance(out_of_fold, dict):
        out_of_fold = {"model": out_of_fold}
    outputs = {name: values.reshape(y.shape) for name, values in out_of_fold.items()}
    return fit_intervals(data, outputs, fit_domain(x, schema), threads)


def bounds(intervals, predicted, x=NEW, name="model"):
    return intervals[name].bounds(x, predicted.reshape(len(x), -1), 0.9).squeeze()


def share_inside(ends, law):
    return law.cdf(ends[1]) - law.cdf(ends[0])


def test_noisy_and_quiet_rows_are_both_covered():
    def spread(x):
        return 0.1 * 20 ** x[:, 1]

    ends = bounds(fitted(X[:, 0] + spread(X) * NOISE, X[:, 0]), NEW[:, 0])
    covered = share_inside(ends, stats.norm(NEW[:, 0], spread(NEW)))
    assert covered.mean() == pytest.approx(0.9, abs=0.025)
    assert covered[NEW[:, 1] > 0.75].mean() > 0.85
    assert covered[NEW[:, 1] < 0.25].mean() < 0.95


def test_even_noise_gives_nearly_one_width_but_far_rows_a_greater_one():
    intervals = fitted(NOISE, 0 * NOISE)
    widths = np.ptp(bounds(intervals, 0 * NOISE), axis=0)
    assert np.quantile(widths, [0.05, 0.95]) == pytest.approx(2 * 1.645, rel=0.12)
    assert np.ptp(bounds(intervals, 0 * NOISE, NEW + 1.5), axis=0).min() > widths.max()


def test_skewed_errors_are_missed_equally_on_both_sides():
    law = stats.expon(-1)
    low, high = bounds(fitted(law.ppf(stats.norm.cdf(NOISE)), 0 * NOISE), 0 * NOISE)
    assert [law.cdf(low).mean(), law.sf(high).mean()] == pytest.approx([0.05, 0.05], abs=0.025)


def test_bounds_stop_at_zero_and_at_a_cap_that_many_rows_share():
    y = np.minimum(np.abs(X[:, 0] + 0.2 * NOISE), 1)
    low, high = bounds(fitted(y, X[:, 0], transforms=("floored",)), NEW[:, 0])
    assert (low.min(), high.max()) == (0, 1)


def test_errors_on_a_log_scale_give_bounds_in_proportion():
    y, predicted = 1e6 ** X[:, 0] * np.exp(0.3 * NOISE), 1e6 ** NEW[:, 0]
    ends = bounds(fitted(y, 1e6 ** X[:, 0], transforms=("log",)), predicted)
    covered = share_inside(ends, stats.lognorm(0.3, scale=predicted))
    assert np.quantile(covered, [0.05, 0.95]) == pytest.approx(0.9, abs=0.05)


def test_new_groups_are_covered_although_known_groups_share_their_errors():
    groups = np.arange(len(X)) // 10
    intervals = fitted(NOISE[groups], 0 * NOISE, X[groups] + 0.001 * NEW, groups)
    assert share_inside(bounds(intervals, 0 * NOISE), stats.norm()).mean() > 0.86
    assert intervals["model"].highest_level < 0.99


def test_each_target_and_each_alternative_has_its_own_bounds():
    y = np.c_[NOISE, np.where(X[:, 0] < 0.5, np.nan, 100 * NOISE[::-1])]
    exact = np.zeros(y.shape)
    worse = np.outer((-1) ** np.arange(len(y)), [3, 300])
    intervals = fitted(y, {"model": exact, "worse": worse})
    for name, margin in {"model": 1.645, "worse": 3 + 1.282}.items():
        widths = np.median(np.ptp(bounds(intervals, worse, name=name), axis=0), axis=0)
        assert widths == pytest.approx(margin * np.array([2, 200]), rel=0.15)


def test_a_radius_holds_its_share_of_positions():
    offsets = np.random.default_rng(2).normal(size=(len(X), 2))
    intervals = fitted(X[:, :2] + offsets, X[:, :2], signals=True)["model"]
    radius = intervals.radius(NEW, NEW[:, :2], 0.9)
    assert stats.rayleigh.cdf(radius).mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("validated", [1, 2, 9])
def test_very_few_validation_rows_give_finite_bounds_that_are_called_extrapolated(validated):
    intervals = fitted(NOISE, np.where(np.arange(len(X)) < validated, 0, np.nan))
    assert np.isfinite(bounds(intervals, 0 * NOISE)).all()
    assert intervals["model"].highest_level < 0.9


def test_an_exact_model_has_no_width_and_an_unvalidated_one_no_intervals():
    assert (bounds(fitted(X[:, 0], X[:, 0]), NEW[:, 0]) == NEW[:, 0]).all()
    assert fitted(NOISE, np.nan * NOISE) == {}


def test_bounds_depend_neither_on_the_threads_nor_on_the_other_rows():
    one, four = (fitted(X[:, 1] * NOISE, X[:, 0], threads=threads) for threads in (1, 4))
    assert (bounds(one, NEW[:, 0])[:, :7] == bounds(four, NEW[:7, 0], NEW[:7])).all()
