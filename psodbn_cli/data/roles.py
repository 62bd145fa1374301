"""Giving each column of a table its role: target, time, group, input or left out."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.cells import is_blank, sample
from psodbn_cli.data.codes import AMBIGUOUS_LABELS
from psodbn_cli.data.columns import (
    COUNTER,
    VARIED,
    LabelRules,
    TypedColumn,
    categories,
    check_levels,
    clock_times,
    free_text,
    infer,
    numeric,
    why_useless,
)
from psodbn_cli.data.dates import holds_unix_times, is_time_name
from psodbn_cli.data.identifiers import counts_rows, holds_ids, is_id_name, is_row_id
from psodbn_cli.data.names import find, fold, listed, select
from psodbn_cli.data.notes import Notes
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.words import is_prose
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number

_YEAR = r"(?:19|20)\d\d"
_FEWEST_GROUPS = 5  # with fewer, there are none to spare for the test and the folds


@dataclass(frozen=True)
class Role:
    """What a run does with one column, as `check` shows it."""

    name: str
    role: Literal["input", "target", "time", "group", "series", "left out"]
    kind: str  # a Column's kind; empty for a column that was not read
    detail: str


class ColumnRoles:
    """The typed columns of a training table, by role. No input's role depends on the targets."""

    def __init__(
        self, parser: CellParser, config: DatasetConfig, reads_text: bool, notes: Notes
    ) -> None:
        self._parser, self._config, self._reads_text = parser, config, reads_text
        self._notes = notes
        self._names = names = list(parser.frame.columns)
        self._categorical = set(select(config.categorical, names, "dataset.categorical"))
        self._text = set(select(config.text, names, "dataset.text"))
        if self._text and not reads_text:
            raise InputError("dataset.text is for the structure and ecbo modes, without a horizon.")
        self._left_out = dict.fromkeys(
            select(config.ignore, names, "dataset.ignore"), "in dataset.ignore"
        )
        self._features = select(config.features, names, "dataset.features")
        self._named_inputs = {fold(name) for name in (*config.features, *config.categorical)}
        self._typed: dict[str, TypedColumn] = {}

        targets = select(config.target, names, "dataset.target")
        time = find(config.time, names, "dataset.time") if config.time else None
        self.group = self._choose_group({*targets, time})
        self.targets = self._read_targets(targets or self._assume_targets(time), time)
        self.time = self._named_time(time) if time else None
        if config.time is None:
            self.time = self._find_time()
        self.inputs = self._choose_inputs()
        for typed in (*self.targets, *self.inputs):
            notes.add(*typed.notes)

    def _type(self, name: str) -> TypedColumn:
        if name not in self._typed:
            cells, rules = self._parser.frame[name], LabelRules(self._config.case_sensitive)
            if self._is_text(name):
                self._typed[name] = free_text(cells, self._parser)
            else:
                read = categories if name in self._categorical else infer
                self._typed[name] = read(cells, self._parser, rules)
        return self._typed[name]

    def _is_text(self, name: str) -> bool:
        open_to_guess = self._reads_text and name not in self._categorical
        return name in self._text or (open_to_guess and is_prose(self._parser.frame[name]))

    def _choose_group(self, taken: set[str | None]) -> str | None:
        """Return the named group, or the column that is named like an ID and repeats."""
        config = self._config
        if config.group:
            return find(config.group, self._names, "dataset.group")
        if config.group is False or config.horizon:
            return None
        counts = {
            name: count
            for name in self._names
            if name not in taken and fold(name) not in self._named_inputs
            if holds_ids(self._parser.frame[name]) and (count := self._count_repeated_ids(name))
        }
        usable = [name for name, count in counts.items() if count >= _FEWEST_GROUPS]
        if len(usable) > 1:
            raise InputError(
                f"{listed(usable)} are named like IDs and repeat. To test on unseen IDs, name one "
                f"as in dataset.group: {usable[0]}. To split by row, set dataset.group: false."
            )
        for name in usable:
            if name == self._names[-1] and not config.target:
                raise InputError(
                    f"the last column, {name!r}, may be the target or an ID that groups the rows. "
                    "Name the target in dataset.target."
                )
            self._notes.omit(
                f"{name!r} is an ID that repeats, so it is no input and each of its "
                f"{counts[name]:,} values stays on one side of the split. To split by row and "
                "learn from it, set dataset.group: false."
            )
            return name
        if few := [name for name, count in counts.items() if count > 1]:
            self._notes.add(
                f"{listed(few)} has too few IDs to keep each on one side of the split. "
                "To do so anyway, set dataset.group."
            )
        return None

    def _count_repeated_ids(self, name: str) -> int:
        """Count a column's IDs, or return 0 if none repeats or if they are measurements."""
        cells = self._parser.frame[name]
        ids = cells[~is_blank(cells)]
        if (count := ids.nunique()) == len(ids):
            return 0
        values, bad = self._parser.numbers(cells)
        return count if bad.any() or not (values % 1 > 0).any() else 0

    def _assume_targets(self, time: str | None) -> list[str]:
        free = [n for n in self._names if n not in self._left_out.keys() | {time, self.group}]
        free = [name for name in free if name not in self._features] or free
        name = next(filter(self._could_be_target, reversed(free)), None)
        if name is None:
            raise InputError("no column is left to be the target. Set dataset.target.")
        if not self._config.horizon and counts_rows(self._numbers(name)):
            raise InputError(
                f"the last column, {name!r}, counts the rows, so it is not assumed to be the "
                "target. Name the target in dataset.target."
            )
        # Of several MATLAB matrices, none is part input and part target.
        variable = re.sub(r"_\d+$", "", name)
        columns = [other for other in free if re.fullmatch(rf"{re.escape(variable)}_\d+", other)]
        rest = filter(self._could_be_target, (other for other in free if other not in columns))
        if self._parser.conventions.positions and len(columns) > 1 and any(rest):
            self._notes.add(
                f"The targets are the {len(columns):,} columns of {variable!r}, the last variable. "
                "Set dataset.target to change that."
            )
            return columns
        place = "the last column" + " that is no date, ID or text" * (name != free[-1])
        self._notes.add(f"The target is {name!r}, {place}. Set dataset.target to change that.")
        return [name]

    def _read_targets(self, names: list[str], time: str | None) -> list[TypedColumn]:
        if self.group in names or time in names:
            raise InputError("a target cannot also be dataset.group or dataset.time.")
        must_vary = len(names) == 1 or bool(self._config.horizon)
        targets = [self._target(name, must_vary) for name in names]
        if len(targets) > 1 and any(target.column.levels for target in targets):
            raise InputError(
                f"classification takes one target, but dataset.target names {listed(names)}."
            )
        constant = [target.column.name for target in targets if not np.ptp(target.present)]
        if constant == names:
            raise InputError(f"the targets {listed(names)} are all constant. Check dataset.target.")
        if constant:
            self._notes.add(
                f"Predicted as a constant, having one value in every row: {listed(constant)}."
            )
        return targets

    def _could_be_target(self, name: str) -> bool:
        cells = self._parser.frame[name]
        if self._is_text(name) or self._parser.holds_dates(cells) or holds_unix_times(cells):
            return False
        return not (is_id_name(name) and is_row_id(name, self._numbers(name)))

    def _numbers(self, name: str) -> np.ndarray:
        return self._parser.numbers(self._parser.frame[name])[0]

    def _target(self, name: str, must_vary: bool) -> TypedColumn:
        cells, parser, task = self._parser.frame[name], self._parser, self._config.task
        # None is how people name the class with no fault or disease.
        rules = LabelRules(self._config.case_sensitive, {"none"})
        if task == "regression":
            target = clock_times(cells, parser) or numeric(cells, *parser.numbers(cells))
        elif task == "classification" or name in self._categorical:
            target = categories(cells, parser, rules)
        else:
            target = infer(cells, parser, rules)
        words = set(target.column.levels) - {"True", "False"}
        if any(level[0].isalpha() or not level[-1].isdigit() for level in words):
            rules = LabelRules(rules.case_sensitive, {"none", *AMBIGUOUS_LABELS})
            target = categories(cells, parser, rules)  # `settle_codes` asks about such a class
        self._typed[name] = target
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
        if not self._config.target:
            raise InputError(
                f"the last column, {name!r}, {problem}. Name the target in dataset.target."
            )
        raise InputError(f"the target {name!r} {problem}. Check dataset.target and dataset.task.")

    def _named_time(self, name: str) -> TypedColumn:
        time = self._type(name)
        if time.column.kind in ("category", "text"):
            self._parser.dates(self._parser.frame[name])  # names the cell that is no date
            raise InputError(f"dataset.time: {name!r} cannot also be in dataset.categorical.")
        return time

    def _find_time(self) -> TypedColumn | None:
        """Return the dates that are named as the time or that order the file, even if no input."""
        taken = {target.column.name for target in self.targets} | {self.group, *self._left_out}
        dates = []
        for name, cells in self._parser.frame.items():
            if name in taken:
                continue
            unix = holds_unix_times(cells)
            # A column that is no input may be written in any way, so it is typed only if need be.
            if self._features and not (unix or self._parser.holds_dates(cells)):
                continue
            typed = self._type(str(name))
            if typed.column.kind == "date" or (unix and typed.column.kind == "numeric"):
                dates += [] if why_useless(typed, asked_for=True) else [typed]
        full = [typed for typed in dates if np.isnan(typed.values).mean() < 0.1]
        named = [typed for typed in full if is_time_name(typed.column.name)]
        axes = named or [typed for typed in full if _direction(typed)]
        if self._config.horizon and len(full) == 1:  # even in no order, as in stacked series
            axes = full
        if len(axes) > 1 and {*map(_direction, axes)} not in ({1}, {-1}):
            raise InputError(
                f"{listed(typed.column.name for typed in axes)} put the rows in different orders. "
                "Name one in dataset.time, or set dataset.time: false to split at random."
            )
        if axes:
            time = max(axes, key=lambda typed: len(pd.unique(typed.present)))
            self._notes.add(
                f"{time.column.name!r} is the time, which orders the rows. "
                "If it is an input like any other, set dataset.time: false."
            )
            return time
        self._refuse_unread_time(taken)
        if dates:
            self._notes.add(
                f"The dates in {listed(typed.column.name for typed in dates)} do not order the "
                "rows. To test on the latest rows, set dataset.time."
            )
        return None

    def _refuse_unread_time(self, taken: set[str | None]) -> None:
        """Stop at a column that is named as the time and has years, but in an unknown spelling."""
        for name, cells in self._parser.frame.items():
            if name in taken or name in self._categorical or not is_time_name(str(name)):
                continue
            text = sample(cells[~is_blank(cells)]).astype("string")
            if (
                self._config.horizon
                and text.str.match(_YEAR).all()
                and text.is_monotonic_increasing
            ):
                continue  # such as 2021-W05, oldest first, which is how a forecast reads the file
            dated = text.str.contains(_YEAR).all() and text.nunique() > len(text) / 2
            if dated and self._type(str(name)).column.kind in ("category", "text"):
                raise InputError(
                    f"{name!r} is named as the time, but {listed(text[:1])} is no known way to "
                    "write a date. Set dataset.date_format, such as '%H:%M %d/%m/%Y'. To use no "
                    "time, set dataset.time: false; a forecast then needs the oldest row first."
                )

    def _choose_inputs(self) -> list[TypedColumn]:
        chosen = set(self._features or self._names)
        asked_for = {fold(name) for name in self._config.features}
        taken = {target.column.name for target in self.targets} | {self.group}
        useless: dict[str, list[str]] = {}
        inputs = []
        for name in self._names:
            if name in taken and self._config.horizon:  # its past is an input of its forecast
                inputs.append(self._typed[name])
            if name in taken or name in self._left_out:
                continue
            if name not in chosen:
                self._left_out[name] = "not in dataset.features"
                continue
            typed = self._type(name)
            if why := why_useless(typed, fold(name) in self._named_inputs or typed is self.time):
                useless.setdefault(why, []).append(name)
            else:
                inputs.append(typed)

        if self.time and fold(self.time.column.name) not in asked_for:
            # Later dates are all outside the range that a net was trained on.
            inputs = [typed for typed in inputs if typed is not self.time] or inputs
        if not inputs and COUNTER in useless:  # then it is the x of a curve
            inputs = [self._typed[name] for name in useless.pop(COUNTER)]
        for why, names in useless.items():
            self._left_out |= dict.fromkeys(names, why)
        said = [f"{listed(names)}: {why}." for why, names in useless.items()]
        for reason, (why, names) in zip(said, useless.items(), strict=True):
            self._notes.omit(f"Left out {reason}{self._how_to_keep(why, names[0])}")
        if not inputs:
            reasons = "".join(f" {reason}" for reason in said)
            raise InputError(
                f"no column is left as an input.{reasons} "
                "Check the file's separator, dataset.features and dataset.ignore."
            )
        for typed in inputs:
            check_levels(typed.column, "List it in dataset.ignore, or merge rare labels.")
        return inputs

    def _how_to_keep(self, why: str, name: str) -> str:
        if why == COUNTER:
            return f' To learn from it, set dataset.features: ["*", {name}].'
        if why == VARIED:
            words = " or, for its words, in dataset.text" * self._reads_text
            return f" To learn from it, list it in dataset.categorical{words}."
        return ""

    def roles(self) -> tuple[Role, ...]:
        inputs = {typed.column.name for typed in self.inputs}
        targets = {typed.column.name for typed in self.targets}
        roles = []
        for name in self._names:
            typed = self._typed.get(name)
            kind, detail = (typed.column.kind, _describe(typed)) if typed else ("", "")
            if name in targets:
                roles.append(Role(name, "target", kind, detail))
            elif name in inputs:
                roles.append(Role(name, "input", kind, detail))
            elif self.time and name == self.time.column.name:
                roles.append(Role(name, "time", kind, detail))
            elif name == self.group:
                roles.append(Role(name, "group", "category", "each group stays on one side"))
            else:
                roles.append(Role(name, "left out", kind, self._left_out[name]))
        return tuple(roles)


def _direction(times: TypedColumn) -> int:
    """Return 1 if the file runs forward in these times, -1 if backward, and otherwise 0."""
    steps = np.diff(times.present)
    return int((steps >= 0).all()) - int((steps <= 0).all())


def _describe(typed: TypedColumn) -> str:
    present = typed.present
    if not len(present):
        return "empty"
    if typed.column.kind == "category":
        detail = f"{len(typed.column.levels):,} labels: {listed(typed.column.levels, 3)}"
    elif typed.column.kind == "text":
        detail = f"{len(np.unique(present)):,} different texts, read as words"
    elif typed.column.kind == "date":
        first, last = np.floor([present.min(), present.max()]).astype("datetime64[D]")
        detail = f"{first} to {last}"
    else:
        detail = f"{number(present.min(), 7)} to {number(present.max(), 7)}"
    blanks = len(typed.values) - len(present)
    return f"{detail}; {blanks:,} missing" if blanks else detail
