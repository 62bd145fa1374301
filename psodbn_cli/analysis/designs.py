"""The inputs that best meet a goal, according to a fitted model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from warnings import catch_warnings, simplefilter

import numpy as np
import pandas as pd

from psodbn_cli.analysis.conflicts import conflict
from psodbn_cli.analysis.goal import Goal, Objective, read_goal
from psodbn_cli.analysis.region import (
    SCALING_ROWS,
    UNDEFINED,
    Region,
    Supported,
    comparison_excess,
    spread,
)
from psodbn_cli.analysis.rows import Rows, plain_cells
from psodbn_cli.analysis.support import Support
from psodbn_cli.analysis.swarms import Trials, distinct_best, search, starting_positions
from psodbn_cli.config.goal import GoalConfig
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.features import sample
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import ExtrapolatedIntervalWarning, InputError
from psodbn_cli.formatting import counted, number
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.row_warnings import BEYOND, WARNING, outside
from psodbn_cli.model.table import Model, bound_columns, predicted_columns
from psodbn_cli.optimisers.pareto import pareto_front
from psodbn_cli.threads import one_thread

DESIGNS, FRONT_DESIGNS = 10, 30
ITERATIONS, FRONT_ITERATIONS = 70, 200
DISTANCE = "distance_from_data"  # a column of designs.csv
DIFFERENT = 0.1  # of its range: by so much some input differs between any two designs
EQUAL, REACHED = 0.001, 0.01  # of its spread: how near a prediction must be to a value, or a goal
LEAST_GAIN = 0.01  # in one goal of a front, for a unit lost in another; both over their ranges
EXAMPLES = 2000  # training rows to start from
TINY = 1e-300


@dataclass(frozen=True, eq=False, repr=False)
class Designs:
    """The designs that `optimise` found, and what its figures need."""

    table: pd.DataFrame  # the content of designs.csv, best first
    inputs: Sequence[Column]
    x: np.ndarray  # the designs, as `Schema.matrix` gives them
    free: np.ndarray  # the inputs that were searched
    objectives: Sequence[Objective]
    level: float  # of the intervals
    domain: Domain
    training: Rows | None
    nearest: Rows | None  # to each design
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *self.notes])

    @property
    def best(self) -> pd.Series:
        """The first design."""
        return self.table.iloc[0]

    @property
    def ranges(self) -> np.ndarray:
        """(2, inputs): the training ranges. That of a category runs over its labels' codes."""
        levels = [[0] * len(self.inputs), [len(column.levels) - 1 for column in self.inputs]]
        return np.where(np.isfinite(self.domain.extremes), self.domain.extremes, levels)

    def leading_inputs(self, most: int) -> np.ndarray:
        """Return `most` inputs, in their order: those in which the designs are least usual."""
        rows = sample(self.training.x, EXAMPLES) if self.training else self.ranges
        usual = pd.DataFrame(rows).median().to_numpy()
        spans = np.maximum(np.ptp(self.ranges, axis=0), TINY)
        moves = np.abs(self.x - usual).mean(0) / spans
        held = ~np.isin(np.arange(len(usual)), self.free)
        return np.sort(np.lexsort([-np.nan_to_num(moves), held])[:most])


