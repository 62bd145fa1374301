"""Particle swarms over a region of inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from psodbn_cli.analysis.region import Region
from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.optimisers.mopso import ParetoSwarm
from psodbn_cli.optimisers.pareto import crowding_distance, pareto_front
from psodbn_cli.optimisers.pso import ParticleSwarm

# From rows of inputs to their (rows, objectives) costs and their (rows, constraints) violations
Objectives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# One swarm for each weight of a violation. A light one lets particles slide along a constraint.
PENALTIES = (1, 3, 10, 100)
PARTICLES = 80  # of each swarm
CANDIDATES = 8  # of which each particle starts at the best
MUTATION = 0.1  # the share of the particles that redraw one input, which frees labels
SPECIES, SETTLING = 20, 0.8  # in a swarm at first; the share of the iterations until one is left
SEPARATION = 0.2  # of its range: by so much some input differs between two species
JUMPS = 0.5  # the share that leave a best position along the data, which few random moves do
SHORTEST_JUMP = 0.01  # of the difference between two examples
NEARNESS = 0.005  # the cost of a unit of distance from the data: it settles inputs that do nothing
FRONT_POINTS, FRONT_PENALTY, WIDEST_GAP = 300, 10, 0.2  # of the front that all swarms jump from


@dataclass(frozen=True, eq=False)
class Trials:
    """Positions that were tried, and how good they are."""

    positions: np.ndarray
    costs: np.ndarray  # (trials, objectives), in units of their spread
    input_violations: np.ndarray  # (trials,): how far the inputs are from meeting the requirements
    output_violations: np.ndarray  # (trials, constraints on predictions)

    @property
    def violations(self) -> np.ndarray:
        return self.input_violations + self.output_violations.sum(1)

    def penalised(self, weight: np.ndarray | float) -> np.ndarray:
        """Return the costs, each raised by its trial's violations times the weight."""
        return self.costs + (weight * self.violations)[:, None]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def distinct_best(
    positions: np.ndarray, costs: np.ndarray, steps: np.ndarray, most: int
) -> np.ndarray:
    """Return the best rows, of which any two differ in some input by more than its step."""
    waiting, picks = costs.argsort(kind="stable"), list[int]()
    while len(waiting) and len(picks) < most:
        picks.append(waiting[0])
        waiting = waiting[(np.abs(positions[waiting] - positions[waiting[0]]) > steps).any(1)]
    return np.array(picks)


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
    region: Region, objectives: Objectives, examples: np.ndarray, iterations: int, seed: int
) -> Iterator[Trials]:
    """Yield the starting candidates, and then each generation of all swarms."""
    rng, population = np.random.default_rng(seed), len(PENALTIES) * PARTICLES

    def tried(positions: np.ndarray) -> Trials:
        x = region.rows(positions := region.repaired(positions))
        (costs, of_outputs), of_inputs = objectives(x), region.violations(x)
        if region.supported:
            distances = region.supported.support.distances(x)
            of_inputs += np.maximum(distances - region.supported.max_distance, 0)
            costs += NEARNESS * distances[:, None] * (costs.shape[1] == 1)
        return Trials(positions, costs, of_inputs, of_outputs)

    def fitness(trials: Trials) -> np.ndarray:
        """Return the penalised costs, (swarms, trials of a swarm, objectives)."""
        weights = np.repeat(PENALTIES, len(trials.costs) // len(PENALTIES))
        return np.array(np.split(trials.penalised(weights), len(PENALTIES)))

    yield (trials := tried(starting_positions(region, examples, population * CANDIDATES, rng)))
    if not len(region.free):
        return
    weights = rng.dirichlet(np.ones(goals := trials.costs.shape[1]), (population, 1))
    scores = (fitness(trials).reshape(population, CANDIDATES, -1) * weights).sum(2)
    chosen = np.nan_to_num(scores, nan=np.inf).argmin(1) + CANDIDATES * np.arange(population)
    config = SwarmConfig(
        particles=PARTICLES, iterations=iterations, inertia=(0.7, 0.4), walls="clip"
    )
    kind: Any = ParetoSwarm if goals > 1 else _SpeciesSwarm
    low, high = region.box
    swarms = [
        kind(config, low, high, rng, start)
        for start in np.split(trials.positions[chosen], len(PENALTIES))
    ]
    along, front = region.positions(examples, rng), _JointFront(trials)
    for iteration in range(iterations):
        positions = np.vstack([swarm.ask() for swarm in swarms])
        if goals > 1:
            bests = front.draw(trials, population, rng)
        else:
            bests = np.vstack([swarm.species_bests() for swarm in swarms])
        if iteration:
            one, other = along[rng.integers(len(along), size=(2, population))]
            jumped = bests + (one - other) * SHORTEST_JUMP ** rng.random((population, 1))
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

    def species_bests(self) -> np.ndarray:
        """Return the best position of each particle's species."""
        count = round(SPECIES ** (1 - min(1, self.generation / (SETTLING * self.iterations))))
        best, costs = self.personal_best, self.personal_costs[:, 0]
        return best[np.resize(distinct_best(best, costs, SEPARATION * self.span, count), len(best))]

    _leaders = species_bests


class _JointFront:
    """The Pareto front of all swarms. The best designs lie on islands that few particles find."""

    def __init__(self, trials: Trials) -> None:
        self.positions, self.costs = trials.positions[:0], trials.costs[:0]

    def draw(self, trials: Trials, count: int, rng: np.random.Generator) -> np.ndarray:
        """Add the trials, and return so many positions, most of them beside the front's gaps."""
        costs = np.vstack([self.costs, trials.penalised(FRONT_PENALTY)])
        if not len(front := pareto_front(costs)):
            return trials.positions[:count]
        kept = front[crowding_distance(costs[front]).argsort(kind="stable")[-FRONT_POINTS:]]
        self.positions = np.vstack([self.positions, trials.positions])[kept]
        self.costs = costs[kept]
        gaps = np.minimum(crowding_distance(self.costs), WIDEST_GAP)
        return rng.choice(self.positions, count, p=gaps / gaps.sum())
