"""Giving each column of a table its role: target, time, group, input or left out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from psodbn_cli.data.columns import (
    COUNTER,
    VARIED,
    ColumnReader,
    TypedColumn,
    check_levels,
    why_useless,
)
from psodbn_cli.data.identifiers import choose_group
from psodbn_cli.data.names import find, fold, listed, select
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.target_columns import assume_targets, read_targets
from psodbn_cli.data.time_column import find_time, named_time
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number


@dataclass(frozen=True)
class Role:
    """What a run does with one column, as `check` shows it."""

    name: str
    role: Literal["input", "target", "time", "group", "series", "left out"]
    kind: str  # a Column's kind; empty for a column that was not read
    detail: str


class ColumnRoles:
    """The typed columns of a training table, by role. No input's role depends on the targets."""

    def __init__(self, reader: ColumnReader, notes: list[str]) -> None:
        self._reader, self._notes = reader, notes
        config, names = reader.config, reader.names
        ignored = select(config.ignore, names, "dataset.ignore")
        self._left_out = dict.fromkeys(ignored, "in dataset.ignore")
        self._features = select(config.features, names, "dataset.features")
        self._named_inputs = {fold(name) for name in (*config.features, *config.categorical)}

        targets = select(config.target, names, "dataset.target")
        time = find(config.time, names, "dataset.time") if config.time else None
        taken = {*targets, time}
        free = [n for n in names if n not in taken and fold(n) not in self._named_inputs]
        self.group = choose_group(reader.parser, config, free, notes)
        if not targets:
            taken = {*ignored, time, self.group}
            free = [name for name in names if name not in taken]
            others = [name for name in free if name not in self._features]
            targets = assume_targets(reader, others or free, notes)
        if self.group in targets or time in targets:
            raise InputError("a target cannot also be dataset.group or dataset.time.")
        self.targets = read_targets(reader, targets, notes)
        self.time = named_time(reader, time) if time else None
        if config.time is None:
            self.time = find_time(reader, {*targets, *ignored, self.group}, notes)
        self.inputs = self._choose_inputs()
        notes += [note for typed in (*self.targets, *self.inputs) for note in typed.notes]

    def _choose_inputs(self) -> list[TypedColumn]:
        """Return the useful columns that have no other role, and note why others are left out."""
        chosen = set(self._features or self._reader.names)
        asked_for = {fold(name) for name in self._reader.config.features}
        taken = {target.column.name for target in self.targets} | {self.group}
        useless: dict[str, list[str]] = {}
        inputs = []
        for name in self._reader.names:
            if name in taken and self._reader.config.horizon:  # its past is an input
                inputs.append(self._reader(name))
            if name in taken or name in self._left_out:
                continue
            if name not in chosen:
                self._left_out[name] = "not in dataset.features"
                continue
            typed = self._reader(name)
            if why := why_useless(typed, fold(name) in self._named_inputs or typed is self.time):
                useless.setdefault(why, []).append(name)
            else:
                inputs.append(typed)

        if self.time and fold(self.time.column.name) not in asked_for:
            # Later dates are all outside the range that a net was trained on.
            inputs = [typed for typed in inputs if typed is not self.time] or inputs
        if not inputs and COUNTER in useless:  # then it is the x of a curve
            inputs = [self._reader(name) for name in useless.pop(COUNTER)]
        for why, names in useless.items():
            self._left_out |= dict.fromkeys(names, why)
        said = [f"{listed(names)}: {why}." for why, names in useless.items()]
        for reason, (why, names) in zip(said, useless.items(), strict=True):
            self._notes.append(Omission(f"Left out {reason}{self._how_to_keep(why, names[0])}"))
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
            words = " or, for its words, in dataset.text" * self._reader.reads_text
            return f" To learn from it, list it in dataset.categorical{words}."
        return ""

    def roles(self) -> tuple[Role, ...]:
        """Return the role of every column, in the table's order."""
        inputs = {typed.column.name for typed in self.inputs}
        targets = {typed.column.name for typed in self.targets}
        roles = []
        for name in self._reader.names:
            typed = self._reader.typed.get(name)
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
