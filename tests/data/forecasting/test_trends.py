import numpy as np
import pytest

from psodbn_cli.data.features import fit_features
from psodbn_cli.data.forecasting.trends import limited_to

NOISE = np.random.default_rng(0).normal(size=(300, 3))
X = np.column_stack([NOISE[:, 0], NOISE[:, 1].cumsum(), NOISE[:, 0]])  # two levels and a change


def numbers(y, rows):
    features = limited_to(fit_features(X, [False] * 3), X[:200], y[:200, None], levels=[0, 1])
    return features.numbers(np.array(rows, float)).T


def test_a_level_is_compressed_from_the_end_of_its_training_range_and_a_change_is_not():
    top = X[:200, 0].max()
    level, _, change = numbers(NOISE[:, 2], [[top] * 3, [top + 3] * 3, [1e9] * 3])
    assert top == level[0] < level[1] < level[2] < top + 2
    assert change[1] == top + 3


@pytest.mark.parametrize("effect", [0, 1])
def test_a_drifting_level_is_used_only_if_it_helps_to_predict_later_rows(effect):
    _, level, _ = numbers(effect * X[:, 1] + NOISE[:, 2], X[:200])
    np.testing.assert_array_equal(level, X[:200, 1] if effect else level[0])


def test_later_rows_set_no_limit():
    changed = np.r_[X[:200], 1000 * X[200:]]
    one, other = (
        limited_to(fit_features(x, [False] * 3), x[:200], NOISE[:200, 2:], [0, 1])
        for x in (X, changed)
    )
    np.testing.assert_array_equal(one.numbers(changed), other.numbers(changed))
