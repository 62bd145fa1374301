"""`plot_forecast`: the figure of `psodbn forecast`, from Python."""

from typing import Any

from matplotlib.figure import Figure

from psodbn_cli.api.errors import argument_errors
from psodbn_cli.errors import InputError
from psodbn_cli.model.conformal import DEFAULT_LEVEL
from psodbn_cli.model.series import Forecaster
from psodbn_cli.model.table import Model
from psodbn_cli.report.charts.outlook import outlook_chart
from psodbn_cli.report.style import styled


def plot_forecast(model: Model, data: Any, *, interval: float | None = DEFAULT_LEVEL) -> Figure:
    """Return a figure of `model.forecast(data)` after the recent past, for up to six series."""
    with argument_errors():
        if not isinstance(model, Forecaster):
            raise InputError("This model is no forecast. Train one with dataset.horizon.")
        outlook = model.outlook(data, interval)
    with styled(outlook.texts):
        return outlook_chart(outlook).figure
