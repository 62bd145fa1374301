import numpy as np
import pytest
from scipy.stats import norm

from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.data.rfid.radio_map import RadioMap
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.errors import InputError


def warehouse(**settings):
    return Warehouse(WarehouseConfig(**settings))


def arrays(table):
    return table.filter(like="reader").to_numpy(), table.filter(regex="^[xyz]$").to_numpy()


def test_signals_follow_the_path_loss_law_with_the_noise_of_averaged_reads():
    room = warehouse(sigma=3, reads=9)
    assert room.readers.tolist() == [[0, 0, 0], [10, 0, 4], [10, 10, 0], [0, 10, 4]]
    assert room.expected(np.array([[6.0, 8, 0]]))[0, 0] == pytest.approx(-40 - 22)
    references, tags = room.survey(0)
    signals, positions = arrays(references)
    assert (len(references), len(np.unique(positions, axis=0))) == (1200, 400)
    assert (signals - room.expected(positions)).std() == pytest.approx(1, abs=0.03)
    assert tags["x"].nunique() > 490


def test_a_signal_below_the_sensitivity_is_not_heard():
    signals, _ = arrays(warehouse(sensitivity=-60).survey(0)[0])
    assert np.isnan(signals).any() and np.nanmin(signals) >= -60


@pytest.mark.parametrize("readers", [3, [[0, 0, 2], [9, 0, 2], [9, 9, 2], [0, 9, 2]], []])
def test_readers_in_one_plane_through_the_room_are_refused(readers):
    with pytest.raises(InputError, match="one plane"):
        warehouse(readers=readers)


def test_a_grid_over_the_limit_is_refused_before_it_is_made():
    with pytest.raises(InputError, match="over the limit"):
        warehouse(spacing=0.001).survey(0)


@pytest.mark.parametrize("settings", [{}, {"sigma": 0.3}, {"sensitivity": -56}])
def test_the_posterior_mean_agrees_with_a_fine_sum_over_the_room(settings):
    room = warehouse(room=(8, 6), test_tags=6, **settings)
    signals, _ = arrays(room.survey(1)[1])
    cells = (np.indices((400, 300)).reshape(2, -1).T + 0.5) * 0.02
    expected = room.expected(cells)
    for signal, estimate in zip(signals, room.posterior_mean(signals), strict=True):
        silent = norm.cdf(room.config.sensitivity, expected, room.noise)
        density = np.where(np.isnan(signal), silent, norm.pdf(signal, expected, room.noise)).prod(1)
        assert estimate == pytest.approx(density @ cells / density.sum(), abs=0.005)


def test_without_noise_the_posterior_finds_each_tag():
    room = warehouse(room=(8, 6), sigma=0, test_tags=10)
    signals, positions = arrays(room.survey(0)[1])
    assert room.posterior_mean(signals) == pytest.approx(positions, abs=0.02)


def test_a_radio_map_recovers_a_field_that_is_more_than_path_loss():
    room, rng = warehouse(room=(10, 10)), np.random.default_rng(0)

    def field(places):
        return room.expected(places) + 80 + 2 * np.sin(places[:, :1] / 2)

    _, positions = arrays(room.survey(0)[0])
    radio_map = RadioMap(positions / 3, rng.normal(field(positions), 0.5), rng)
    places, drawn = radio_map.draw(4000, rng)
    assert places.min() * 3 == pytest.approx(0, abs=0.02) and len(np.unique(places)) == 8000
    assert np.abs(radio_map(places) - field(places * 3)).mean() < 0.2
    assert (drawn - radio_map(places)).std() == pytest.approx(0.5, abs=0.06)


def test_readers_that_all_hang_from_the_ceiling_tell_heights_apart():
    config = WarehouseConfig(readers=[[2, 2, 4], [8, 2, 4], [8, 8, 4], [2, 8, 4]], sigma=0.01)
    room, tags = Warehouse(config), np.array([[4, 5, 0.5], [4, 5, 2.5]])
    assert room.posterior_mean(room.expected(tags)) == pytest.approx(tags, abs=0.05)
