"""A table's rows as a model sees them, for the analyses that compare or mix rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.schema import Column
from psodbn_cli.data.topics import TextInputs
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number
from psodbn_cli.model.heads import slices
from psodbn_cli.model.locator import Locator
from psodbn_cli.model.table import Model
from psodbn_cli.model.text import TextModel
from psodbn_cli.nets.inference import on_threads

BLANK, OTHER = "(blank)", "(other)"
THREAD_ROWS = 4096  # the fewest that repay a thread's own call of the model


@dataclass(frozen=True, eq=False)
class Rows:
    numbers: np.ndarray  # (rows,): the data row in its table, from 1
    values: np.ndarray  # (rows, inputs), as `Schema.matrix` gives them
    x: np.ndarray  # (rows, columns), as the ensemble takes them
    y: np.ndarray | None = None  # (rows, targets)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray) -> Self:
        y = None if self.y is None else self.y[rows]
        return type(self)(self.numbers[rows], self.values[rows], self.x[rows], y)

    @classmethod
    def of_frame(cls, model: Model, frame: pd.DataFrame) -> Self:
        """Read the rows of a table that `predict` gives a prediction for."""
        if isinstance(model, Locator):
            wide = model.reception.widened(frame, model.schema)
            signals = model.reception.signals(wide, model.schema)
            strengths = model.signal_range.strengths(signals)
            heard = (~np.isnan(signals) & (model.signal_range.ceiling > 0)).any(axis=1)
            return cls(np.arange(len(wide)) + 1, signals, strengths).take(heard)
        y = None
        with suppress(InputError):  # no analysis depends on the targets
            y = model.schema.target_matrix(frame)
        return cls(np.arange(len(frame)) + 1, model.schema.matrix(frame), model.inputs(frame), y)

    @classmethod
    def of_dataset(cls, model: Model, dataset: Dataset) -> Self:
        """Return the rows of the dataset that the model was trained and tested on."""
        x = dataset.x
        if isinstance(model, Locator):
            x = model.signal_range.strengths(x)
        elif isinstance(model, TextModel):
            x = TextInputs(model.schema, model.topics).matrix(x, dataset.words)
        return cls(dataset.source_rows, dataset.x, x, dataset.y)


def column_owners(model: Model) -> np.ndarray:
    """Return which of `schema.inputs` each of the ensemble's columns is made from."""
    is_text = np.array([column.kind == "text" for column in model.schema.inputs])
    topics = model.topics if isinstance(model, TextModel) else ()
    components = [text.projection.shape[1] for text in topics]
    return np.append(np.flatnonzero(~is_text), np.flatnonzero(is_text).repeat(components or 0))


def model_outputs(model: Model, x: np.ndarray) -> np.ndarray:
    """Return the ensemble's outputs. A member by itself would give a short table to one thread."""
    outputs = np.empty((len(x), len(model.schema.classes or model.schema.targets)))

    def fill(rows: slice) -> None:
        outputs[rows] = model.ensemble(x[rows])

    cores = available_cores()
    on_threads(fill, slices(len(x), max(THREAD_ROWS, -(-len(x) // cores))), cores)
    return outputs


def plain_cells(column: Column, values: np.ndarray | Sequence[float]) -> list[str | float | None]:
    """Return a column of `Schema.matrix` as labels, ISO dates or numbers. A blank is None."""

    def cell(value: float) -> str | float | None:
        if np.isnan(value) or column.kind == "text":
            return None
        if column.kind == "category":
            return column.levels[int(value)] if value >= 0 else None
        if column.kind == "date":
            return str(np.datetime_as_string(as_datetimes(np.array(value)), "auto"))
        return float(value)

    return [*map(cell, values)]


def shown_cell(column: Column, value: float) -> str:
    """Return a value of `Schema.matrix` as text for people."""
    (cell,) = plain_cells(column, [value])
    if cell is None:
        return BLANK if np.isnan(value) else OTHER
    return cell if isinstance(cell, str) else number(cell)
