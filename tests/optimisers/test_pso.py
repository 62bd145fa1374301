import numpy as np
import pytest
from pydantic import ValidationError

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.pso import ParticleSwarm


class Draws:
    """Stands in for the generator: hands out the given r1, r2, r1, … for every element."""

    def __init__(self, *values):
        self.values = iter(values)

    def random(self, shape, dtype):
        return np.full(shape, next(self.values))


def swarm_at(positions, velocities, **settings):
    """A swarm on the line from 0 to 10."""
    config = SwarmConfig(**{"particles": len(positions), "iterations": 5} | settings)
    swarm = ParticleSwarm(config, [0], [10], np.random.default_rng(0), np.c_[positions])
    swarm.velocities = np.c_[velocities].astype(float)
    return swarm


def step(swarm, fitness):
    swarm.tell(fitness)
    return swarm.ask().ravel().tolist()


def test_two_steps_of_three_particles_worked_by_hand():
    swarm = swarm_at([2, 5, 8], [1, -2, 0], inertia=0.5, c1=1, c2=2)
    swarm.rng = Draws(0.5, 0.25, 0.5, 0.25)

    # gbest = 5 and pbest = x, so v = 0.5·v + 2·0.25·(5 − x) = 2, −1, −1.5
    assert step(swarm, [3, 1, 2]) == [4, 4, 6.5]

    # Only the third improves: pbest = 2, 5, 6.5 and gbest = 6.5.
    # v = 0.5·v + 1·0.5·(pbest − x) + 2·0.25·(6.5 − x) = 1 − 1 + 1.25, −0.5 + 0.5 + 1.25, −0.75
    assert step(swarm, [4, 4, 0]) == [5.25, 5.25, 5.75]
    assert (swarm.best_position, swarm.best_fitness) == ([6.5], 0)


@pytest.mark.parametrize(
    ("walls", "first", "second"),
    [("bounce", [8, 3, 6], [5, 7, 7]), ("clip", [10, 0, 6], [10, 0, 7])],
)
def test_a_particle_bounces_off_a_wall_or_sticks_to_it(walls, first, second):
    swarm = swarm_at([9, 1, 5], [3, -4, 1], inertia=1, c1=0, c2=0, walls=walls)
    assert [step(swarm, [0, 0, 0]), step(swarm, [0, 0, 0])] == [first, second]


@pytest.mark.parametrize(
    ("inertia", "expected"), [([0.9, 0.3], [0.9, 0.7, 0.5, 0.3, 0.3]), (0.7, [0.7] * 5)]
)
def test_inertia_falls_from_the_first_move_to_the_last_or_stays_fixed(inertia, expected):
    swarm = swarm_at([0], [1], inertia=inertia, c1=0, c2=0)
    path = [0] + [step(swarm, [0])[0] for _ in range(5)]
    assert np.diff(path) == pytest.approx(np.cumprod(expected))


def test_velocity_is_held_to_its_limit():
    swarm = swarm_at([5, 5], [4, -4], inertia=1, c1=0, c2=0, max_velocity=0.1)
    assert step(swarm, [0, 0]) == [6, 4]


def test_a_particle_is_not_drawn_back_to_where_it_failed():
    swarm = swarm_at([2, 5], [1, 0], inertia=1, c1=2, c2=0)
    assert [step(swarm, [np.nan, 0])[0] for _ in range(3)] == [3, 4, 5]


def test_velocities_start_within_three_on_a_range_of_95():
    config = SwarmConfig(particles=1000, iterations=2, initial_velocity=3 / 95)
    velocities = ParticleSwarm(config, [5], [100], np.random.default_rng(0)).velocities
    assert -3 <= velocities.min() < -2.9 < 2.9 < velocities.max() <= 3


@pytest.mark.parametrize("inertia", [-1, [0.9], [0.9, 0.4, 0.1], "falling", float("nan")])
def test_a_wrong_inertia_gets_one_message_that_gives_both_forms(inertia):
    with pytest.raises(ValidationError, match=r"\[start, end\]") as caught:
        SwarmConfig(inertia=inertia)
    assert caught.value.error_count() == 1
