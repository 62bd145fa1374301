"""The range of times that a run uses: `dataset.start` to `dataset.end`."""

import re

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.schema import Column
from psodbn_cli.errors import InputError

RowArrays = dict[str, np.ndarray]  # with a row each: x, y, source, time, series, group, text, test


def in_period(rows: RowArrays, time: Column | None, config: DatasetConfig) -> RowArrays:
    """Keep the rows of the range and, for a forecast, the earlier ones that serve as history."""
    if config.start is None and config.end is None:
        return rows
    if time is None:
        raise InputError("dataset.start and dataset.end need a time column. Set dataset.time.")
    inside = np.flatnonzero(period_mask(rows["time"], time, config))
    if not len(inside):
        first, last = (time_text(value, time) for value in rows["time"][[0, -1]])
        raise InputError(
            f"No row lies between dataset.start and dataset.end: {time.name!r} runs from "
            f"{first} to {last}."
        )
    kept = slice(0 if config.horizon else inside[0], inside[-1] + 1)
    return {key: values[kept] for key, values in rows.items()}


def period_mask(times: np.ndarray, time: Column, config: DatasetConfig) -> np.ndarray:
    """Mask the times from `dataset.start` to `dataset.end`."""
    values = as_datetimes(times) if time.kind == "date" else times
    inside = np.ones(len(times), bool)
    if config.start is not None:
        inside &= values >= _span(config.start, time, "dataset.start")[0]
    if config.end is not None:
        inside &= values <= _span(config.end, time, "dataset.end")[1]
    return inside


def time_text(value: float, time: Column) -> str:
    """Return a value of the time column as an ISO date or a number."""
    if time.kind != "date":
        return f"{value:.15g}"
    return str(np.datetime_as_string(as_datetimes(np.array(value)), "auto"))


def _span(text: str, time: Column, key: str) -> np.ndarray:
    """Return the first and last moment that a text stands for: 2013-05 is all of May."""
    try:
        if time.kind != "date":
            return np.full(2, float(text))
        if re.match(r"\d{4}", text):
            period = pd.Period(text)
            return np.array([period.start_time, period.end_time], "datetime64[ms]")
    except ValueError:
        pass
    wanted = "a date with the year first, such as 2013-05-27" if time.kind == "date" else "a number"
    raise InputError(f"{key}: {text!r} should be {wanted}, as {time.name!r} orders the rows.")
