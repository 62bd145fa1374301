"""The step between a series' times: whether it is regular, its seasons, and the times to come."""

from dataclasses import dataclass, replace

import numpy as np

from psodbn_cli.data.dates import as_datetimes, unix_ticks

HOUR, DAY, WEEK, YEAR = 1 / 24, 1.0, 7.0, 365.25  # in days, as dates are
JITTER = 0.05  # of a step: enough for the hour that daylight saving adds to a day
FILLED = 0.5  # of a clock's ticks must have a row
CYCLES = 2.5  # how often a season must fit into a series


@dataclass(frozen=True)
class Clock:
    """Where it is not `regular`, steps are rows, and `step` is only the usual distance."""

    step: float = 1.0  # in months, in days, or in the units of a time column of plain numbers
    unit: str = "number"  # or `days` or `months`
    regular: bool = False
    open_steps: tuple[int, ...] = ()  # of the week from Monday on, if only these have rows
    per_day: int = 1  # of the time column's units, which is more than 1 for Unix times

    @property
    def days(self) -> float:
        """The length of a step in days, or infinity for plain numbers."""
        return self.step * {"days": 1, "months": YEAR / 12}.get(self.unit, np.inf)

    @property
    def trading_days(self) -> bool:
        """Whether the rows are daily, but skip some days of the week."""
        return bool(self.open_steps) and self.step == DAY

    def distances(self, times: np.ndarray, since: np.ndarray) -> np.ndarray:
        """Return how many steps each time lies after `since`. Off the clock, that is a fraction."""
        times, since = times / self.per_day, since / self.per_day
        if self.unit == "months":
            return (_months(times) - _months(since)) / self.step
        return (times - since) / self.step

    def after(self, times: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the times so many steps later. They skip closed hours and days, not holidays."""
        if self.per_day > 1:
            days = replace(self, per_day=1).after(times / self.per_day, steps)
            return (days * 86_400_000).round() * (self.per_day / 86_400) / 1000
        if self.open_steps:
            now, opened = _slots(times, self.step), np.array(self.open_steps)
            weeks, later = np.divmod(np.searchsorted(opened, now, "right") - 1 + steps, len(opened))
            return times + weeks * WEEK + (opened[later] - now) * self.step
        if self.unit != "months":
            return times + steps * self.step
        months = _months(times)
        later = months + (steps * self.step).astype(int)
        start, end = _first_day(later), _first_day(later + 1) - 1
        at_end = np.floor(times) == _first_day(months + 1) - 1
        day = np.floor(times) - _first_day(months)
        return np.where(at_end, end, np.minimum(start + day, end)) + times % 1

    def seasons(self, rows: int) -> tuple[int, ...]:
        """Return the steps in a day, a week or a year, as far as they fit into so many rows.

        A year of daily rows is none, as holidays and leap days shift it.
        """
        if not self.regular:
            return ()
        steps = [cycle / self.days for cycle in (DAY, WEEK)]
        seasons = [round(count) for count in steps if abs(count - round(count)) < 1e-6]
        if self.days >= WEEK:
            seasons = [round(YEAR / self.days)]
        return tuple(season for season in seasons if 1 < season <= rows / CYCLES)

    def __str__(self) -> str:
        if self.unit == "number":
            return f"{self.step:.15g}"
        units = {"year": 12, "quarter": 3, "month": 1}
        count = self.step
        if self.unit == "days":
            units = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60}
            count = round(count * 86_400, 3)
        name, size = next(((n, s) for n, s in units.items() if not count % s), ("second", 1))
        return f"{count / size:g} {name}{'s' * (count != size)}"


def find_clock(times: np.ndarray, series: np.ndarray, dated: bool) -> Clock:
    """Return the clock of times that are sorted by series, and then oldest first.

    It is regular if every time lies on it, most ticks have a row, and no part of the week is
    nearly always without one, as a weekend is for a market.
    """
    if not dated and (per_second := unix_ticks(times)):
        per_day = 86_400 * per_second
        return replace(find_clock(times / per_day, series, True), per_day=per_day)
    same = np.diff(series) == 0
    gaps = np.diff(times)[same]
    if not len(gaps := gaps[gaps > 0]):
        return Clock(unit="days" if dated else "number")
    step, unit = float(np.sort(gaps)[(len(gaps) - 1) // 2]), "days" if dated else "number"
    months = round(step * 12 / YEAR)
    if dated and months and abs(step - months * YEAR / 12) < 3 and gaps.min() > 20:
        step, unit = months, "months"
    elif dated:
        step = _round_step(step)
    else:
        step = float(f"{step:.9g}")  # differences of fractions carry rounding errors
    clock, firsts = Clock(step, unit), np.flatnonzero(np.append(True, ~same))
    distances = clock.distances(times, np.repeat(times[firsts], np.diff([*firsts, len(times)])))
    ticks = (np.maximum.reduceat(distances, firsts) + 1).sum()
    on_clock = np.abs(distances - distances.round()).max() <= JITTER
    if unit == "days" and step <= DAY and not _open_slots(times, max(step, HOUR)).all():
        # Only a timetable tells the times to come: the same steps every week, of a minute or more.
        timetable = step == DAY or (on_clock and round(DAY / step, 6) in range(1441))
        opened = np.flatnonzero(_open_slots(times, step)).tolist() if timetable else []
        return Clock(step, unit, open_steps=tuple(opened))
    return Clock(step, unit, bool(on_clock and len(gaps) + len(firsts) >= FILLED * ticks))


def weekday(days: np.ndarray) -> np.ndarray:
    """Return the days since the last Monday began."""
    return (days + 3) % WEEK  # 1970 began on a Thursday


def _round_step(days: float) -> float:
    """Return a measured step as whole days, hours, minutes or seconds, if it is close to them."""
    for per_day in (1, 24, 1440, 86_400):
        if abs(days * per_day - round(days * per_day)) < min(0.01, days * per_day / 2):
            return round(days * per_day) / per_day
    return round(days * 86_400_000) / 86_400_000


def _slots(times: np.ndarray, slot: float, cycle: float = WEEK) -> np.ndarray:
    """Return how many whole slots of its week or day precede each time."""
    return np.floor(weekday(times + 1e-6) % cycle / slot).astype(int)


def _open_slots(times: np.ndarray, slot: float) -> np.ndarray:
    """Return whether rows occur in each slot of the week. A short series shows only a day's."""
    span = np.ptp(times)
    cycle = WEEK if span >= 3 * WEEK else DAY if span >= 3 * DAY else slot
    counts = np.bincount(_slots(times, slot, cycle), minlength=int(cycle / slot + 1e-6))
    return np.tile(counts > counts.max() / 10, round(WEEK / cycle))


def _months(days: np.ndarray) -> np.ndarray:
    """Return the months since 1970."""
    return as_datetimes(days).astype("M8[M]").astype(int)


def _first_day(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[D]").astype(float)
