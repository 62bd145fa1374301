import numpy as np
import pytest

from psodbn_cli.data.rfid.stays import number_stays


@pytest.mark.parametrize(
    ("seconds", "readers", "signals", "stays"),
    [
        ([0, 60, 120, 180], [0, 1, 0, 1], [-50, -70, -52, -69], [0, 0, 0, 0]),  # in turns
        ([0, 9000, 20_000], [0, 0, 0], [-50, -54, -49], [0, 0, 0]),  # seldom
        ([0, 1, 9000, 9001], [0, 0, 1, 1], [-50] * 4, [0, 0, 1, 1]),  # another door
        ([9000, 0, 20_000], [0, 0, 0], [-75, -50, -50], [1, 0, 2]),  # away and back
    ],
)
def test_a_stay_ends_where_the_signals_change(seconds, readers, signals, stays):
    found = number_stays(np.zeros(len(stays), int), *map(np.array, (seconds, readers, signals)))
    assert found.tolist() == stays


def test_an_hour_of_noisy_reads_has_as_many_stays_as_places():
    seconds, readers = np.repeat(np.arange(3600.0), 4), np.tile(np.arange(4), 3600)
    means = np.where(seconds < 1800, -50 - 5 * readers, -65 + 5 * readers)
    signals = np.random.default_rng(0).normal(means, 4)
    stays = number_stays(0 * readers, seconds, readers, signals)
    assert np.array_equal(stays, seconds >= 1800)


@pytest.mark.parametrize("reads", range(8, 25))
def test_a_move_is_found_whichever_reader_was_the_last_to_hear_the_tag(reads):
    # Antennas take turns, and two of the four are as far from one corner as from the other.
    later, turns = np.divmod(np.arange(2 * reads), reads)
    signals = np.array([[-43, -61, -64, -61], [-64, -61, -43, -61]], float)[later, (turns + 1) % 4]
    stays = number_stays(0 * turns, 28_800.0 * later + turns, (turns + 1) % 4, signals)
    assert np.array_equal(stays, later)
