"""Where to mount readers: a swarm over layouts, judged by the error that the radio law allows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr
from scipy.stats import qmc

from psodbn_cli.config.optimiser import SwarmConfig
from psodbn_cli.config.warehouse import USUAL_READERS, WarehouseConfig
from psodbn_cli.data.rfid.warehouse import Warehouse, mean_signals, mirrors_the_room
from psodbn_cli.errors import InputError
from psodbn_cli.optimisers.table import make_optimiser
from psodbn_cli.threads import one_thread

MOST_READERS = 64
GRID_STEPS = 40  # along each side of the room, between the mounting points on its surfaces
TAGS, CELLS = 512, 2048  # of the quick estimate that guides the swarm
SCORED_TAGS, MAPPED_TAGS = 1000, 6000  # of the exact errors, at other tags than the swarm's
PARTICLES, ITERATIONS = 24, 100  # for the wanted count
OTHER_COUNTS, OTHER_ITERATIONS = (0.7, 0.85, 1.3, 1.7), 30  # as multiples of the wanted count


@dataclass(frozen=True, eq=False)
class Placement:
    """What `place` returns. Errors are mean distances in metres, of the posterior mean."""

    readers: pd.DataFrame  # x, y and, in a 3-D room, z
    error: float
    given_error: float | None  # with the config's own layout, if that has as many readers
    by_count: pd.DataFrame  # `readers`, and the error with them `placed` and at the `usual` places
    tags: pd.DataFrame = field(repr=False)  # simulated positions, with the `error` at each
    room: tuple[float, ...]


class QuickError:
    """Estimates a layout's mean error from a fixed sample of tags and a coarse posterior."""

    def __init__(self, config: WarehouseConfig, count: int, seed: int) -> None:
        rng, room = np.random.default_rng(seed), np.array(config.room)
        tags, cells = (qmc.Sobol(len(room), rng=rng).random(size) for size in (TAGS, CELLS))
        self.config, self.tags, self.cells = config, tags * room, cells * room
        self.noise = max(config.noise, 0.01)
        self.draws = rng.standard_normal((TAGS, count))
        self._moments = np.column_stack([self.cells, np.ones(CELLS)]).astype(np.float32)

    def __call__(self, readers: np.ndarray) -> float:
        # In SDs of the noise, above the readers' sensitivity.
        signals, expected = (
            (mean_signals(self.config, readers, places) - self.config.sensitivity) / self.noise
            for places in (self.tags, self.cells)
        )
        signals += self.draws
        heard, centre = signals > 0, expected.mean(axis=0)  # centring spares float32's digits
        of_tags = [heard * (signals - centre), heard]
        of_cells = [expected - centre, -np.square(expected - centre) / 2]
        if not heard.all():
            of_tags.append(~heard)
            of_cells.append(log_ndtr(-expected))
        logs = np.hstack(of_tags, dtype=np.float32) @ np.hstack(of_cells, dtype=np.float32).T
        logs -= logs.max(axis=1, keepdims=True)
        sums = np.exp(np.maximum(logs, -30, out=logs), out=logs) @ self._moments
        return float(np.linalg.norm(sums[:, :-1] / sums[:, -1:] - self.tags, axis=1).mean())


