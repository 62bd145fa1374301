"""Recognising columns that identify rows or their subjects, and measure nothing."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.cells import is_blank, sample_cells
from psodbn_cli.data.names import find, listed
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.parser import CellParser
from psodbn_cli.errors import InputError

_FEWEST_GROUPS = 5  # with fewer, there are none to spare for the test and the folds

_SUBJECT = "patient|subject|participant|respondent|user|customer|animal"
_NOUN = f"{_SUBJECT}|sample|record|row|serial|obs(ervation)?|entry|case|s[lr]?"
_ID = re.compile(
    rf"(?i:(.*[ _.-])?id|id[ _.-].*|({_NOUN})[ _.-]*(id|no\.?|nr\.?|num(ber)?|#))"
    r"|.*[^A-Z]I[dD]|.*[序编]号"
)
# These may also name a quantity: NO is a gas, and a plant stands in a row of its field.
_COUNTER = re.compile(r"idx|index|no\.?|nr\.?|#|row|sample|number|column_\d+", re.IGNORECASE)
_INDEX = re.compile(r"unnamed\W*_?\d+", re.IGNORECASE)  # what pandas and R write without a name


def choose_group(
    parser: CellParser, config: DatasetConfig, free: Sequence[str], notes: list[str]
) -> str | None:
    """Return the named group, or the one `free` column that is named like an ID and repeats."""
    names = list(parser.frame.columns)
    if config.group:
        return find(config.group, names, "dataset.group")
    if config.group is False or config.horizon:
        return None
    counts = {name: _count_repeated_ids(parser, parser.frame[name]) for name in free}
    usable = [name for name, count in counts.items() if count >= _FEWEST_GROUPS]
    if len(usable) > 1:
        raise InputError(
            f"{listed(usable)} are named like IDs and repeat. To test on unseen IDs, name one "
            f"as in dataset.group: {usable[0]}. To split by row, set dataset.group: false."
        )
    for name in usable:
        if name == names[-1] and not config.target:
            raise InputError(
                f"the last column, {name!r}, may be the target or an ID that groups the rows. "
                "Name the target in dataset.target."
            )
        note = (
            f"{name!r} is an ID that repeats, so it is no input and each of its "
            f"{counts[name]:,} values stays on one side of the split. To split by row and "
            "learn from it, set dataset.group: false."
        )
        notes.append(Omission(note))
        return name
    if few := [name for name, count in counts.items() if count > 1]:
        notes.append(
            f"{listed(few)} has too few IDs to keep each on one side of the split. "
            "To do so anyway, set dataset.group."
        )
    return None


def _count_repeated_ids(parser: CellParser, cells: pd.Series) -> int:
    """Count a column's IDs, or return 0 if it has none, none repeats or they are measurements."""
    if not _holds_ids(cells):
        return 0
    ids = cells[~is_blank(cells)]
    if (count := ids.nunique()) == len(ids):
        return 0
    values, bad = parser.numbers(cells)
    return count if bad.any() or not (values % 1 > 0).any() else 0


def is_id_name(name: str) -> bool:
    """Tell whether a whole name is that of an ID: `patient_id` is, `Reynolds No.` is not."""
    return _ID.fullmatch(name) is not None


def _holds_ids(cells: pd.Series) -> bool:
    """Tell whether a column is named like an ID, or is a `subject` with labels such as 7 or S07."""
    if not re.fullmatch(_SUBJECT, str(cells.name), re.IGNORECASE):
        return is_id_name(str(cells.name))
    return bool(sample_cells(cells).astype("string").str.fullmatch(r"\S*\d|").all())


def is_row_id(name: str, values: np.ndarray) -> bool:
    """Tell whether a column numbers the rows, and has the name of an ID or no name."""
    if is_id_name(name) or _INDEX.fullmatch(name):
        return _are_whole(values) and len(pd.unique(values)) > 0.9 * len(values)
    return _COUNTER.fullmatch(name) is not None and counts_rows(values)


def counts_rows(values: np.ndarray) -> bool:
    """Tell whether values run 1, 2, 3, … with the rows, even after some shuffling or deleting."""
    if not _are_whole(values) or len(pd.unique(values)) < len(values):
        return False
    low, high, steps = values.min(), values.max(), np.diff(values)
    if low > 1800 and high < 2200:  # years
        return False
    shuffled = low in (0, 1) and high - low == len(values) - 1
    return bool(shuffled or (steps.min() > 0 and (steps == 1).mean() > 0.75))


def _are_whole(values: np.ndarray) -> bool:
    return len(values) >= 5 and bool((values == np.rint(values)).all())
