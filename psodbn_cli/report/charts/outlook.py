"""A forecast with its band, after the recent past."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from psodbn_cli.model.series import STEP, Outlook
from psodbn_cli.report.drawing import Chart, legend_above, panels, time_axis
from psodbn_cli.report.labels import shortened
from psodbn_cli.report.style import BLUE, INK, WIDE

MOST_PANELS = 6


def outlook_chart(outlook: Outlook) -> Chart:
    """Return a panel for each series and target, or for the first few."""
    column = outlook.series
    names = outlook.forecast[column].unique() if column else [None]
    shown = list(product(names, outlook.targets))[:MOST_PANELS]
    figure, grid = panels(WIDE, 1.1 + 1.8 * len(shown), len(shown))
    for axes, (name, target) in zip(grid, shown, strict=True):
        tables = outlook.past, outlook.forecast
        past, coming = (table[table[column] == name] if column else table for table in tables)
        _draw(axes, outlook, past, coming, target)
        axes.set(
            ylabel=shortened(target), title=shortened(f"{column}: {name}", 60) if column else ""
        )
    grid[-1].set_xlabel(shortened(outlook.time or "Steps after the last known value"))
    legend_above(figure, grid[0])
    count = len(names) * len(outlook.targets)
    caption = f"(the first {len(shown)} of {count:,} panels)" * (count > len(shown))
    return Chart("forecast", "Forecast", caption, figure)


def _draw(
    axes: Axes, outlook: Outlook, past: pd.DataFrame, coming: pd.DataFrame, target: str
) -> None:
    before, after = (time_axis(axes, table[outlook.time or STEP]) for table in (past, coming))
    actual = past[f"actual_{target}"].to_numpy()
    axes.plot(before, actual, color=INK, linewidth=1.1, label="Past")

    def joined(side: str) -> np.ndarray:
        """Start from the last known value, so that one step alone shows too."""
        return np.append(actual[-1], coming[f"{side}_{target}"])

    times = np.append(before[-1:], after)
    axes.plot(times, joined("predicted"), color=BLUE, label="Forecast")
    if outlook.level:
        style = {"color": BLUE, "alpha": 0.2, "linewidth": 0}
        band = f"{100 * outlook.level:g}% band"
        axes.fill_between(times, joined("lower"), joined("upper"), label=band, **style)  # type: ignore[arg-type]
