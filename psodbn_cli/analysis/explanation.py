"""Why a model predicts what it does: Shapley values and partial dependence, input by input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from psodbn_cli.analysis.rows import Rows, model_outputs, plain_cells
from psodbn_cli.analysis.shapley import Predict, Shapley, shapley_values
from psodbn_cli.data.features import sample
from psodbn_cli.data.names import find
from psodbn_cli.data.schema import Column
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import counted, number
from psodbn_cli.model.table import Model

MOST_ROWS, MOST_VALUES = 2000, 2_000_000  # that are explained by default
BACKGROUND_ROWS = 1000
TOP_INPUTS = 12
GRID, CURVES = 16, 100  # of partial dependence: an input's values, and the rows set to each
TAIL = 0.01  # the share of an input's values that the grid leaves out at each end


@dataclass(frozen=True, eq=False)
class Dependence:
    """The outputs of some background rows when one input is set to each value of a grid."""

    input: int
    grid: np.ndarray  # as in `Schema.matrix`; NaN is a blank
    curves: np.ndarray  # (rows, grid, outputs)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `explain`. An output is a target, or the probability of a class."""

    inputs: Sequence[Column]
    outputs: Sequence[str]
    classifies: bool
    rows: Rows
    background: Rows
    shapley: Shapley
    curves: Sequence[Dependence]  # of the inputs that matter most
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.importance.head(TOP_INPUTS).to_string(index=False)}\n{self.summary}"

    @cached_property
    def values(self) -> pd.DataFrame:
        """The content of shap.csv. Several outputs have a line each for every row."""
        rows, inputs, outputs = self.shapley.values.shape
        leading = {"row": self.rows.numbers.repeat(outputs)}
        if outputs > 1:
            leading["class" if self.classifies else "target"] = np.tile(self.outputs, rows)
        leading["base"] = np.tile(self.shapley.base, rows)
        names = [f"input_{c.name}" if c.name in leading else c.name for c in self.inputs]
        values = self.shapley.values.swapaxes(1, 2).reshape(-1, inputs)
        return pd.concat([pd.DataFrame(leading), pd.DataFrame(values, columns=names)], axis=1)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The mean absolute Shapley value of each input for each output, the largest first."""
        order, means = ranked_inputs(self.shapley), np.abs(self.shapley.values).mean(0)
        columns = {f"mean_abs_{name}": means[order, i] for i, name in enumerate(self.outputs)}
        return pd.DataFrame({"input": [self.inputs[i].name for i in order], **columns})

    @cached_property
    def dependence(self) -> pd.DataFrame:
        """The content of dependence.csv: the mean prediction when an input is set to a value."""
        prefix = "probability" if self.classifies else "predicted"
        lines = [
            [column.name, cell, *means]
            for curve in self.curves
            for column in [self.inputs[curve.input]]
            for cell, means in zip(
                plain_cells(column, curve.grid), curve.curves.mean(0), strict=True
            )
        ]
        return pd.DataFrame(
            lines, columns=["input", "value", *(f"{prefix}_{name}" for name in self.outputs)]
        )

    @property
    def error(self) -> float:
        """The estimated RMS error of a Shapley value, as a share of the predictions' SD."""
        return float(
            np.linalg.norm(self.shapley.error) / (np.linalg.norm(self.shapley.spread) or 1)
        )

    @property
    def summary(self) -> str:
        return (
            f"Shapley values of {counted(len(self.rows), 'row')} against "
            f"{counted(len(self.background), 'background row')}. Their sampling error is about "
            f"{number(100 * self.error, 2)}% of the predictions' standard deviation."
        )


