"""The forecast that a table's dates suggest, for `init`."""

from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.dataset import build_dataset
from psodbn_cli.data.dates import holds_unix_times, is_time_name, is_year_name
from psodbn_cli.data.forecasting.series import Series
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.table import Table
from psodbn_cli.errors import InputError

MOST_CANDIDATES = 3  # columns that are tried as the one that tells series apart


def suggested_forecast(table: Table, config: DatasetConfig) -> tuple[dict[str, Any], Series] | None:
    """Return the settings under which the table is one or more series, and those series.

    The horizon is the shortest season: a day of hours, a week of days or a year of months.
    """
    parser, frame = CellParser.of(table, config), table.frame
    attempts: list[dict[str, Any]]
    if frame.shape[1] == 1 or any(
        parser.holds_dates(cells) or holds_unix_times(cells) for _, cells in frame.items()
    ):
        attempts = [{}, *({"series": column} for column in _labels(frame))]
    else:  # as one series only, since repeating years may stand beside a column of months
        attempts = [{"time": name} for name in frame if is_year_name(name)]
    for attempt in attempts:
        settings = {"horizon": 1} | attempt
        try:
            series = build_dataset(table, config.model_copy(update=settings)).series
        except InputError:
            continue
        assert series
        time, clock = series.time, series.clock
        if time and not (clock.regular or clock.open_steps or is_time_name(time.name)):
            return None  # such as dates of birth
        return settings | {"horizon": min(series.design.seasons, default=1)}, series
    return None


def _labels(frame: pd.DataFrame) -> list[str]:
    """Return the columns whose values each fill many rows, those with the most values first."""
    counts = frame.nunique() if frame.shape[1] <= 100 else pd.Series()
    counts = counts[(counts > 1) & (counts <= len(frame) / 20)]
    return [str(name) for name in counts.index[np.argsort(-counts.to_numpy())][:MOST_CANDIDATES]]
