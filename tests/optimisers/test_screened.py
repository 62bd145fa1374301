import numpy as np
import pytest
from scipy.stats import norm, rankdata
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.rfid import WeightSwarmConfig
from psodbn_cli.optimisers.surrogate import RankSurrogate, normal_scores
from psodbn_cli.optimisers.table import make_optimiser


def swarm(seed, moves, dim=8, max_velocity=None, **options):
    config = SwarmConfig(particles=10, iterations=4, moves=moves, max_velocity=max_velocity)
    rng = np.random.default_rng(seed)
    return make_optimiser(config, np.zeros(dim), np.ones(dim), rng, **options)


def search(optimiser, costs):
    asked = []
    for _ in range(4):
        asked.append(optimiser.ask())
        optimiser.tell(costs(asked[-1]))
    return np.stack(asked)


def valley(positions):
    return np.square(positions[:, :3] - 0.3).sum(1)


def test_normal_scores_are_quantiles_of_mean_ranks():
    values = np.array([3.0, np.inf, 1, 3, np.inf, -2])
    np.testing.assert_allclose(normal_scores(values), norm.ppf((rankdata(values) - 0.5) / 6))


def test_the_bound_is_a_gaussian_process_mean_less_a_multiple_of_its_sd():
    rng = np.random.default_rng(0)
    points, queries = rng.random((20, 3)), rng.random((7, 3))
    surrogate = RankSurrogate(points, valley(points), rng)
    kernel = Matern(surrogate.weights[0] ** -0.5, "fixed", nu=1.5)
    noise = surrogate.whitening[0, 0, 0] ** -2 - 1
    exact = GaussianProcessRegressor(kernel, alpha=noise).fit(points, normal_scores(valley(points)))
    mean, sd = exact.predict(queries, return_std=True)
    multiples = (mean - surrogate.lower_bound(queries, 0)) / sd
    assert multiples[0] > 0
    np.testing.assert_allclose(multiples, multiples[0])


def test_screened_moves_find_a_lower_point_than_single_ones():
    def typical(moves):
        return np.median([valley(search(swarm(s, moves), valley)[-1]).mean() for s in range(5)])

    assert typical(128) < typical(1) / 2


def test_of_moves_that_promise_the_same_the_cheaper_is_taken():
    def place(slope):
        def costs(positions):
            return np.column_stack([valley(positions), slope * positions[:, -1]])

        return np.mean([search(swarm(seed, 64), costs)[-1, :, -1] for seed in range(3)])

    assert place(20) < place(-20) - 0.2


def test_no_move_exceeds_the_velocity_limit():
    steps = np.abs(np.diff(search(swarm(0, 32, max_velocity=0.05), valley), axis=0))
    assert 0.04 < steps.max() <= 0.05 + 1e-12


def test_failures_and_discrete_dimensions_keep_positions_in_the_box():
    def costs(positions):
        return np.where(positions[:, 0] > 0.5, np.nan, valley(positions))

    asked = search(swarm(0, 32, dim=3, levels=np.array([0, 2, 1])), costs)
    assert ((asked >= 0) & (asked <= 1)).all()
    assert (asked[-1, :, 0] <= 0.5).mean() > 0.7


def test_moves_over_the_weights_of_a_net_are_not_screened():
    with pytest.raises(ValueError, match="leave it out"):
        WeightSwarmConfig(moves=8)
