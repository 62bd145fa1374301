"""Choosing the target columns of a training table, and typing them."""

import re
from functools import partial

import numpy as np

from psodbn_cli.data.codes import AMBIGUOUS_LABELS
from psodbn_cli.data.columns import (
    ColumnReader,
    TypedColumn,
    categories,
    check_levels,
    infer,
    numeric,
    times_in_hours,
)
from psodbn_cli.data.dates import holds_unix_times
from psodbn_cli.data.identifiers import counts_rows, is_id_name, is_row_id
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError


def assume_targets(reader: ColumnReader, free: list[str], notes: list[str]) -> list[str]:
    """Return the last of the `free` columns that is no date, ID or text, or all of its matrix."""
    could_be_target = partial(_could_be_target, reader)
    name = next(filter(could_be_target, reversed(free)), None)
    if name is None:
        raise InputError("no column is left to be the target. Set dataset.target.")
    if not reader.config.horizon and counts_rows(reader.parser.numbers(reader.frame[name])[0]):
        raise InputError(
            f"the last column, {name!r}, counts the rows, so it is not assumed to be the "
            "target. Name the target in dataset.target."
        )
    # Of several MATLAB matrices, none is part input and part target.
    variable = re.sub(r"_\d+$", "", name)
    columns = [other for other in free if re.fullmatch(rf"{re.escape(variable)}_\d+", other)]
    rest = filter(could_be_target, (other for other in free if other not in columns))
    if reader.parser.conventions.positions and len(columns) > 1 and any(rest):
        notes.append(
            f"The targets are the {len(columns):,} columns of {variable!r}, the last variable. "
            "Set dataset.target to change that."
        )
        return columns
    place = "the last column" + " that is no date, ID or text" * (name != free[-1])
    notes.append(f"The target is {name!r}, {place}. Set dataset.target to change that.")
    return [name]


def read_targets(reader: ColumnReader, names: list[str], notes: list[str]) -> list[TypedColumn]:
    """Type the targets as numbers or classes, and refuse those that cannot be learnt."""
    must_vary = len(names) == 1 or bool(reader.config.horizon)
    targets = [_read_target(reader, name, must_vary) for name in names]
    if len(targets) > 1 and any(target.column.levels for target in targets):
        raise InputError(
            f"classification takes one target, but dataset.target names {listed(names)}."
        )
    constant = [target.column.name for target in targets if not np.ptp(target.present)]
    if constant == names:
        raise InputError(f"the targets {listed(names)} are all constant. Check dataset.target.")
    if constant:
        notes.append(f"Predicted as a constant, having one value in every row: {listed(constant)}.")
    return targets


def _could_be_target(reader: ColumnReader, name: str) -> bool:
    cells = reader.frame[name]
    if reader.is_text(name) or reader.parser.holds_dates(cells) or holds_unix_times(cells):
        return False
    return not (is_id_name(name) and is_row_id(name, reader.parser.numbers(cells)[0]))


def _read_target(reader: ColumnReader, name: str, must_vary: bool) -> TypedColumn:
    cells, parser, task = reader.frame[name], reader.parser, reader.config.task
    case_sensitive = reader.config.case_sensitive
    real = {"none"}  # people name the class with no fault or disease so
    if task == "regression":
        target = times_in_hours(cells, parser) or numeric(cells, *parser.numbers(cells))
    elif task == "classification" or name in reader.categorical:
        target = categories(cells, parser, case_sensitive, real)
    else:
        target = infer(cells, parser, case_sensitive, real)
    words = set(target.column.levels) - {"True", "False"}
    if any(level[0].isalpha() or not level[-1].isdigit() for level in words):
        # Among words, NA may be a class too. `check_codes` asks about it.
        target = categories(cells, parser, case_sensitive, real | AMBIGUOUS_LABELS)
    reader.typed[name] = target
    present, levels = target.present, target.column.levels
    if not len(present) or (must_vary and present.min() == present.max()):
        problem = "has the same value in every row" if len(present) else "is empty"
    elif target.column.kind == "date":
        problem = "holds dates"
    elif len(levels) > max(20, len(present) / 2):
        problem = f"has {len(levels):,} classes in {len(present):,} rows, too many to learn"
    else:
        check_levels(target.column, "Merge rare classes.")
        return target
    if not reader.config.target:
        raise InputError(
            f"the last column, {name!r}, {problem}. Name the target in dataset.target."
        )
    raise InputError(f"the target {name!r} {problem}. Check dataset.target and dataset.task.")
