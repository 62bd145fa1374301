"""The first stage: swarms propose hyperparameters, which are trained lightly and validated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import attrgetter

import numpy as np

from psodbn_cli.compute.tasks import Routine, gather
from psodbn_cli.config.structure import StructureConfig
from psodbn_cli.errors import DivergedError
from psodbn_cli.formatting import number
from psodbn_cli.methods.base import Context, Row
from psodbn_cli.methods.dbn.cross_validation import pooled_error
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters, TrainingOptions, widths_text
from psodbn_cli.methods.dbn.stacks import NetSpec, stack_seconds
from psodbn_cli.methods.dbn.trainer import Trainer
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.structure.budget import Budget
from psodbn_cli.methods.structure.racing import SURVIVORS, race
from psodbn_cli.methods.structure.space import Space
from psodbn_cli.methods.structure.starts import starting_points
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.optimisers.base import Optimiser
from psodbn_cli.optimisers.pareto import pareto_front
from psodbn_cli.optimisers.table import make_optimiser

SAMPLED_CELLS = 4000  # validation outputs kept of each net, to see which candidates mix well
# By `fitness.metric`: what the engine averages, and the metric's name in a sentence.
METRICS = {"rmse": ("mse", "RMSE"), "mae": ("mae", "MAE"), "log_loss": ("log_loss", "log loss")}


@dataclass
class Swarm:
    """One restart of the optimiser."""

    restart: int
    optimiser: Optimiser
    stale: int = 0  # iterations since the last gain
    front: set[tuple[float, ...]] = field(default_factory=set)

    def tell(self, costs: np.ndarray, objectives: int) -> None:
        """Report the costs. With two objectives, any new point of the front counts as a gain."""
        self.optimiser.tell(costs)
        costs = costs[:, :objectives]
        points = np.reshape([*self.front, *costs[np.isfinite(costs[:, 0])]], (-1, costs.shape[1]))
        front = {tuple(point) for point in points[pareto_front(points)]}
        self.stale, self.front = 0 if front - self.front else self.stale + 1, front


class Search:
    """`fitness` holds every distinct candidate in order of its first trial; NaN if it failed."""

    def __init__(
        self, config: StructureConfig, data: TrainingData, folds: list[Fold], context: Context
    ) -> None:
        self.config, self.data, self.folds, self.context = config, data, folds, context
        self.trainer = Trainer(context.session, data, config.dbn.stack_size)
        self.budget = Budget(self.trainer, config.budget, config.splits)
        self.space = Space(config.dbn)
        self.measure, self.metric_name = METRICS[str(config.fitness.metric)]
        self.fitness: dict[Hyperparameters, float] = {}
        self.races = bool(config.fitness.racing and folds[1:])
        self.stopped: set[Hyperparameters] = set()  # by racing, so their fitness is an estimate
        self.sampled_rows = max(200, SAMPLED_CELLS // data.outputs)  # of each fold
        self.sampled_outputs: dict[Hyperparameters, np.ndarray] = {}
        self.label: Row = {"repeat": data.number + 1} if config.splits > 1 else {}
        self.trials: list[Row] = []
        self.history: list[Row] = []
        self.share = 1.0  # of the light epochs that the budget allows
        self.iterations = config.pso.size[1] if self.space.searched else 1

    def run(self) -> Routine[None]:
        """Iterate until the swarms stall. Restarts run side by side, to keep more workers busy."""
        pso, publish, split = self.config.pso, self.context.publish, self.data.number
        swarms = [self._swarm(n) for n in range(pso.restarts if self.space.searched else 1)]
        for iteration in range(1, self.iterations + 1):
            tried = set(self.fitness)
            proposed = [self._ask(swarm, iteration) for swarm in swarms]
            new = [
                params for params in dict.fromkeys(chain(*proposed)) if params not in self.fitness
            ]
            if not self._affordable(iteration, new):
                break
            yield from self._race(new, proposed) if self.races else self._validate(new)
            for swarm, candidates in zip(swarms, proposed, strict=True):
                costs = np.array([*map(self._costs, candidates)])
                swarm.tell(costs, 1 + self.config.fitness.size)
                self._record(swarm, iteration, candidates, tried)
            publish("trials", split, self.trials)
            publish("history", split, self.history)
            for best in self.ranked()[:1]:
                self.context.session.progress.detail(
                    f"iteration {iteration}, best {self.metric_name} "
                    f"{number(self.fitness[best])} ({widths_text(best.hidden)})"
                )
            if not (swarms := [s for s in swarms if s.stale < (pso.patience or math.inf)]):
                break
        if not self.ranked():
            raise DivergedError(
                f"All {len(self.fitness)} candidates diverged. The likely cause is too high a "
                "dbn.pretrain_rate or dbn.learning_rate: lower them, or leave them out."
            )
        points = enumerate(self.front(), 1)
        publish("pareto", split, [self.label | {"point": n} | self.row(p) for n, p in points])

    def ranked(self) -> list[Hyperparameters]:
        """Return the candidates that did not fail, best first. Stopped ones come last."""
        finite = (params for params, fitness in self.fitness.items() if math.isfinite(fitness))
        return sorted(finite, key=lambda params: (params in self.stopped, self.fitness[params]))

    def front(self) -> list[Hyperparameters]:
        """Return the candidates that no other beats in both error and size, smallest first."""
        ranked = [params for params in self.ranked() if params not in self.stopped]
        costs = np.array([[self.fitness[p], self.size(p)] for p in ranked]).reshape(-1, 2)
        return sorted((ranked[index] for index in pareto_front(costs)), key=self.size)

    def size(self, params: Hyperparameters) -> int:
        return params.parameters(self.data.features, self.data.outputs)

    def row(self, params: Hyperparameters) -> Row:
        outcome = {"parameters": self.size(params), "fitness": self.fitness[params]}
        return self.space.describe(params) | outcome

    def _costs(self, params: Hyperparameters) -> list[float]:
        """Return the fitness, then the log size or log training time if the swarm heeds either."""
        if self.config.fitness.size:
            return [self.fitness[params], math.log(self.size(params))]
        if self.config.pso.screens:
            seconds = stack_seconds(self._specs(params, self.folds), self.data)
            return [self.fitness[params], math.log(seconds)]
        return [self.fitness[params]]

    def _swarm(self, restart: int) -> Swarm:
        config, space, pso = self.config, self.space, self.config.pso
        if not space.searched:
            pso = pso.model_copy(update={"method": "random", "particles": 1})
        # Later restarts are there to see whether random starts agree with the first.
        warm = config.dbn.warm_start and not restart
        starts = starting_points(space, pso.size[0]) if warm else []
        positions = list(dict.fromkeys(tuple(space.position(start)) for start in starts))
        optimiser = make_optimiser(
            pso,
            np.zeros(len(space.searched)),
            np.ones(len(space.searched)),
            stream(self.data.seed("swarm", restart)),
            start=np.array(positions),
            levels=space.levels,
            objectives=1 + config.fitness.size,
        )
        return Swarm(restart, optimiser)

    def _place(self, swarm: Swarm, iteration: int) -> Row:
        """Return the leading columns of a row of trials or history."""
        restart = {"restart": swarm.restart + 1} if self.config.pso.restarts > 1 else {}
        return self.label | restart | {"iteration": iteration}

    def _ask(self, swarm: Swarm, iteration: int) -> list[Hyperparameters]:
        """Return a swarm's candidates. Known trials stand in for them, and keep their fitness."""
        candidates = [self.space.hyperparameters(position) for position in swarm.optimiser.ask()]
        place = self._place(swarm, iteration).items()
        for row in (row for row in self.context.known_trials if place <= row.items()):
            candidates[row["particle"] - 1] = params = self.space.from_row(row)
            self.fitness[params] = row["fitness"]
        return candidates

    def _specs(self, params: Hyperparameters, folds: Sequence[Fold]) -> list[NetSpec]:
        """Every candidate gets the same seeds, so that luck ranks them as little as possible."""
        return [
            NetSpec(params.shortened(self.share), fold, self.data.seed("light", seed, fold.name))
            for seed in range(self.config.fitness.seeds)
            for fold in folds
        ]

    def _affordable(self, iteration: int, candidates: Sequence[Hyperparameters]) -> bool:
        """Return whether the budget allows an iteration. The first runs, if only briefly."""
        if not self.config.budget:
            return True
        work = self._seconds(candidates, self.folds)
        if self.races:
            work = self._seconds(candidates, self.folds[-1:]) + SURVIVORS * work
        times = self.budget.affordable(f"search-{iteration}", work, self.budget.search_ends)
        if iteration == 1:
            self.share = min(1.0, times)
        return iteration == 1 or times >= 1

    def _seconds(self, candidates: Sequence[Hyperparameters], folds: Sequence[Fold]) -> float:
        return self.trainer.seconds([spec for p in candidates for spec in self._specs(p, folds)])

    def _validate(self, new: Sequence[Hyperparameters]) -> Routine[None]:
        errors = yield from self._errors(new, self.folds, 1)
        self.fitness.update(zip(new, errors, strict=True))

    def _race(
        self, new: Sequence[Hyperparameters], proposed: Sequence[Sequence[Hyperparameters]]
    ) -> Routine[None]:
        """Race the new candidates of each swarm apart, so that every swarm's best is measured."""
        # The last fold of a chronological split has the most rows to learn from.
        errors = yield from self._errors(new, self.folds[-1:], 1 / 2)
        first = dict(zip(new, errors, strict=True))
        complete = partial(self._errors, folds=self.folds, progress=1 / 2 / len(proposed))
        entrants = ({p: first[p] for p in swarm if p in first} for swarm in proposed)
        races = yield from gather(race(errors, complete) for errors in entrants)
        for params in new:  # of one that several swarms proposed, a measurement beats an estimate
            fitness = min((r[params] for r in races if params in r), key=attrgetter("stopped"))
            self.fitness[params] = fitness.value
            if fitness.stopped:
                self.stopped.add(params)

    def _errors(
        self, candidates: Sequence[Hyperparameters], folds: Sequence[Fold], progress: float
    ) -> Routine[list[float]]:
        """Return each candidate's error on these folds. If they are all, its outputs are kept."""
        specs = {params: self._specs(params, folds) for params in candidates}
        every = list(chain(*specs.values()))
        deadline = self.budget.deadline(self.budget.search_ends, every)
        options = TrainingOptions(
            self.measure, sampled_outputs=self.sampled_rows, deadline=deadline
        )
        waiting, errors = iter((yield from self.trainer.train(every, options, progress))), []
        for params, nets in specs.items():
            results = [next(waiting) for _ in nets]
            errors.append(pooled_error(nets, results, self.measure))
            if math.isfinite(errors[-1]) and len(folds) == len(self.folds):
                outputs = [result["sampled_outputs"] for result in results[: len(folds)]]
                self.sampled_outputs[params] = np.concatenate(outputs)
        return errors

    def _record(
        self,
        swarm: Swarm,
        iteration: int,
        candidates: Sequence[Hyperparameters],
        tried: set[Hyperparameters],
    ) -> None:
        place = self._place(swarm, iteration)
        for particle, params in enumerate(candidates, 1):
            status = "ok" if math.isfinite(self.fitness[params]) else "failed"
            status = "stopped" if params in self.stopped else status
            outcome = {"cached": params in tried, "status": status}
            self.trials.append(place | {"particle": particle} | self.row(params) | outcome)
            tried.add(params)
        scored = [self.fitness[p] for p in candidates if math.isfinite(self.fitness[p])]
        best = swarm.optimiser.best_fitness
        summary = {
            "best_fitness": best if math.isfinite(best) else math.nan,
            "mean_fitness": float(np.mean(scored)) if scored else math.nan,
            "diversity": swarm.optimiser.diversity,
        }
        self.history.append(place | summary)
