"""What a model knows of its table: enough to turn any sibling table into the same numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from psodbn_cli.data.conventions import Conventions
from psodbn_cli.data.names import listed, locate
from psodbn_cli.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["numeric", "category", "date", "text"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # a category's labels, sorted


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Column, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...] = ()  # empty for regression
    conventions: Conventions = field(default_factory=Conventions)
    positive: int | None = None  # of two classes, the one of interest
    threshold: float | None = None  # the probability from which it is predicted; None: if likelier

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs' names, then the targets'."""
        return (*(column.name for column in self.inputs), *self.targets)

    @property
    def texts(self) -> tuple[Column, ...]:
        return tuple(column for column in self.inputs if column.kind == "text")

    def predicted_classes(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the code of the class that each row of (rows, classes) is given."""
        if self.positive is None or self.threshold is None:
            return probabilities.argmax(1)
        reached = probabilities[:, self.positive] >= self.threshold
        return np.where(reached, self.positive, 1 - self.positive)

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the inputs as a (rows, inputs) matrix, with NaN where a value is missing.

        A date is days since 1970. A category is its index among the levels, or -1 if unseen. Free
        text is a code that equal texts share.
        """
        return self.values(frame, self.inputs)

    def target_matrix(self, frame: pd.DataFrame) -> np.ndarray | None:
        """Return the (rows, targets), coded like the inputs, or None if a target is absent."""
        if not set(self.targets) <= set(locate(self.names, frame.columns)):
            return None
        kind: Kind = "category" if self.classes else "numeric"
        return self.values(frame, [Column(name, kind, self.classes) for name in self.targets])

    def text_matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the (rows, text inputs) strings of a table that `matrix` accepts."""
        from psodbn_cli.data.words import plain_texts

        found = locate(self.names, frame.columns)
        columns = (frame.iloc[:, found[column.name]] for column in self.texts)
        return np.stack([plain_texts(cells, self.conventions.missing) for cells in columns], 1)

    def values(self, frame: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
        """Read any columns of a table by this schema's conventions, as (rows, columns)."""
        from psodbn_cli.data.parser import CellParser  # spares workers the import of pandas

        wanted = [column.name for column in columns]
        found = locate([*dict.fromkeys([*self.names, *wanted])], frame.columns)
        absent = [name for name in wanted if name not in found]
        if absent:
            raise InputError(
                f"the table has no column {listed(absent)}, which the model needs. "
                f"Its columns are {listed(frame.columns)}."
            )
        parser = CellParser(frame, self.conventions)
        matrix, cells = np.empty((len(columns), len(frame))), [c for _, c in frame.items()]
        for values, column in zip(matrix, columns, strict=True):
            is_target = column.name in self.targets
            values[:] = parser.values(
                cells[found[column.name]], column.kind, column.levels, is_target
            )
        return matrix.T
