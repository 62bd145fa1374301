"""A goal file, read against a model: what to minimise, and what a design must meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.analysis.formulas import (
    Comparison,
    Formula,
    Names,
    parse_comparisons,
    parse_formula,
)
from psodbn_cli.analysis.region import Constraint, Limit, Requirement, Whole
from psodbn_cli.analysis.rows import shown_cell
from psodbn_cli.config.goal import GoalConfig
from psodbn_cli.data.names import find, listed, locate, select
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.model.domain import Domain

DIRECTIONS = {"max": -1, "maximum": -1, "maximise": -1, "maximize": -1}
DIRECTIONS |= {word.replace("max", "min"): 1 for word in DIRECTIONS}


@dataclass(frozen=True)
class Objective:
    name: str
    formula: Formula
    target: str | None  # if it is no more than this target's prediction
    direction: int  # 1 to minimise, −1 to maximise, or 0 to come near `value`
    value: float = 0.0

    @property
    def column(self) -> str:
        """The name of its column in designs.csv."""
        return f"predicted_{self.target}" if self.target else self.name

    def cost(self, values: np.ndarray) -> np.ndarray:
        return self.direction * values if self.direction else np.abs(values - self.value)


@dataclass(frozen=True, eq=False)
class Goal:
    objectives: Sequence[Objective]
    requirements: Sequence[Requirement]  # on the inputs alone: the user's, then the defaults
    outcomes: Sequence[Comparison]  # the constraints that read a prediction
    whole: Sequence[int]  # the inputs that take whole numbers
    notes: Sequence[str]  # on the defaults

    @property
    def formulas(self) -> list[Formula]:
        """The formulas that may read predictions."""
        return [*(aim.formula for aim in self.objectives), *(rule.gap for rule in self.outcomes)]


def read_goal(config: GoalConfig, schema: Schema, domain: Domain) -> Goal:
    """Resolve the goal's names and values, and add the default limits."""
    inputs = [column.name for column in schema.inputs]
    known = _column_names(schema)
    for name, text in config.define.items():
        if name in known:
            raise InputError(f"define: {name!r} is a column already. Choose another name.")
        known[name] = parse_formula(str(text), known, "define")
    objectives = [_objective(text, aim, schema, known) for text, aim in config.goal.items()]
    rules = [
        r for text in config.constraints for r in parse_comparisons(text, known, "constraints")
    ]
    outcomes = [rule for rule in rules if not set(rule.gap.names) <= set(inputs)]

    given = [_fixed(schema, domain, *item) for item in config.fixed.items()]
    held, notes = {limit.input for limit in given}, []
    given += [_bounds(schema, domain, *item) for item in config.bounds.items()]
    if config.whole is not None:
        whole = [inputs.index(name) for name in select(config.whole, inputs, "whole", "input")]
    elif whole := [index for index in domain.whole if index not in held]:
        names = listed(inputs[index] for index in whole)
        notes.append(f"Kept whole, as in the training rows: {names}. `whole` lists such inputs.")
    if not config.extrapolate and (wide := [r for r in given if _passes(r, domain)]):
        notes.append(
            f"The bounds of {listed(inputs[limit.input] for limit in wide)} pass the training "
            "range, to which the search kept. `extrapolate: true` lets it go beyond."
        )
    why = "" if config.whole else ", as in the training rows (`whole` lists such inputs)"
    requirements: list[Requirement] = [
        *given,
        *(Constraint(rule) for rule in rules if rule not in outcomes),
        *_training_ranges(schema, domain, given, config.extrapolate),
        *(Whole(f"{inputs[index]} is a whole number{why}", index) for index in whole),
    ]
    return Goal(objectives, requirements, outcomes, whole, notes)


def _column_names(schema: Schema) -> dict[str, Formula | str]:
    """Return the columns that a formula may name. A target stands for its prediction."""
    if schema.classes:
        outputs = [f"probability_{name}" for name in schema.classes]
    else:
        prefixes = "", "predicted_", "lower_", "upper_"
        outputs = [prefix + name for prefix in prefixes for name in schema.targets]
    refused = {
        column.name: f"calculates with {column.name!r}, which holds labels. Give its label under "
        "fixed, or a list of them under bounds"
        for column in schema.inputs
        if column.kind == "category"
    }
    for name in schema.targets if schema.classes else ():
        refused[name] = f"calculates with {name!r}, which holds classes. Use {listed(outputs)}"
    return {name: Formula.of_column(name) for name in (*schema.names, *outputs)} | refused


