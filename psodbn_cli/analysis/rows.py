"""A table's rows as a model sees them, for the analyses that compare or mix rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.forecasting.history import History
from psodbn_cli.data.forecasting.samples import Samples, first_known, has_target
from psodbn_cli.data.period import time_text
from psodbn_cli.data.schema import Column
from psodbn_cli.data.topics import TextInputs
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number
from psodbn_cli.model.locator import Locator
from psodbn_cli.model.series import Forecaster
from psodbn_cli.model.table import Model
from psodbn_cli.model.text import TextModel

BLANK, OTHER = "(blank)", "(other)"


@dataclass(frozen=True, eq=False)
class InputMap:
    """The user's inputs, and which of them each column of `Rows.x` is made from."""

    inputs: Sequence[Column]
    owners: np.ndarray
    categorical: Sequence[bool]  # whether each column holds the codes of labels

    @classmethod
    def of_table(cls, model: Model) -> Self:
        inputs, topics = model.schema.inputs, model.topics if isinstance(model, TextModel) else ()
        is_text = np.array([column.kind == "text" for column in inputs])
        components = [text.projection.shape[1] for text in topics]
        owners = np.append(
            np.flatnonzero(~is_text), np.flatnonzero(is_text).repeat(components or 0)
        )
        return cls(inputs, owners, [inputs[owner].kind == "category" for owner in owners])


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, both as the user gave them and as the ensemble takes them."""

    layout: InputMap
    numbers: np.ndarray  # (rows,): the data row in its table, from 1
    values: np.ndarray  # (rows, inputs), as `Schema.matrix` gives them
    x: np.ndarray  # (rows, columns), as `model_outputs` takes them
    y: np.ndarray | None = None  # (rows, targets)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray) -> Self:
        y = None if self.y is None else self.y[rows]
        return type(self)(self.layout, self.numbers[rows], self.values[rows], self.x[rows], y)

    @classmethod
    def of_frame(cls, model: Model, frame: pd.DataFrame) -> Self:
        """Read the rows of a table that `predict` gives a prediction for."""
        if isinstance(model, Forecaster):
            history = model.read(frame).history
            return cls._of_series(model, history, history.source + 1)
        layout = InputMap.of_table(model)
        if isinstance(model, Locator):
            wide = model.reception.widened(frame, model.schema)
            signals = model.reception.signals(wide, model.schema)
            strengths = model.signal_range.strengths(signals)
            heard = (~np.isnan(signals) & (model.signal_range.ceiling > 0)).any(axis=1)
            return cls(layout, np.arange(len(wide)) + 1, signals, strengths).take(heard)
        values, y = model.schema.matrix(frame), None
        with suppress(InputError):  # no analysis depends on the targets
            y = model.schema.target_matrix(frame)
        return cls(layout, np.arange(len(frame)) + 1, values, model.inputs(frame), y)

    @classmethod
    def of_dataset(cls, model: Model, dataset: Dataset) -> tuple[Self, np.ndarray]:
        """Return the rows that the model was trained and tested on, and their places in it."""
        x, places = dataset.x, np.arange(len(dataset.x))
        if isinstance(model, Forecaster) and (series := dataset.series):
            numbers = np.zeros(len(series.source_rows), int)
            numbers[series.rows] = np.where(dataset.source_rows > 0, places + 1, 0)
            rows = cls._of_series(model, series.history, numbers)
            return replace(rows, numbers=dataset.source_rows[rows.numbers - 1]), rows.numbers - 1
        if isinstance(model, Locator):
            x = model.signal_range.strengths(x)
        elif isinstance(model, TextModel):
            x = TextInputs(model.schema, model.topics).matrix(x, dataset.words)
        return cls(InputMap.of_table(model), dataset.source_rows, dataset.x, x, dataset.y), places

    @classmethod
    def _of_series(cls, model: Forecaster, history: History, numbers: np.ndarray) -> Self:
        """Return the forecasts, from a horizon earlier, for the history's rows of a number above 0.

        A column's lags and means are one input, and so is the calendar. Each target also owns the
        three last groups of columns, which turn the ensemble's outputs into its units.
        """
        schema, design, horizon = model.schema, model.design, model.design.windows.horizon
        first = history.of_rows(first_known(schema, history)) + design.windows.history
        rows = np.flatnonzero(numbers > 0)
        rows = rows[
            (rows - horizon >= first[rows])
            & (rows - horizon <= history.of_rows(history.last(has_target(schema, history)))[rows])
        ]
        if not len(rows):
            needed = design.windows.history + horizon
            raise InputError(f"No row has the {needed:,} rows before it that its forecast needs.")
        samples = Samples(design, schema, history, rows - horizon, np.full(len(rows), horizon))
        inputs, names = list(schema.inputs), [column.name for column in schema.inputs]
        values = [
            history.carried_forward(cells)[rows - horizon * (name not in design.known)]
            for name, cells in zip(names, history.x.T, strict=True)
        ]
        if model.time and design.calendar:
            inputs, values = [*inputs, model.time], [*values, history.times[rows]]
        # The step has no source either, but is the same in every row.
        sources = [item.source for item in samples.inputs] + [*schema.targets] * 3
        owners = np.array([names.index(name) if name else len(inputs) - 1 for name in sources])
        categorical = [item.column.kind == "category" for item in samples.inputs]
        layout = InputMap(inputs, owners, categorical + [False] * 3 * len(schema.targets))
        floor = np.where(np.isinf(samples.floor), np.nan, samples.floor)
        x = np.hstack([samples.matrix(), samples.base, samples.scale, floor])
        return cls(layout, numbers[rows], np.transpose(values), x)


def model_outputs(model: Model, x: np.ndarray) -> np.ndarray:
    """Return the targets or the probabilities of the classes, for rows of `Rows.x`."""
    added = 3 * len(model.schema.targets) * isinstance(model, Forecaster)
    x, units = np.hsplit(x, [x.shape[1] - added])
    outputs = model.ensemble(x, prediction_threads())
    if not isinstance(model, Forecaster):
        return outputs
    base, scale, floor = np.hsplit(units, 3)
    return np.fmax(base + scale * outputs, floor)


def plain_cells(column: Column, values: np.ndarray | Sequence[float]) -> list[str | float | None]:
    """Return a column of `Schema.matrix` as labels, ISO dates or numbers. A blank is None."""

    def cell(value: float) -> str | float | None:
        if np.isnan(value) or column.kind == "text":
            return None
        if column.kind == "category":
            return column.levels[int(value)] if value >= 0 else None
        return time_text(value, column) if column.kind == "date" else float(value)

    return [*map(cell, values)]


def shown_cell(column: Column, value: float) -> str:
    """Return a value of `Schema.matrix` as text for people."""
    (cell,) = plain_cells(column, [value])
    if cell is None:
        return BLANK if np.isnan(value) else OTHER
    return cell if isinstance(cell, str) else number(cell)
