"""Inputs from the date of the row to forecast."""

from collections.abc import Iterator, Sequence

import numpy as np

from psodbn_cli.data.dates import as_datetimes
from psodbn_cli.data.forecasting.timeline import DAY, WEEK, YEAR, Clock, weekday
from psodbn_cli.data.schema import Column

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
CYCLES = {"time of day": DAY, "weekday": WEEK, "day of month": YEAR / 12, "time of year": YEAR}


def calendar_of(clock: Clock, span: float) -> tuple[str, ...]:
    """Return the cycles that this step resolves, and that so many days hold at least twice."""
    cycles = [name for name, days in CYCLES.items() if 2 * clock.days <= days <= span / 2]
    # Pay days and month ends show in daily figures, and only over many months.
    return tuple(n for n in cycles if n != "day of month" or (clock.days == DAY and span > YEAR))


def calendar_inputs(names: Sequence[str], days: np.ndarray) -> Iterator[tuple[Column, np.ndarray]]:
    """Yield each input of the named cycles, with its values on these days."""
    moments = as_datetimes(days)
    days = moments.astype(float) / 86_400_000  # a time that was computed rounds like one read
    for name in names:
        if name == "weekday":
            yield Column(f"{name} ahead", "category", WEEKDAYS), np.floor(weekday(days))
            continue
        unit = {"time of day": "D", "day of month": "M", "time of year": "Y"}[name]
        elapsed = days - moments.astype(f"M8[{unit}]").astype("M8[D]").astype(float)
        yield Column(f"{name} ahead", "numeric"), (elapsed * (24 if unit == "D" else 1)).round(6)
        if unit != "M":  # the end of a day or a year lies next to its beginning
            angle = 2 * np.pi * (elapsed / CYCLES[name]).round(9)
            yield Column(f"{name} ahead (sine)", "numeric"), np.sin(angle)
            yield Column(f"{name} ahead (cosine)", "numeric"), np.cos(angle)
