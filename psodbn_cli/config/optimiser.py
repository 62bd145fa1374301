"""The `pso:` section: which optimiser searches, and how."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from psodbn_cli.config.section import Section, one_message

Inertia = Annotated[
    NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat],
    one_message("give a number of 0 or more, or two as [start, end]"),
]


class SwarmConfig(Section):
    """The optimiser. Velocities and mutations are shares of each dimension's range."""

    method: Literal["pso", "random", "grid", "ga", "cbo", "ecbo"] = Field(
        "pso",
        description="Particle swarm, random search, grid search, a genetic algorithm, "
        "or plain or enhanced colliding bodies.",
    )
    particles: int | None = Field(
        None, ge=1, le=10_000, description="Candidates per iteration; null sizes it from the table."
    )
    iterations: int | None = Field(
        None, ge=1, le=100_000, description="The most iterations; null sizes it from the table."
    )
    patience: int | None = Field(
        3, ge=1, description="Stop after this many iterations without a new best; null never does."
    )
    restarts: int = Field(1, ge=1, le=1000, description="Searches from different random starts.")

    inertia: Inertia = Field(
        (0.9, 0.4), description="A number, or [start, end] to change linearly over the iterations."
    )
    c1: float = Field(1.5, ge=0, description="Pull towards a particle's own best position.")
    c2: float = Field(1.5, ge=0, description="Pull towards the swarm's best position.")
    walls: Literal["bounce", "clip"] = Field(
        "bounce", description="Whether a particle bounces off a bound or stops at it."
    )
    initial_velocity: float = Field(
        3 / 95, ge=0, le=1, description="Velocities start uniform within ± this share of the range."
    )
    max_velocity: float | None = Field(
        None, gt=0, le=1, description="The longest step, as a share of the range; null allows all."
    )

    tournament: int = Field(
        4, ge=1, le=100, description="ga: each parent is the best of this many random members."
    )
    crossover_rate: float = Field(
        0.9, ge=0, le=1, description="ga: the share of children that have two parents."
    )
    mutation_rate: float = Field(
        0.5, ge=0, le=1, description="ga: the chance that a gene mutates; one always does."
    )
    mutation_scale: float = Field(
        0.15, gt=0, le=1, description="ga: a mutation's SD, as a share of the range."
    )

    pro: float = Field(
        0.3, ge=0, le=1, description="ecbo: the chance that a body redraws one coordinate."
    )
    memory: int = Field(
        2, ge=0, description="ecbo: the best bodies that are remembered, at most half of all."
    )

    @property
    def size(self) -> tuple[int, int]:
        """Particles and iterations, once the mode has filled them in."""
        if self.particles is None or self.iterations is None:
            raise ValueError("particles and iterations must be sized before a search starts")
        return self.particles, self.iterations