def place_readers(config: WarehouseConfig, count: int, seed: int) -> Placement:
    """Search for the best layout of so many readers, and more briefly for other counts."""
    axes = len(config.room)
    if not axes <= count <= MOST_READERS:
        raise InputError(f"A {axes}-D room takes {axes} to {MOST_READERS} readers, not {count}.")
    if count > (most := min(len(_mounting_points(config)), MOST_READERS)):
        raise InputError(
            f"{count} readers need as many mounting points, and simulator.mounts has {most}."
        )
    counts = np.clip(np.round(np.multiply(OTHER_COUNTS, count)), axes, most).astype(int).tolist()
    rows = []
    with one_thread():
        layouts = {
            n: _search(config, n, ITERATIONS if n == count else OTHER_ITERATIONS, seed)
            for n in sorted({count, *counts})
        }
        for n, layout in layouts.items():
            usual = np.array(config.model_copy(update={"readers": n}).places)
            usual_error = _mean_error(config, usual, seed) if n <= USUAL_READERS[axes] else None
            rows.append((n, _mean_error(config, layout, seed), usual_error))
        given = np.array(config.places)
        given_error = _mean_error(config, given, seed) if len(given) == count else None
        by_count = pd.DataFrame(rows, columns=["readers", "placed", "usual"]).astype(
            {"usual": float}
        )
        if (error := next(placed for n, placed, _ in rows if n == count)) is None:
            raise InputError(
                "simulator.mounts: no layout was found that tells a tag from its mirror image. "
                "Add mounting points at another height or on another wall."
            )
        tags = _errors(config, layouts[count], MAPPED_TAGS, seed)
    readers = pd.DataFrame(layouts[count], columns=[*"xyz"[:axes]])
    return Placement(readers, error, given_error, by_count, tags, config.room)


def _search(config: WarehouseConfig, count: int, iterations: int, seed: int) -> np.ndarray:
    """Return the best layout. A particle holds a point for each reader, which is then mounted."""
    room, error = np.array(config.room), QuickError(config, count, seed)
    points = _mounting_points(config)
    settings = SwarmConfig(
        particles=PARTICLES, iterations=iterations, inertia=(0.7, 0.4), walls="clip"
    )
    high = np.tile(room, count)
    swarm = make_optimiser(settings, 0 * high, high, np.random.default_rng([seed, count]))

    def mounted(particle: np.ndarray) -> np.ndarray:
        """Move each reader to a nearby mounting point that no other has."""
        squares = cdist(particle.reshape(count, -1), points, "sqeuclidean")
        return points[linear_sum_assignment(squares)[1]]

    def fitness(particle: np.ndarray) -> float:
        layout = mounted(particle)
        return np.inf if mirrors_the_room(layout, room) else error(layout)

    for _ in range(iterations):
        swarm.tell(np.array([*map(fitness, swarm.ask())]))
    layout = mounted(swarm.best_position)
    return layout[np.lexsort(layout.T[::-1])]


def _mounting_points(config: WarehouseConfig) -> np.ndarray:
    """Return the points where a reader may be: those listed, or a grid on the named surfaces."""
    if config.mounting_points:
        return np.array(config.mounting_points)
    axes, mounts = len(config.room), set(config.mounts)
    grid = np.indices([GRID_STEPS + 1] * axes).reshape(axes, -1).T
    surfaces = {  # a 2-D room's floor and ceiling reach every point
        "walls": (grid[:, :2] % GRID_STEPS == 0).any(axis=1),
        "floor": (grid[:, 2:] == 0).all(axis=1),
        "ceiling": (grid[:, 2:] == GRID_STEPS).all(axis=1),
    }
    allowed = np.any([mask for name, mask in surfaces.items() if name in mounts], axis=0)
    return np.minimum((grid[allowed] / GRID_STEPS * config.room).round(6), config.room)


def _mean_error(config: WarehouseConfig, layout: np.ndarray, seed: int) -> float | None:
    if mirrors_the_room(layout, np.array(config.room)):
        return None
    return float(_errors(config, layout, SCORED_TAGS, seed)["error"].mean())


def _errors(config: WarehouseConfig, layout: np.ndarray, count: int, seed: int) -> pd.DataFrame:
    """Return simulated tags, with the error of each one's posterior mean."""
    warehouse = Warehouse(config.model_copy(update={"readers": tuple(map(tuple, layout))}))
    rng, axes = np.random.default_rng([seed, count]), [*"xyz"[: len(config.room)]]
    positions = qmc.Halton(len(axes), rng=rng).random(count) * warehouse.room
    estimates = warehouse.posterior_mean(warehouse.read(positions, rng))
    errors = np.linalg.norm(estimates - positions, axis=1)
    return pd.DataFrame(positions, columns=axes).assign(error=errors)
