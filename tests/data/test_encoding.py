import numpy as np
import pytest

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import fit_features
from psodbn_cli.data.targets import fit_target_scale

ENCODINGS = ["standard", "minmax", "quantile", "piecewise"]
X = np.random.default_rng(0).lognormal(0, 0.5, size=(80, 2))


def encoder(x, encoding, bins=4, categorical=None):
    return fit_encoder(x, fit_features(x, categorical or [False] * x.shape[1]), encoding, bins)


def test_ramps_rise_across_their_own_quantile_bin():
    own = encoder(np.arange(9.0)[:, None], "piecewise")
    ramps = (own(np.array([[-3.0], [3.0], [7.5]])) + own.centre)[:, 1:]
    np.testing.assert_allclose(ramps, [[0, 0, 0, 0], [1, 0.5, 0, 0], [1, 1, 1, 0.75]], atol=1e-4)


def test_the_compact_form_holds_the_sum_of_each_features_ramps():
    x = np.c_[X[:, 0], np.arange(80) % 2, np.maximum(X[:, 1], 1.2)]  # the last has ties
    own = encoder(x[:60], "piecewise", 8)
    units, compact = own(x), own.compact(x)
    np.testing.assert_array_equal(compact[:, :3], units[:, :3])
    sums = (units + own.centre)[:, 3:].reshape(80, 2, 8).sum(2)
    np.testing.assert_allclose(compact[:, 3:], sums, atol=1e-5)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_units_are_centred_and_do_not_depend_on_scale_or_offset(encoding):
    units, shifted = encoder(X, encoding)(X), X * [1e6, 50] + [0, 4_864_900]
    np.testing.assert_allclose(units.mean(0), 0, atol=1e-6)
    np.testing.assert_allclose(encoder(shifted, encoding)(shifted), units, atol=1e-4)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_bernoulli_units_lie_between_0_and_1(encoding):
    x = np.c_[X, np.arange(80) % 3]
    own = encoder(x, encoding, categorical=[False, False, True])
    bounded = (own(x) + own.centre)[:, own.gaussian :]
    assert bounded.min() == pytest.approx(0, abs=1e-6)
    assert bounded.max() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_trend_goes_on_beyond_the_training_range(encoding):
    far = X.max(0) * np.array([[2], [3], [4]])
    steps = np.diff(encoder(X, encoding)(far)[:, :2], axis=0)
    assert steps.min() > 0.5
    np.testing.assert_allclose(steps[0], steps[1], rtol=1e-5)


@pytest.mark.parametrize("wild", [1e12, -9999.0])
def test_one_wild_value_hardly_moves_the_other_rows(wild):
    spoilt = X.copy()
    spoilt[0, 0] = wild
    clean, units = encoder(X, "standard")(X), encoder(spoilt, "standard")(spoilt)
    assert np.abs(units[1:, :2] - clean[1:]).max() < 0.4
    assert np.abs(units[0, 0]) < 1
    assert units[0, 2] > 0.9  # flagged as blank


def test_a_wild_value_met_only_later_counts_as_blank():
    units = encoder(X, "piecewise")(np.array([[-9999, 1], [np.nan, 1]]))
    np.testing.assert_array_equal(units[0], units[1])


@pytest.mark.parametrize("spread", [1, 2, 3])
def test_a_long_tail_is_kept_if_the_target_follows_it(spread):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, spread, size=(2000, 1))
        features = fit_features(x, [False], 10 * x + rng.normal(size=x.shape))
        np.testing.assert_array_equal(features.numbers(x), x)


def test_a_long_tail_that_the_target_ignores_is_cut_off():
    x = np.r_[np.linspace(0, 1, 500), 4, 12][:, None]
    assert fit_features(x, [False], np.where(x > 1, 0.5, x)).numbers(x).max() == 1


def test_a_few_levels_are_never_wild():
    x = np.tile([0.0, 1, 2, 1000], 20)[:, None]
    assert not fit_features(x, [False]).wild(x).any()


def test_blanks_get_the_median_and_a_flag_and_unseen_categories_no_code():
    x = np.array([[1, 0], [2, 1], [9, 1], [np.nan, 0]])
    own = encoder(x, "standard", categorical=[False, True])
    blank, median = own(np.array([[np.nan, -1], [2, 1]])) + own.centre
    assert blank[0] == median[0]
    np.testing.assert_allclose([blank[1:], median[1:]], [[1, 0, 0], [0, 0, 1]], atol=1e-6)


def test_a_feature_that_is_constant_in_a_fold_stays_silent():
    x = np.c_[X[:, 0], np.r_[np.zeros(70), np.arange(1, 11)]]
    own = fit_encoder(x[:70], fit_features(x, [False, False]), "piecewise", 4)
    assert not own(x[70:])[:, np.equal(own.sources, 1)].any()


def test_targets_return_with_all_their_digits():
    y = 4_864_900 + 50 * X
    scale = fit_target_scale(y)
    np.testing.assert_allclose(scale.decode(scale.encode(y).astype(float)), y, rtol=0, atol=1e-4)
