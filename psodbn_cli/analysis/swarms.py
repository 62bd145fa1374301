"""Particle swarms over a region of inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from psodbn_cli.analysis.region import Region
from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.mopso import ParetoSwarm
from psodbn_cli.optimisers.pso import ParticleSwarm

# From rows of inputs to their (rows, objectives) costs and their (rows, constraints) violations
Judge = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# One swarm for each weight of a violation. A light one lets particles slide along a constraint.
PENALTIES = (1, 3, 10, 100)
PARTICLES, ITERATIONS = 80, 70  # of each swarm
CANDIDATES = 8  # of which each particle starts at the best
MUTATION = 0.1  # the share of the particles that redraw one input, which frees labels
SPECIES, SETTLING = 20, 0.8  # in a swarm at first; the share of the iterations until one is left
SEPARATION = 0.2  # of its range: by so much some input differs between two species
JUMPS = 0.5  # the share that leave a best position along the data, which few random moves do
SHORTEST_JUMP = 0.01  # of the difference between two examples
NEARNESS = 0.005  # the cost of a unit of distance from the data: it settles inputs that do nothing


@dataclass(frozen=True, eq=False)
class Trials:
    positions: np.ndarray
    costs: np.ndarray  # (trials, objectives), in units of their spread
    inputs_off: np.ndarray  # (trials,): how far the inputs are from meeting the requirements
    outcomes_off: np.ndarray  # (trials, constraints on predictions)

    @property
    def violations(self) -> np.ndarray:
        return self.inputs_off + self.outcomes_off.sum(1)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def starting_positions(
    region: Region, examples: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return positions at examples of the inputs, between two of them, and anywhere in the box."""
    anywhere = region.drawn(count, rng)
    picks = (np.resize(rng.permutation(len(examples)), count) for _ in range(2))
    one, other = (region.positions(examples[rows], rng) for rows in picks)
    between = one + rng.uniform(0, 0.5, (count, 1)) * (other - one)
    kept = min(len(examples), count // 2)
    return rng.permutation(
        np.vstack([one[:kept], between[kept : -count // 4], anywhere[-count // 4 :]])
    )


def search(
    region: Region, judge: Judge, examples: np.ndarray, iterations: int, seed: int
) -> Iterator[Trials]:
    """Yield the starting candidates, and then each generation of all swarms."""
    rng, population = np.random.default_rng(seed), len(PENALTIES) * PARTICLES

    def tried(positions: np.ndarray) -> Trials:
        x = region.rows(positions := region.repaired(positions))
        (costs, outcomes_off), off = judge(x), region.violations(x)
        if region.supported:
            distances = region.supported.support.distances(x)
            off += np.maximum(distances - region.supported.max_distance, 0)
            costs += NEARNESS * distances[:, None] * (costs.shape[1] == 1)
        return Trials(positions, costs, off, outcomes_off)

    def fitness(trials: Trials) -> np.ndarray:
        """Return the penalised costs, (swarms, trials of a swarm, objectives)."""
        penalties = np.repeat(PENALTIES, len(trials.costs) // len(PENALTIES)) * trials.violations
        return np.array(np.split(trials.costs + penalties[:, None], len(PENALTIES)))

    yield (trials := tried(starting_positions(region, examples, population * CANDIDATES, rng)))
    if not len(region.free):
        return
    objectives = trials.costs.shape[1]
    weights = rng.dirichlet(np.ones(objectives), (population, 1))
    scores = (fitness(trials).reshape(population, CANDIDATES, -1) * weights).sum(2)
    chosen = np.nan_to_num(scores, nan=np.inf).argmin(1) + CANDIDATES * np.arange(population)
    config = SwarmConfig(
        particles=PARTICLES, iterations=iterations, inertia=(0.7, 0.4), walls="clip"
    )
    kind: type[_FrontSwarm | _SpeciesSwarm] = _FrontSwarm if objectives > 1 else _SpeciesSwarm
    low, high = region.box
    swarms = [
        kind(config, low, high, rng, start)
        for start in np.split(trials.positions[chosen], len(PENALTIES))
    ]
    along = region.positions(examples, rng)
    for iteration in range(iterations):
        positions = np.vstack([swarm.ask() for swarm in swarms])
        if iteration:
            bests = [swarm.leaders() for swarm in swarms]
            one, other = along[rng.integers(len(along), size=(2, population))]
            jumped = np.vstack(bests) + (one - other) * SHORTEST_JUMP ** rng.random((population, 1))
            positions = np.where(rng.random((population, 1)) < JUMPS, jumped, positions)
        mutants = np.flatnonzero(rng.random(population) < MUTATION * bool(iteration))
        redrawn = rng.integers(len(low), size=len(mutants))
        positions[mutants, redrawn] = rng.uniform(low[redrawn], high[redrawn])
        yield (trials := tried(positions))
        places = np.split(trials.positions.copy(), len(swarms))
        for swarm, repaired, costs in zip(swarms, places, fitness(trials), strict=True):
            swarm.positions = repaired
            swarm.tell(costs)


class _SpeciesSwarm(ParticleSwarm):
    """Follows the best places of several separate species (Li 2004), which dwindle to one.

    The supported inputs are many small regions, and a plain swarm settles in the first good one.
    """

    def leaders(self) -> np.ndarray:
        """Return the best position of each particle's species."""
        progress = min(1, self.generation / (SETTLING * self.iterations))
        waiting = self.personal_costs[:, 0].argsort(kind="stable")
        seeds: list[int] = []
        places = self.personal_best / np.maximum(self.span, np.finfo(float).tiny)
        while len(waiting) and len(seeds) < round(SPECIES ** (1 - progress)):
            seeds.append(waiting[0])
            waiting = waiting[np.abs(places[waiting] - places[waiting[0]]).max(1) > SEPARATION]
        return self.personal_best[np.resize(seeds, self.population)]

    _leaders = leaders


class _FrontSwarm(ParetoSwarm):
    def leaders(self) -> np.ndarray:
        """Return a position of the front for each particle, once there is a front."""
        return self._leaders() if len(self.archive) else self.positions
