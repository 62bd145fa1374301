import numpy as np
import pytest

from psodbn_cli.model.conformal import fit_conformal


def test_the_kth_least_of_n_scores_bounds_k_in_n_plus_one_new_ones():
    conformal = fit_conformal(np.arange(19.0, 0, -1))
    assert conformal.quantile(0.9) == pytest.approx(18)
    assert conformal.quantile(0.5) == pytest.approx(10)
    assert conformal.highest_level == pytest.approx(0.95)


@pytest.mark.parametrize(("rows", "level"), [(6, 0.9), (25, 0.9), (25, 0.99), (3000, 0.8)])
def test_small_and_large_samples_cover_their_level_on_average(rows, level):
    samples = np.random.default_rng(0).exponential(size=(400, rows))
    covered = [1 - np.exp(-fit_conformal(scores).quantile(level)) for scores in samples]
    assert 1 - np.mean(covered) == pytest.approx(1 - level, rel=0.3)


def test_rows_of_a_group_count_as_one_if_their_scores_are_alike():
    rng, groups = np.random.default_rng(0), np.arange(19).repeat(40)
    alike = fit_conformal(groups + rng.uniform(0, 0.1, len(groups)), groups)
    unrelated = fit_conformal(rng.uniform(size=len(groups)), groups)
    assert alike.highest_level == pytest.approx(19 / 20, abs=0.001)
    assert unrelated.highest_level > 0.995
