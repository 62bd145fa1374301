"""The `pso:` section: which optimiser searches, and how."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, TypeAdapter, model_validator

from psodbn_cli.config.section import Section, one_message

# The classes are named, not imported, so that a config can be checked without NumPy.
OPTIMISERS = {
    "pso": "psodbn_cli.optimisers.pso:ParticleSwarm",
    "random": "psodbn_cli.optimisers.random_search:RandomSearch",
    "grid": "psodbn_cli.optimisers.grid:GridSearch",
    "ga": "psodbn_cli.optimisers.ga:GeneticAlgorithm",
    "cbo": "psodbn_cli.optimisers.colliding:CollidingBodies",
    "ecbo": "psodbn_cli.optimisers.colliding:CollidingBodies",
    "gwo": "psodbn_cli.optimisers.grey_wolf:GreyWolves",
    "woa": "psodbn_cli.optimisers.whale:Whales",
    "ssa": "psodbn_cli.optimisers.sparrow:Sparrows",
    "de": "psodbn_cli.optimisers.differential:DifferentialEvolution",
    "tpe": "psodbn_cli.optimisers.tpe:ParzenSearch",
}


def _require_listed(method: Any) -> str:
    """Check against the table as it is now, with the same message as any other choice."""
    choices: Any = Literal[tuple(OPTIMISERS)]
    return TypeAdapter(choices).validate_python(method)


Inertia = Annotated[
    NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat],
    one_message("give a number of 0 or more, or two as [start, end]"),
]


class SwarmConfig(Section):
    """The optimiser. Velocities and mutations are shares of each dimension's range."""

    method: Annotated[str, BeforeValidator(_require_listed)] = "pso"
    particles: int | None = Field(None, ge=1, le=10_000)  # None: sized from the table
    iterations: int | None = Field(None, ge=1, le=100_000)  # likewise
    patience: int | None = Field(3, ge=1)  # iterations without a new best; None never stops
    restarts: int = Field(1, ge=1, le=1000)

    # pso
    inertia: Inertia = (0.9, 0.4)
    c1: float = Field(1.5, ge=0)  # the pull towards a particle's own best
    c2: float = Field(1.5, ge=0)  # towards the swarm's
    walls: Literal["bounce", "clip"] = "bounce"
    initial_velocity: float = Field(3 / 95, ge=0, le=1)
    max_velocity: float | None = Field(None, gt=0, le=1)
    moves: int | None = Field(None, ge=1, le=10_000)  # drawn for a particle, which takes the best

    # ga
    tournament: int = Field(4, ge=1, le=100)
    crossover_rate: float = Field(0.9, ge=0, le=1)  # of de too
    mutation_rate: float = Field(0.5, ge=0, le=1)  # for each gene; one always mutates
    mutation_scale: float = Field(0.15, gt=0, le=1)  # also the unit of gwo, woa, ssa and de

    # de
    differential_weight: float = Field(0.5, gt=0, le=2)  # F

    # ecbo
    pro: float = Field(0.3, ge=0, le=1)  # the probability that a body redraws one coordinate
    memory: int = Field(2, ge=0)  # the best bodies that are remembered, at most half of all

    @model_validator(mode="after")
    def _method_can_run(self) -> Self:
        if self.method == "tpe" and not find_spec("optuna"):
            raise ValueError('tpe needs Optuna. In psodbn\'s folder: pip install ".[tpe]"')
        return self

    @property
    def screens(self) -> bool:
        """Whether a surrogate model chooses among several moves of each particle."""
        return self.method == "pso" and (self.moves or 1) > 1

    @property
    def size(self) -> tuple[int, int]:
        """The numbers of particles and iterations, once the mode has filled them in."""
        if self.particles is None or self.iterations is None:
            raise ValueError("particles and iterations must be sized before a search starts")
        return self.particles, self.iterations
