"""The first stage: swarms propose recipes, which are trained lightly and scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from psodbn_cli.errors import DivergedError
from psodbn_cli.experiments.dbn.recipe import Recipe, widths_text
from psodbn_cli.experiments.dbn.stacks import Fit
from psodbn_cli.experiments.dbn.trainer import Trainer, pooled_error
from psodbn_cli.experiments.dbn.training import Regime
from psodbn_cli.experiments.seeds import stream
from psodbn_cli.experiments.structure.budget import Budget
from psodbn_cli.experiments.structure.planning import Repeat
from psodbn_cli.experiments.structure.space import Space
from psodbn_cli.experiments.structure.starts import STARTS
from psodbn_cli.metrics import LABELS
from psodbn_cli.optimisers.base import Optimiser
from psodbn_cli.optimisers.pareto import pareto_front
from psodbn_cli.optimisers.table import make_optimiser

GLIMPSE_CELLS = 4000  # validation outputs kept of each net, to see which candidates mix well
MEASURES = {"rmse": "mse", "mae": "mae", "log_loss": "log_loss"}  # what the engine averages

Row = dict[str, Any]


@dataclass
class Swarm:
    """One restart of the optimiser."""

    restart: int
    optimiser: Optimiser
    stale: int = 0  # iterations since the last gain
    front: set[tuple[float, ...]] = field(default_factory=set)

    def tell(self, costs: np.ndarray) -> None:
        """With two objectives, any new point of the front counts as a gain."""
        self.optimiser.tell(costs)
        points = np.array([*self.front, *costs[np.isfinite(costs[:, 0])]]).reshape(
            -1, costs.shape[1]
        )
        front = {tuple(point) for point in points[pareto_front(points)]}
        self.stale, self.front = 0 if front - self.front else self.stale + 1, front


class Search:
    """`fitness` holds every distinct candidate in order of first trial; NaN if it failed."""

    def __init__(self, repeat: Repeat, trainer: Trainer, budget: Budget) -> None:
        self.repeat, self.trainer, self.budget = repeat, trainer, budget
        self.config = config = repeat.config
        self.space, self.parts = Space(config.dbn), repeat.light_parts()
        self.metric = str(config.fitness.metric)
        self.fitness: dict[Recipe, float] = {}
        self.glimpse_rows = max(200, GLIMPSE_CELLS // repeat.problem.outputs)
        self.glimpses: dict[Recipe, np.ndarray] = {}
        self.trials: list[Row] = []
        self.history: list[Row] = []
        self.share = 1.0  # of the light epochs that the budget allows
        self.iterations = config.pso.size[1] if self.space.searched else 1

    def iterate(self) -> Iterator[None]:
        """Yields after each iteration. Restarts fly side by side, to keep more workers busy."""
        pso, progress = self.config.pso, self.trainer.session.progress
        swarms = [self._swarm(n) for n in range(pso.restarts if self.space.searched else 1)]
        for iteration in range(1, self.iterations + 1):
            proposed = [[self.space.recipe(p) for p in swarm.optimiser.ask()] for swarm in swarms]
            new = [r for r in dict.fromkeys(chain(*proposed)) if r not in self.fitness]
            if not self._affordable(iteration, new):
                break
            self._evaluate(new)
            unseen = set(new)
            for swarm, recipes in zip(swarms, proposed, strict=True):
                costs = np.array([[self.fitness[r], math.log(self.size(r))] for r in recipes])
                swarm.tell(costs[:, : 1 + self.config.fitness.size])
                self._record(swarm, iteration, recipes, unseen)
            if ranked := self.ranked():
                best = f"{LABELS[self.metric]} {self.fitness[ranked[0]]:.4g}"
                progress.detail(
                    f"iteration {iteration}, best {best} ({widths_text(ranked[0].hidden)})"
                )
            yield
            swarms = [swarm for swarm in swarms if swarm.stale < (pso.patience or math.inf)]
            if not swarms:
                break
        if not self.ranked():
            raise DivergedError(
                f"All {len(self.fitness)} candidates diverged. The likely cause is too high a "
                "dbn.pretrain_rate or dbn.learning_rate: lower them, or leave them out."
            )

    def ranked(self) -> list[Recipe]:
        """The candidates that did not fail, best first."""
        return sorted(
            (recipe for recipe, fitness in self.fitness.items() if math.isfinite(fitness)),
            key=self.fitness.__getitem__,
        )

    def front(self) -> list[Recipe]:
        """The candidates that no other beats in both error and size, smallest first."""
        ranked = self.ranked()
        costs = np.array([[self.fitness[r], self.size(r)] for r in ranked]).reshape(-1, 2)
        return sorted((ranked[index] for index in pareto_front(costs)), key=self.size)

    def size(self, recipe: Recipe) -> int:
        return recipe.parameters(self.repeat.problem.features, self.repeat.problem.outputs)

    def row(self, recipe: Recipe) -> Row:
        return self.space.describe(recipe) | {
            "parameters": self.size(recipe),
            "fitness": self.fitness[recipe],
        }

    def _swarm(self, restart: int) -> Swarm:
        config, space = self.config, self.space
        pso = config.pso
        if not space.searched:
            pso = pso.model_copy(update={"method": "random", "particles": 1})
        # Later restarts are there to see whether random starts agree with the first.
        starts = STARTS[: pso.size[0] * 2 // 3] if config.dbn.warm_start and not restart else []
        positions = list(dict.fromkeys(tuple(space.position(start)) for start in starts))
        optimiser = make_optimiser(
            pso,
            np.zeros(len(space.searched)),
            np.ones(len(space.searched)),
            stream(self.repeat.seed("swarm", restart)),
            start=np.array(positions),
            levels=space.levels,
            objectives=1 + config.fitness.size,
        )
        return Swarm(restart, optimiser)

    def _fits(self, recipe: Recipe) -> list[Fit]:
        """Every candidate gets the same seeds, so that luck ranks them as little as possible."""
        return [
            Fit(recipe.shortened(self.share), part, self.repeat.seed("light", seed, part.name))
            for seed in range(self.config.fitness.seeds)
            for part in self.parts
        ]

    def _affordable(self, iteration: int, recipes: Sequence[Recipe]) -> bool:
        """The first iteration always runs, with fewer epochs if it must."""
        if not self.config.budget:
            return True
        work = self.trainer.seconds([fit for recipe in recipes for fit in self._fits(recipe)])
        times = self.budget.affordable(f"search-{iteration}", work, self.budget.search_ends)
        if iteration == 1:
            self.share = min(1.0, times)
        return iteration == 1 or times >= 1

    def _evaluate(self, recipes: Sequence[Recipe]) -> None:
        fits = {recipe: self._fits(recipe) for recipe in recipes}
        deadline = self.budget.deadline(self.budget.search_ends, list(chain(*fits.values())))
        regime = Regime(MEASURES[self.metric], glimpse=self.glimpse_rows, deadline=deadline)
        results, _ = self.trainer.train([(f, regime) for own in fits.values() for f in own], 1)
        waiting = iter(results)
        for recipe, own in fits.items():
            nets = [next(waiting) for _ in own]
            self.fitness[recipe] = pooled_error(own, nets, regime.measure)
            if math.isfinite(self.fitness[recipe]):
                self.glimpses[recipe] = np.concatenate(
                    [n["glimpse"] for n in nets[: len(self.parts)]]
                )

    def _record(
        self, swarm: Swarm, iteration: int, recipes: Sequence[Recipe], unseen: set[Recipe]
    ) -> None:
        place: Row = {"restart": swarm.restart + 1} if self.config.pso.restarts > 1 else {}
        place["iteration"] = iteration
        for particle, recipe in enumerate(recipes, 1):
            status = "ok" if math.isfinite(self.fitness[recipe]) else "failed"
            outcome = {"cached": recipe not in unseen, "status": status}
            self.trials.append(place | {"particle": particle} | self.row(recipe) | outcome)
            unseen.discard(recipe)
        scored = [self.fitness[r] for r in recipes if math.isfinite(self.fitness[r])]
        best = swarm.optimiser.best_fitness
        summary = {
            "best_fitness": best if math.isfinite(best) else math.nan,
            "mean_fitness": float(np.mean(scored)) if scored else math.nan,
            "diversity": swarm.optimiser.diversity,
        }
        self.history.append(place | summary)