def find_designs(
    model: Model,
    config: GoalConfig,
    domain: Domain,
    training: Rows | None,
    level: float,
    count: int | None = None,
    seed: int = 0,
) -> Designs:
    """Return the best designs. Without `training`, the domain alone tells what is supported."""
    schema, goal = model.schema, read_goal(config, model.schema, domain)
    with one_thread():
        support = Support.of(domain, training.x if training else None)
        examples = sample(training.x, EXAMPLES) if training else support.centres()
        near = [] if config.extrapolate else [Supported(support, config.max_distance)]
        region = Region(domain, requirements := [*goal.requirements, *near])
        if region.empty:
            raise conflict(domain, requirements, examples)
        objectives = _Objectives(model, goal, level, region, examples)
        iterations = FRONT_ITERATIONS if goal.objectives[1:] else ITERATIONS
        trials = Trials.joined([*search(region, objectives, examples, iterations, seed)])
        if trials.input_violations.all():
            raise conflict(domain, requirements, examples)
        x = region.rows(trials.positions[_chosen(trials, objectives, region, count)])
        values = objectives.values(x)
        order = np.argsort(goal.objectives[0].cost(values[:, 0]), kind="stable")
        x, values = x[order], values[order]
        nearest = training.take(support.nearest(x, training.x)) if training else None
        distances = support.distances(x)

    whole = {*domain.whole, *goal.whole}
    columns = enumerate(schema.inputs)
    inputs = pd.DataFrame({c.name: _cells(c, x[:, i], i in whole) for i, c in columns})
    predicted, notes = _predictions(model, inputs, level)
    known = {*inputs, *predicted}
    aims = zip(goal.objectives, values.T, strict=False)
    extra = {aim.column: column for aim, column in aims if aim.column not in known}
    extra |= _nearest_columns(schema, nearest) if nearest else {}
    warnings = predicted.pop(WARNING)
    for name, beyond, ends in _beyond_targets(schema, predicted, training):
        warnings = warnings.mask(beyond & (warnings == ""), f"{BEYOND}: {name}")
        notes.append(
            f"In {beyond.sum():,} of {counted(len(x), 'design')}, the prediction of {name!r} lies "
            f"outside its training range, {' to '.join(map(number, ends))}."
        )
    parts = inputs, predicted, pd.DataFrame(extra | {DISTANCE: distances}), warnings
    return Designs(
        pd.concat(parts, axis=1),
        schema.inputs,
        x,
        region.free,
        goal.objectives,
        level,
        domain,
        training,
        nearest,
        (*objectives.unreached_goals(values), *goal.notes, *notes),
    )


class _Objectives:
    """Gives the costs of rows of inputs, and by how much their predictions break constraints."""

    def __init__(
        self, model: Model, goal: Goal, level: float, region: Region, examples: np.ndarray
    ) -> None:
        self._model, self._region, self._goal = model, region, goal
        read = {name for formula in goal.formulas for name in formula.names}
        bounds = {f"{side}_{name}" for name in model.schema.targets for side in ("lower", "upper")}
        self._level = level if read & bounds - set(model.schema.names) else None
        if self._level:
            model.check_interval(level)
        starts = starting_positions(region, examples, SCALING_ROWS, np.random.default_rng(0))
        self._spreads = np.array([*map(spread, self.values(region.rows(starts)).T)])

    def values(self, x: np.ndarray) -> np.ndarray:
        """Return for each row the value of each objective, then the gap of each constraint."""
        model, outputs = self._model, self._model.ensemble(x)
        columns = predicted_columns(model.schema, outputs)
        columns |= {name: columns[f"predicted_{name}"] for name in model.schema.targets}
        if self._level:
            bounds = model.intervals[MAIN].bounds(x, outputs, self._level)
            columns |= bound_columns(model.schema, bounds)
        columns |= self._region.columns(x)
        return np.transpose([formula(columns) for formula in self._goal.formulas])

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, aims = self.values(x), self._goal.objectives
        costs = np.transpose([aim.cost(values[:, i]) for i, aim in enumerate(aims)])
        gaps = (values / self._spreads)[:, len(aims) :]
        for rule, column in zip(self._goal.outcomes, gaps.T, strict=True):
            slack = EQUAL * (rule.relation == "==")
            column[:] = np.maximum(np.abs(comparison_excess(rule, column)) - slack, 0)
        violations = np.nan_to_num(gaps, nan=UNDEFINED, posinf=UNDEFINED)
        return costs / self._spreads[: len(aims)], violations

    def unreached_goals(self, values: np.ndarray) -> Iterator[str]:
        """Yield a sentence for each value to aim at that none of these designs comes near."""
        for aim, column, scale in zip(self._goal.objectives, values.T, self._spreads, strict=False):
            closest = column[aim.cost(column).argmin()]
            if not aim.direction and abs(closest - aim.value) > REACHED * scale:
                wanted = f"{aim.name} = {number(aim.value)}"
                yield f"No design reaches {wanted}. The closest has {number(closest)}."

    def failure(self, trials: Trials) -> InputError:
        """Return an error that names the constraints which the closest allowed design breaks."""
        closest = np.lexsort([trials.output_violations.sum(1), trials.input_violations])[0]
        if not (broken := trials.output_violations[closest]).any():
            return InputError("The goal has no value for any allowed design. Check its formula.")
        gaps = self.values(self._region.rows(trials.positions[[closest]]))[0, -len(broken) :]
        lines = [
            f"  {rule.gap.text}: {f'missed by {number(abs(gap))}' if off else 'met'}"
            for rule, gap, off in zip(self._goal.outcomes, gaps, broken, strict=True)
        ]
        near = " near the training rows" * bool(self._region.supported)
        heading = (
            f"No design was found{near} whose predictions meet the constraints. With the goal's "
            "other limits, the closest gives:"
        )
        return InputError("\n".join([heading, *lines]))


