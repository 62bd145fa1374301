from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, logit

from psodbn_cli.methods.calibration import calibration_power, choose_threshold
from psodbn_cli.model.calibrated import tempered

RNG = np.random.default_rng(0)
TRUE = expit(RNG.normal(-2, 2, 20_000))
POSITIVE = RNG.random(len(TRUE)) < TRUE


@pytest.mark.parametrize("distortion", [0.5, 1, 2])
def test_the_power_undoes_a_distortion_and_leaves_sound_probabilities_alone(distortion):
    data = SimpleNamespace(classes=2, y=POSITIVE[:, None].astype(float))
    power = calibration_power(data, tempered(np.c_[1 - TRUE, TRUE], distortion))
    assert power == (1 if distortion == 1 else pytest.approx(1 / distortion, rel=0.1))


def test_a_cost_ratio_gives_the_bayes_threshold_even_of_biased_probabilities():
    threshold = choose_threshold(expit(logit(TRUE) + 1), POSITIVE, cost_ratio=4)
    assert expit(logit(threshold) - 1) == pytest.approx(1 / 5, abs=0.01)


def test_the_threshold_for_f1_has_the_best_expected_f1():
    def f1(threshold):
        called = threshold <= TRUE
        return 2 * TRUE[called].sum() / (called.sum() + TRUE.sum())

    best = max(map(f1, np.linspace(0.01, 0.99, 99)))
    assert f1(choose_threshold(TRUE, POSITIVE)) == pytest.approx(best, abs=0.001)
    assert f1(0.5) < best - 0.02
