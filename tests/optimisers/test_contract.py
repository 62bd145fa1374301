"""What holds for every optimiser."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psodbn_cli.config.optimiser import OPTIMISERS, SwarmConfig
from psodbn_cli.optimisers.table import make_optimiser

METHODS = [*OPTIMISERS, "screened"]
LOW, HIGH = np.array([-5.0, 0.0, 100.0]), np.array([5.0, 1.0, 300.0])


def chosen(method):
    return {"moves": 16} if method == "screened" else {"method": method}


def make(method, seed=0, particles=10, **options):
    config = SwarmConfig(particles=particles, iterations=20, **chosen(method))
    return make_optimiser(config, LOW, HIGH, np.random.default_rng(seed), **options)


def bowl(positions):
    return np.square((positions - LOW) / (HIGH - LOW) - 0.3).sum(axis=1)


def search(optimiser, iterations=20):
    asked = []
    for _ in range(iterations):
        asked.append(optimiser.ask())
        optimiser.tell(bowl(asked[-1]))
    return np.vstack(asked)


@pytest.mark.parametrize("method", METHODS)
def test_the_best_is_the_best_position_told_and_the_seed_decides_all(method):
    optimiser = make(method)
    asked = search(optimiser)
    assert asked.shape == (200, 3)
    assert optimiser.best_fitness == bowl(asked).min() < 0.03
    assert np.array_equal(optimiser.best_position, asked[bowl(asked).argmin()])
    assert np.array_equal(search(make(method)), asked)
    assert not np.array_equal(search(make(method, seed=1)), asked)


@pytest.mark.parametrize(
    "method", [method for method in METHODS if method not in ("random", "grid")]
)
def test_a_search_that_learns_beats_random_search(method):
    def median_best(method):
        seeds = range(1 if method in ("tpe", "screened") else 9)  # their steps are far slower
        return np.median([bowl(search(make(method, seed))).min() for seed in seeds])

    assert median_best(method) < median_best("random") / 5


@pytest.mark.parametrize("method", METHODS)
def test_asking_again_or_editing_the_answer_changes_nothing(method):
    optimiser = make(method)
    search(optimiser, 1)
    optimiser.ask().fill(np.nan)
    assert np.array_equal(search(optimiser, 2), search(make(method), 3)[10:])


@pytest.mark.parametrize("method", METHODS)
def test_failures_never_become_best_and_the_search_moves_on(method):
    optimiser = make(method, particles=3)
    failed = optimiser.ask()
    optimiser.tell([np.nan, -np.inf, np.inf])
    assert optimiser.best_fitness == np.inf
    positions = optimiser.ask()
    assert not np.array_equal(positions, failed)
    optimiser.tell([np.nan, 7.0, -np.inf])
    assert optimiser.best_fitness == 7
    assert np.array_equal(optimiser.best_position, positions[1])


@pytest.mark.parametrize("method", [method for method in METHODS if method != "grid"])
def test_start_replaces_the_first_members_and_stays_in_bounds(method):
    first = make(method, start=np.array([[0.1, 0.2, 123.4], [9, 0.5, 0]])).ask()
    assert first[:2].tolist() == [[0.1, 0.2, 123.4], [5, 0.5, 100]]
    assert np.array_equal(first[2:], make(method).ask()[2:])


def test_diversity_is_measured_in_the_unit_box():
    assert make("random", particles=2, start=np.array([LOW, HIGH])).diversity == np.sqrt(0.75)
    assert make("random", particles=2, start=np.array([LOW, LOW])).diversity == 0


def test_fitness_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="20 fitness values for 10"):
        make("pso").tell(np.zeros(20))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    box=st.lists(st.tuples(st.floats(-1e9, 1e9), st.just(0) | st.floats(0, 1e9)), max_size=4),
    swarm=st.fixed_dictionaries(
        {
            "particles": st.integers(1, 5),
            "iterations": st.integers(1, 6),
            "inertia": st.floats(0, 1e12),
            "c1": st.floats(0, 1e12),
            "c2": st.floats(0, 1e12),
            "walls": st.sampled_from(["bounce", "clip"]),
            "mutation_scale": st.floats(0.01, 1),
        }
    ),
    objectives=st.sampled_from([1, 2]),
    failing=st.sampled_from([0, 0.5, 1]),
)
def test_positions_stay_finite_and_in_bounds_and_a_copy_continues_identically(
    method, box, swarm, objectives, failing
):
    low, span = np.array(box).reshape(-1, 2).T
    config = SwarmConfig(**chosen(method), **swarm)
    rng = np.random.default_rng(0)
    optimiser = make_optimiser(
        config, low, low + span, np.random.default_rng(1), objectives=objectives
    )
    for _ in range(8):
        clone = copy.deepcopy(optimiser)
        positions = optimiser.ask()
        assert np.array_equal(clone.ask(), positions)
        assert positions.shape == (config.particles, len(box))
        assert ((low <= positions) & (positions <= low + span)).all()
        fitness = rng.normal(size=(config.particles, objectives))
        optimiser.tell(np.where(rng.random(fitness.shape) < failing, np.nan, fitness))
        assert np.isfinite(optimiser.diversity)
        assert not np.isnan(optimiser.best_fitness)
