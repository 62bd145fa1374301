import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.mopso import ARCHIVE_SIZE
from psodbn_cli.optimisers.pareto import crowding_distance, pareto_front
from psodbn_cli.optimisers.table import make_optimiser


def test_the_front_drops_dominated_repeated_and_failed_rows():
    costs = [[3, 1], [1, 5], [2, 2], [2, 3], [2, 2], [np.nan, 0], [0, np.inf], [4, 1]]
    assert pareto_front(costs).tolist() == [1, 2, 0]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=12))
def test_the_front_matches_its_definition(rows):
    beaten = {a for a in rows for b in rows if a != b and all(np.less_equal(b, a))}
    assert [rows[index] for index in pareto_front(rows)] == sorted(set(rows) - beaten)


def test_crowding_distance_worked_by_hand():
    costs = np.array([[0, 8], [1, 4], [3, 2], [4, 0]])
    assert crowding_distance(costs).tolist() == [np.inf, 3 / 4 + 6 / 8, 3 / 4 + 4 / 8, np.inf]


def test_the_swarm_spreads_along_a_known_front():
    """The squared distances to (0, 0) and (1, 0) trade off along the line between the two."""
    config = SwarmConfig(particles=20, iterations=60)
    swarm = make_optimiser(config, [-3, -3], [3, 3], np.random.default_rng(0), objectives=2)
    for _ in range(60):
        x, y = swarm.ask().T
        swarm.tell(np.c_[x**2 + y**2, (x - 1) ** 2 + y**2])
    x, y = swarm.archive.T
    assert len(x) == ARCHIVE_SIZE
    assert np.abs(y).mean() < 0.05
    assert np.diff(np.sort([0, *x, 1])).max() < 0.05