def _objective(text: str, aim: Any, schema: Schema, known: Names) -> Objective:
    name = find(text, [*known], "goal") if locate([text], known) else text
    if schema.classes and name in schema.targets:
        name, aim = f"probability_{find(str(aim), schema.classes, 'goal', 'class')}", "max"
    if not isinstance(formula := known.get(name), Formula):
        formula = parse_formula(text, known, "goal")
    if not formula.names:
        raise InputError(f"goal: {text!r} reads no column.")
    target = next((t for t in schema.targets if name in (t, f"predicted_{t}")), None)
    if direction := DIRECTIONS.get(str(aim).lower()):
        return Objective(name, formula, target, direction)
    value = _number(aim, f"goal: {text} needs max, min or a number")
    return Objective(name, formula, target, 0, value)


def _passes(limit: Limit, domain: Domain) -> bool:
    low, high = domain.extremes[:, limit.input]
    return bool(-np.inf < limit.low < low or high < limit.high < np.inf)


def _fixed(schema: Schema, domain: Domain, name: str, given: Any) -> Limit:
    index, column = _input(schema, name, "fixed")
    value = np.nan if pd.isna(given) is True else _value(schema, domain, index, given, "fixed")
    return Limit(f"fixed: {column.name} = {shown_cell(column, value)}", index, value, value)


def _bounds(schema: Schema, domain: Domain, name: str, given: list[Any]) -> Limit:
    index, column = _input(schema, name, "bounds")
    values = [None if v is None else _value(schema, domain, index, v, "bounds") for v in given]
    shown = ", ".join("null" if v is None else shown_cell(column, v) for v in values)
    text = f"bounds: {column.name} in [{shown}]"
    if column.kind == "category":
        return Limit(text, index, labels=frozenset(v for v in values if v is not None))
    if len(values) != 2:
        raise InputError(f"bounds: {column.name} needs [low, high], of which either may be null.")
    low, high = values
    return Limit(text, index, -np.inf if low is None else low, np.inf if high is None else high)


def _training_ranges(
    schema: Schema, domain: Domain, given: Sequence[Limit], extrapolate: bool
) -> list[Limit]:
    """Return each input's training range. When extrapolating, the user's limits replace it."""
    limits = []
    for index, column in enumerate(schema.inputs):
        low, high = domain.extremes[:, index]
        if column.kind == "category" or not np.isfinite(low):
            continue
        ends = f"{shown_cell(column, low)} to {shown_cell(column, high)}"
        for limit in given:
            if extrapolate and limit.input == index:
                low = -np.inf if np.isfinite(limit.low) else low
                high = np.inf if np.isfinite(limit.high) else high
        text = f"{column.name} stays in its training range, {ends}"
        limits.append(Limit(text, index, low, high, assumed=True))
    return limits


def _input(schema: Schema, name: str, key: str) -> tuple[int, Column]:
    names = [column.name for column in schema.inputs]
    if locate([name], schema.names).get(name, 0) >= len(names):
        raise InputError(f"{key}: {name!r} is predicted. Put it under goal or constraints.")
    index = names.index(find(name, names, key, "input"))
    return index, schema.inputs[index]


def _value(schema: Schema, domain: Domain, index: int, given: Any, key: str) -> float:
    """Return a number, a date or a label as `Schema.matrix` would."""
    column = schema.inputs[index]
    if column.kind == "numeric":
        return _number(given, f"{key}: {column.name} needs a number")
    if column.kind == "date":
        try:
            moment = pd.to_datetime(str(given), format="ISO8601", utc=True)
        except ValueError:
            raise InputError(f"{key}: {column.name} needs a date such as 2024-05-31.") from None
        return moment.timestamp() / 86_400
    code = schema.values(pd.DataFrame({column.name: [str(given)]}), [column])[0, 0]
    if code not in domain.levels[column.name]:
        known = listed(column.levels[level] for level in domain.levels[column.name])
        raise InputError(
            f"{key}: no training row has {column.name} = {given!r}. They have {known}."
        )
    return code


def _number(given: Any, demand: str) -> float:
    try:
        if np.isfinite(value := float(given)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"{demand} (got {str(given)[:60]!r}).")
