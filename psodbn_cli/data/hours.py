"""Times of day and durations, turned into hours."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import NO_NUMBER, cell_error, is_numeric, sample_cells

# 8:30, 08:30:15.5, 8:30 PM, 26:03:00, -0:15, and Python's "1 day, 2:03:00" or "1 days 02:03:00".
_CLOCK = (
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<sign>-?)(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
)


def parse_hours(cells: pd.Series, missing: Collection[str] = ()) -> np.ndarray | None:
    """Return a column of times or durations in hours, or None if most of it is something else."""
    if is_numeric(cells):
        return None
    some = _spellings(sample_cells(cells), missing).dropna()
    if some.str.fullmatch(_CLOCK).sum() <= len(some) / 2:
        return None
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = _spellings(pd.Series(distinct), missing)
    parts = text.str.extract(f"^{_CLOCK}$").astype(object).replace("", np.nan)
    known, exact = parts["hours"].notna().to_numpy(), parts["seconds"].notna().to_numpy()
    if (bad := text.notna().to_numpy() & ~known).any():
        fix = "Write it as in 8:30:00, or list the column in dataset.categorical or dataset.ignore."
        raise cell_error(cells, bad[codes], "is no time of day or duration", fix)
    if exact.any() and (short := known & ~exact).any():  # as in a race: 59:30, then 1:02:10
        fix = "Write every cell with hours, minutes and seconds, as in 0:59:30."
        raise cell_error(cells, short[codes], "may be hours or minutes", fix)

    days, hours, minutes, seconds = (
        np.array([float(x.replace(",", ".")) if isinstance(x, str) else 0 for x in parts[unit]])
        for unit in ("days", "hours", "minutes", "seconds")
    )
    hours = np.where(parts["half"].notna(), hours % 12 + 12 * parts["half"].isin(["pm"]), hours)
    within = (3600 * hours + 60 * minutes + seconds) * np.where(parts["sign"].notna(), -1, 1)
    return np.where(known, (86_400 * days + within) / 3600, np.nan)[codes]


def _spellings(cells: pd.Series, missing: Collection[str]) -> pd.Series:
    text = cells.astype("string[pyarrow]").str.strip().str.lower()
    return text.mask(text.isin([*NO_NUMBER, *(word.lower() for word in missing)]))
