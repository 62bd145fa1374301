import numpy as np
import pytest

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.colliding import Bodies, collide
from psodbn_cli.optimisers.table import make_optimiser

PAIR = np.array([[[1.0, 2.0], [3.0, -2.0]]])
LOW, HIGH = np.full(3, -9.0), np.full(3, 9.0)


def bodies(seeds, count=6, steps=20, pro=0.0, memory=0):
    rngs = [np.random.default_rng(seed) for seed in seeds]
    positions = np.stack([rng.uniform(-1, 1, (count, 3)) for rng in rngs])
    return Bodies(positions, LOW, HIGH, rngs, steps, pro, memory)


def bowl(positions):
    return np.square(positions - 0.5).sum(axis=-1)


def test_a_collision_worked_by_hand():
    costs = np.array([[1.0, 3.0]])
    velocities = collide(PAIR, costs, 0.5, np.ones(2)) - PAIR[0, 0]
    assert velocities[0] == pytest.approx(np.array([[-0.75, 1.5], [0.25, -0.5]]))
    positions = collide(PAIR, costs, 0.5, np.array([1, -0.5]))
    assert positions[0] == pytest.approx(np.array([[0.25, 1.25], [1.25, 2.25]]))


def test_a_cost_of_zero_is_immovable_and_a_failure_weighs_nothing():
    positions = collide(PAIR, np.array([[0, np.inf]]), 0.5, np.ones(2))
    assert positions[0] == pytest.approx(np.array([[1, 2], [2, 0]]))


def test_each_half_pairs_in_order_and_an_odd_body_out_hits_the_best():
    ranked = np.arange(5.0).reshape(1, 5, 1)
    assert collide(ranked, np.ones((1, 5)), 0.5, np.zeros(1)).ravel().tolist() == [0, 1, 0, 1, 0]


def test_remembered_bodies_replace_the_worst_and_are_scored_anew():
    population = bodies([0], count=4, memory=2)
    first = population.ask()[0]
    population.tell(np.array([[3.0, 1, 4, 2]]))
    second = population.ask()[0]
    assert np.array_equal(second[4:], first[[1, 3]])
    population.tell(np.array([[7.0, 5, 9, 8, 6, 0.5]]))
    assert np.array_equal(population.remembered[0], second[[5, 1]])


@pytest.mark.parametrize("pro", [0, 0.3, 1])
def test_a_share_pro_of_the_bodies_redraws_one_coordinate_within_the_bounds(pro):
    population = bodies([0], count=2000, pro=pro)
    population.positions[:] = 0  # so that collisions move nothing
    population.tell(np.ones((1, 2000)))
    moved = population.positions[0] != 0
    assert moved.sum(axis=1).max() == (pro > 0)
    assert moved.mean(axis=0) == pytest.approx(np.full(3, pro / 3), abs=0.03)
    assert np.ptp(population.positions) == pytest.approx(18 * (pro > 0), abs=0.2)


def test_a_run_in_a_batch_is_the_same_run_alone():
    batch, alone = (bodies(seeds, pro=0.3, memory=2) for seeds in ([1, 2, 3], [2]))
    for _ in range(20):
        batch.tell(bowl(batch.ask()))
        alone.tell(bowl(alone.ask()))
    assert np.array_equal(batch.ask()[1], alone.ask()[0])


def test_plain_cbo_is_ecbo_without_memory_and_redraws():
    def last(**settings):
        config = SwarmConfig(particles=6, iterations=5, **settings)
        optimiser = make_optimiser(config, LOW, HIGH, np.random.default_rng(0))
        for _ in range(5):
            optimiser.tell(bowl(optimiser.ask()))
        return optimiser.ask()

    assert np.array_equal(last(method="cbo"), last(method="ecbo", pro=0, memory=0))
    assert not np.array_equal(last(method="cbo"), last(method="ecbo", pro=0))
