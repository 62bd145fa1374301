"""The rows that a program gives a model, in any usual container, as a DataFrame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from psodbn_cli.data.names import listed, locate
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.table import index_columns
from psodbn_cli.errors import InputError

_ACCEPTED = "Give a DataFrame, a dict of values or of columns, a list of dicts, or an array."


def as_frame(rows: Any, schema: Schema) -> pd.DataFrame:
    """Return `rows` as a table. Columns without names are taken for the inputs, in their order.

    If the training table had no names either, its unused columns may be among them.
    """
    inputs = [column.name for column in schema.inputs]
    unnamed = [name for name in schema.conventions.positions if name not in schema.targets]
    try:
        if unnamed and np.shape(rows)[1:] == (len(unnamed),) != (len(inputs),):
            inputs = unnamed
        if isinstance(rows, pd.DataFrame):
            return _named(rows, inputs if unnamed else [])
        return _converted(rows, inputs)
    except (ValueError, TypeError) as error:
        raise InputError(f"The rows make no table ({error}). {_ACCEPTED}") from error


def _named(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return the frame with `names` for numbered columns, and its index as training reads it."""
    if isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] == len(names):
        return frame.set_axis(names, axis=1)
    index = index_columns(frame)
    absent = {name: level for name, level in index.items() if not locate([name], frame.columns)}
    return frame.assign(**absent) if absent else frame


def _converted(rows: Any, inputs: Sequence[str]) -> pd.DataFrame:
    if hasattr(rows, "to_pandas"):  # Arrow and Polars
        return _named(rows.to_pandas(), [])
    if isinstance(rows, pd.Series):
        if len(inputs) == 1 and not locate(inputs, rows.index):
            return _named(rows.to_frame(inputs[0]), [])
        return rows.to_frame().T.infer_objects()  # one row, labelled by its columns
    if isinstance(rows, Mapping):
        return pd.DataFrame(dict(rows) if any(map(is_list_like, rows.values())) else [dict(rows)])
    if not isinstance(rows, list | tuple | np.ndarray):
        raise InputError(f"A model cannot predict from a {type(rows).__name__}. {_ACCEPTED}")
    if isinstance(rows, np.ndarray):
        named = bool(rows.dtype.names)
    else:
        named = all(isinstance(row, Mapping | pd.Series) or hasattr(row, "_fields") for row in rows)
    return pd.DataFrame(rows) if named and len(rows) else _by_position(rows, inputs)


def _by_position(rows: Any, inputs: Sequence[str]) -> pd.DataFrame:
    cells = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    shape = cells.shape
    if cells.ndim == 1 and (len(inputs) == 1 or len(cells) in (0, len(inputs))):
        cells = cells.reshape(-1, len(inputs))
    if cells.shape[1:] != (len(inputs),):
        raise InputError(
            f"An array needs the shape (rows, {len(inputs)}), with the columns {listed(inputs)} "
            f"in that order. This one has the shape {shape}."
        )
    return pd.DataFrame(cells, columns=list(inputs)).infer_objects()