def explain_rows(
    model: Model,
    rows: Rows,
    background: Rows,
    target: str | None = None,
    most_rows: int | None = None,
    top: int = TOP_INPUTS,
    samples: int | None = None,
) -> Explanation:
    """Explain the predictions for `rows` by how they differ from those for the background."""
    schema, layout, inputs, notes = model.schema, rows.layout, rows.layout.inputs, []
    if not (len(rows) and len(background)):
        raise InputError("There is no row to explain, or none to compare with.")
    background = background.take(sample(np.arange(len(background)), BACKGROUND_ROWS))
    chosen = _chosen_outputs(model, target, background)
    fitting = max(1, MOST_VALUES // (len(inputs) * len(chosen)))
    if len(rows) > (most_rows := most_rows or min(MOST_ROWS, fitting)):
        notes.append(f"These are {most_rows:,} random rows of {len(rows):,}. --rows sets how many.")
        rows = rows.take(sample(np.arange(len(rows)), most_rows))

    def predict(x: np.ndarray) -> np.ndarray:
        return model_outputs(model, x)[:, chosen]

    shapley = shapley_values(
        predict, rows.x, background.x, layout.categorical, layout.owners, len(inputs), samples
    )
    grids = {
        index: _grid_rows(inputs[index], background.values[:, index])
        for index in ranked_inputs(shapley)[:top]
        if inputs[index].kind != "text"
    }
    curves = _partial_dependence(predict, background, grids)
    outputs = [(schema.classes or schema.targets)[index] for index in chosen]
    return Explanation(
        inputs, outputs, bool(schema.classes), rows, background, shapley, curves, (*notes,)
    )


def ranked_inputs(shapley: Shapley) -> np.ndarray:
    """Return the inputs' numbers, from the most to the least important for all outputs."""
    means = np.abs(shapley.values).mean(0) / np.where(shapley.spread > 0, shapley.spread, 1)
    return np.argsort(-means.sum(1), kind="stable")


def _chosen_outputs(model: Model, target: str | None, background: Rows) -> list[int]:
    """Return the output that was asked for, or else all. Of two classes, one says everything."""
    schema = model.schema
    names = schema.classes or schema.targets
    if target is not None and not (schema.classes and target in {*schema.targets} - {*names}):
        return [
            names.index(find(target, names, "--target", "class" if schema.classes else "target"))
        ]
    if schema.positive is not None:
        return [schema.positive]
    if len(schema.classes) == 2:  # of format 1
        return [int(model_outputs(model, background.x).mean(0).argmin())]
    return list(range(len(names)))


def _grid_rows(column: Column, values: np.ndarray) -> np.ndarray:
    """Return a row for each value of an input's grid: quantiles or common labels, then a blank."""
    known = np.flatnonzero(~np.isnan(values) & ((values >= 0) | (column.kind != "category")))
    _, first, counts = np.unique(values[known], return_index=True, return_counts=True)
    if len(first) > GRID and column.kind == "category":
        first = first[np.sort(np.argsort(-counts, kind="stable")[:GRID])]
    elif len(first) > GRID:  # evenly by rank and by value at once, so that a long tail is drawn
        distinct, ranks = values[known][first], np.cumsum(counts) / len(known)
        low, high = np.searchsorted(ranks, [TAIL, 1 - TAIL])
        low, high = min(low, len(first) - GRID), max(high, GRID - 1)
        inner = slice(low, high + 1)
        place = sum(
            (axis[inner] - axis[low]) / (axis[high] - axis[low]) for axis in (distinct, ranks)
        )
        nearest = np.abs(place - np.linspace(0, 2, GRID)[:, None]).argmin(1)
        first = first[inner][np.unique(nearest)]
    return np.append(known[first], np.flatnonzero(np.isnan(values))[:1])


def _partial_dependence(
    predict: Predict, background: Rows, grids: dict[int, np.ndarray]
) -> list[Dependence]:
    """Return the curves of each input, given the background rows that hold its grid."""
    if not grids:
        return []
    # Rows from all levels of the prediction stand for the background better than random ones.
    order, count = predict(background.x)[:, 0].argsort(kind="stable"), min(CURVES, len(background))
    x = background.x[order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]]
    settings = [
        np.where(background.layout.owners == index, background.x[np.resize(donors, count)], x)
        for index, rows in grids.items()
        for donors in _donors(background, index, rows)
    ]
    outputs = predict(np.vstack(settings)).reshape(len(settings), count, -1).swapaxes(0, 1)
    parts = np.split(outputs, np.cumsum([len(rows) for rows in grids.values()])[:-1], axis=1)
    return [
        Dependence(index, background.values[rows, index], curves)
        for (index, rows), curves in zip(grids.items(), parts, strict=True)
    ]


def _donors(background: Rows, index: int, grid_rows: np.ndarray) -> list[np.ndarray]:
    """Return for each value of the grid the rows that lend an input its columns.

    A value does not settle a series' lags, so those come from all the rows that are nearest to it.
    """
    if np.count_nonzero(background.layout.owners == index) == 1:
        return [*grid_rows[:, None]]
    values = background.values[:, index]
    offsets = np.abs(values[:, None] - values[grid_rows])
    blank = np.isnan(values)[:, None] & np.isnan(values[grid_rows])
    nearest = np.where(blank, 0, np.nan_to_num(offsets, nan=np.inf)).argmin(1)
    return [np.flatnonzero(nearest == place) for place in range(len(grid_rows))]
