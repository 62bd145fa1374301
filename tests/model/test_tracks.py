import numpy as np
import pytest

from psodbn_cli.model.tracks import smoothed


def noisy(path, seed=0):
    return np.random.default_rng(seed).normal(path, 0.5)


def test_a_relocation_is_not_smoothed_over():
    path = np.repeat([[0.0, 4_864_900], [20, 4_864_900]], 30, axis=0)
    result = smoothed(np.zeros(60), np.arange(60.0), noisy(path))
    assert np.abs(result - path).max() < 0.5


def test_each_tag_is_smoothed_by_itself_in_the_order_of_time():
    first, second = noisy(np.linspace([0, 0], [5, 5], 40)), noisy(np.zeros((40, 2)), 1)
    alone = smoothed(np.zeros(40), np.arange(40.0), first)
    order = np.random.default_rng(0).permutation(80)
    tags, times = np.repeat(["a", "b"], 40)[order], np.tile(np.arange(40.0), 2)[order]
    together = smoothed(tags, times, np.vstack([first, second])[order])
    assert together[order.argsort()][:40] == pytest.approx(alone) and (alone != first).all()


@pytest.mark.parametrize(
    "track", [[], [[1, 2]], [[1, 2], [5, 5]], [[1, 2]] * 4, [[0, 0], [np.nan] * 2, [2, 2], [3, 3]]]
)
def test_tracks_that_show_no_noise_stay_as_they_are(track):
    track = np.array(track, float).reshape(-1, 2)
    result = smoothed(np.zeros(len(track)), np.arange(len(track)), track)
    np.testing.assert_allclose(result, track)
