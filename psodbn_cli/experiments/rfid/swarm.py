"""A swarm whose particles are whole nets, with or without gradient steps between its moves."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from psodbn_cli.config.rfid import PositioningNet, WeightSwarmConfig
from psodbn_cli.data.features import sample
from psodbn_cli.experiments.rfid.site import Site
from psodbn_cli.experiments.rfid.training import Start, course, training_feed, tuning
from psodbn_cli.experiments.seeds import derive, stream
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.feed import Feed
from psodbn_cli.nets.fine_tuning import Descent, mean_errors
from psodbn_cli.nets.net import Arrays, Net
from psodbn_cli.nets.stack import Stack
from psodbn_cli.optimisers.table import make_optimiser

FITNESS_ROWS = 2000  # of the training rows, when gradient steps see them all
CLEARLY_BETTER = 0.97  # validation rows are few, so a smaller lead of an earlier net is luck
HISTORY = ("best_fitness", "mean_fitness", "diversity", "validation_error")


class Particles:
    """A stack of nets, read and written as a (particles, dimension) matrix."""

    def __init__(self, net: Net, count: int, hidden_biases: bool, device: str) -> None:
        self.stack = Stack([net] * count, device)
        fixed = [] if hidden_biases else [f"bias{layer}" for layer in range(self.stack.depth)]
        views = self.stack.parameters.views
        self.moved = [view.view(count, -1) for name, view in views.items() if name not in fixed]
        self.fixed = [(views[name], views[name].clone()) for name in fixed]

    def read(self) -> np.ndarray:
        for view, pretrained in self.fixed:  # gradient steps know of no exception
            view.copy_(pretrained)
        return torch.cat(self.moved, 1).cpu().numpy()

    def write(self, positions: np.ndarray) -> None:
        parts = torch.from_numpy(positions).split([view.shape[1] for view in self.moved], 1)
        for view, part in zip(self.moved, parts, strict=True):
            view.copy_(part)


@dataclass(frozen=True)
class SwarmTask:
    dbn: PositioningNet
    pso: WeightSwarmConfig
    start: Start
    device: str

    def __call__(self, site: Site) -> Arrays:
        """The chosen net's arrays, and the `HISTORY` of each iteration in the axes' units."""
        with engine():
            return self._fly(site)

    def _fly(self, site: Site) -> Arrays:
        dbn, pso, start, device = self.dbn, self.pso, self.start, self.device
        (count, iterations), steps = pso.size, pso.gradient_steps
        net, rows = start.net(site, dbn, device), start.training(site)
        swarm, leader = (Particles(net, n, pso.hidden_biases, device) for n in (count, 1))
        if steps:
            settings = [tuning(dbn, derive(start.seed, particle)) for particle in range(count)]
            feed = training_feed(site, dbn, [rows] * count, device)
            descent = Descent(swarm.stack, settings, feed, course(dbn, iterations, steps))
            rows = replace(rows, indices=sample(rows.indices, FITNESS_ROWS))
        references, validation = (
            Feed([rows] * count, device),
            Feed([start.validation(site)], device),
        )

        # Nets from one start stay alike unit by unit, so a move towards another is no leap.
        first = swarm.read()
        bound = np.full(first.shape[1], pso.max_position)
        rng = stream(start.seed, "swarm")
        optimiser = make_optimiser(pso, -bound, bound, rng, start=first if steps else None)
        history: list[tuple[float, float, float, float]] = []
        chosen, lowest, stalled = net, math.inf, 0
        for _ in range(iterations):
            swarm.write(optimiser.ask())
            if steps:
                descent.advance(steps)
                optimiser.positions[:] = swarm.read()
            fitness = site.length * np.array(mean_errors(swarm.stack, references, pso.fitness))
            before = optimiser.best_fitness
            optimiser.tell(fitness)
            stalled = 0 if optimiser.best_fitness < before else stalled + 1
            error = history[-1][-1] if history else math.nan
            if not stalled:
                leader.write(optimiser.best_position[None])
                error = site.length * mean_errors(leader.stack, validation, "distance")[0]
                lowest = min(lowest, error)
                if not steps or CLEARLY_BETTER * error <= lowest:
                    chosen = leader.stack.net(0)
            history.append((optimiser.best_fitness, fitness.mean(), optimiser.diversity, error))
            if stalled == pso.patience or optimiser.best_fitness <= (pso.target_error or 0):
                break
        return chosen.arrays | dict(zip(HISTORY, np.array(history).T, strict=True))