def _chosen(
    trials: Trials, objectives: _Objectives, region: Region, count: int | None
) -> np.ndarray:
    """Return the best trials that differ from each other, or trials spread along the front."""
    valid = np.flatnonzero((trials.violations == 0) & np.isfinite(trials.costs).all(1))
    if not len(valid):
        raise objectives.failure(trials)
    if trials.costs.shape[1] > 1:
        return valid[_along_front(trials.costs[valid], count or FRONT_DESIGNS)]
    steps, costs = region.steps(DIFFERENT), trials.costs[valid, 0]
    return valid[distinct_best(trials.positions[valid], costs, steps, count or DESIGNS)]


def _along_front(costs: np.ndarray, count: int) -> np.ndarray:
    """Return the places of `count` costs on their front: its ends, then its widest gaps' middles.

    A point that gains next to nothing in one goal for a large loss in another is no part of it
    (α-dominance, Ikeda et al. 2001). At a limit of one goal, such a point would be the front's end.
    """
    front = pareto_front(costs)
    costs = (costs[front] - costs[front].min(0)) / np.maximum(np.ptp(costs[front], axis=0), TINY)
    kept = pareto_front(costs + LEAST_GAIN * costs.sum(1, keepdims=True))
    front, costs = front[kept], costs[kept]
    picks = list(dict.fromkeys(costs.argmin(0)))
    gaps = np.linalg.norm(costs[:, None] - costs[picks], axis=2).min(1)
    while len(picks) < min(len(front), count):
        picks.append(gaps.argmax())
        gaps = np.minimum(gaps, np.linalg.norm(costs - costs[picks[-1]], axis=1))
    return front[picks[:count]]


def _cells(column: Column, values: np.ndarray, whole: bool) -> object:
    """Return a column of designs as labels, dates, whole numbers or fractions."""
    if column.kind == "category":
        return plain_cells(column, values)
    if column.kind == "date":
        return as_datetimes(values)
    exact = whole and (values % 1 == 0).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if exact else values


def _predictions(
    model: Model, inputs: pd.DataFrame, level: float
) -> tuple[pd.DataFrame, list[str]]:
    """Return what `predict` gives, with intervals if the model has any, and notes on those."""
    interval, note = None, None
    if not model.schema.classes:
        try:
            interval, note = level, model.check_interval(level)
        except InputError as error:
            note = str(error)
    with catch_warnings():
        simplefilter("ignore", ExtrapolatedIntervalWarning)
        return model.predict(inputs, interval=interval, warnings=True), [note] if note else []


def _beyond_targets(
    schema: Schema, predicted: pd.DataFrame, training: Rows | None
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each target that designs take outside its training range, their mask and the range."""
    if schema.classes or training is None or training.y is None:
        return
    ranges = np.transpose([np.fmin.reduce(training.y), np.fmax.reduce(training.y)])
    for name, ends in zip(schema.targets, ranges, strict=True):
        if (beyond := outside(predicted[f"predicted_{name}"].to_numpy(), ends)).any():
            yield name, beyond, ends


def _nearest_columns(schema: Schema, nearest: Rows) -> dict[str, object]:
    columns: dict[str, object] = {"nearest_row": nearest.numbers}
    for name, values in zip(schema.targets, () if nearest.y is None else nearest.y.T, strict=False):
        column = Column(name, "category" if schema.classes else "numeric", schema.classes)
        columns[f"nearest_{name}"] = _cells(column, values, False)
    return columns
