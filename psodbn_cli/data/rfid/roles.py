"""Which columns of a wide training table are readers, and which coordinates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psodbn_cli.config.rfid import SurveyConfig
from psodbn_cli.data.conventions import Conventions
from psodbn_cli.data.names import listed, select
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.rfid.headings import (
    Headings,
    axes_among,
    named_as_a_strength,
    named_like_a_signal,
)
from psodbn_cli.data.rfid.signals import USUAL_CODES, holds_dbm, read_signals, signal_cells
from psodbn_cli.errors import InputError

NEVER_HEARD, NO_SIGNALS = "never heard", "not signal strengths"


def looks_like_a_survey(frame: pd.DataFrame, targets: Sequence[str]) -> bool:
    """Tell whether a table is a read log, or mostly readers with coordinates as the targets."""
    columns, parser = list(frame.columns), CellParser(frame, Conventions())
    names, axes = Headings().within(columns), next(iter(axes_among(columns)), ())
    if not set(targets) <= set(axes):
        return False
    if names.is_log:
        return named_as_a_strength(str(names.rssi)) or is_reader(frame[names.rssi], parser)
    others = [name for name in columns if name not in axes] if axes else []
    readers = {n for n in others if named_as_a_strength(n) or is_reader(frame[n], parser)}
    # A reader that heard nothing has one code throughout, and says nothing either way.
    rest = [name for name in others if name not in readers and frame[name].nunique() > 1]
    return len(readers) >= max(3, len(rest))


def is_reader(cells: pd.Series, parser: CellParser) -> bool:
    try:
        return cells.dtype.kind != "M" and holds_dbm(signal_cells(cells, parser)[0], ())
    except InputError:  # a column that is not used may be written in any way
        return False


def choose_axes(columns: Sequence[str], config: SurveyConfig) -> tuple[str, ...]:
    """Return the coordinates: those in `dataset.target`, or else columns such as x and y."""
    if not config.target:
        if usual := axes_among(columns):
            return usual[0]
        raise InputError(
            "there are no columns x and y. Name the coordinates in dataset.target, or give a file "
            f"of tags and positions as dataset.positions_path. There are: {listed(columns)}."
        )
    axes = select(config.target, columns, "dataset.target")
    if len(axes) > 3:
        raise InputError(f"dataset.target: a position has up to 3 coordinates, not {listed(axes)}.")
    return tuple(axes)


def require_lengths(axes: Sequence[str], positions: np.ndarray) -> None:
    """Refuse coordinates in degrees, whose length differs between north and east."""
    angles = [at for at, name in enumerate(axes) if name.lower().startswith(("lon", "lng", "lat"))]
    known = positions[~np.isnan(positions).any(axis=1)][:, angles]
    if known.size and np.abs(known).max() <= 180 and np.ptp(known, axis=0).max() < 1:
        raise InputError(
            f"{listed(axes[at] for at in angles)} are in degrees. "
            "Convert them to a length, such as UTM metres."
        )


def choose_readers(
    parser: CellParser, config: SurveyConfig, taken: Sequence[str], log: Sequence[str]
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Return each reader's values, and why each other column that is not `taken` is left out.

    `log` holds the columns of the read log that the table was made from, if it was.
    """
    frame = parser.frame
    columns = [name for name in frame.columns if name not in taken]
    ignored = select(config.ignore, [*dict.fromkeys([*frame.columns, *log])], "dataset.ignore")
    left_out = {name: "in dataset.ignore" for name in columns if name in ignored}
    if config.features:
        wanted = set(select(config.features, columns, "dataset.features"))
        others = [name for name in columns if name not in wanted]
        left_out = dict.fromkeys(others, "not in dataset.features") | left_out
    columns = [name for name in columns if name not in left_out]
    if config.features or log:
        return {name: read_signals(frame[name], parser) for name in columns}, left_out

    axes = {name for names in axes_among(columns) for name in names} | {"z", "Z"}
    cells = {n: signal_cells(frame[n], parser) for n in columns if frame[n].dtype.kind != "M"}
    numeric = {
        name: values
        for name, (values, bad) in cells.items()
        if name not in axes and bad.sum() <= (~np.isnan(values)).sum()
    }
    readers = [name for name, values in numeric.items() if holds_dbm(values, config.no_signal)]
    readers = readers or [name for name in numeric if named_like_a_signal(name)]
    if not readers:
        raise InputError(
            "no column holds signal strengths in dBm, such as -63. Name the readers' columns in "
            "dataset.features or, for a log with a row per read, set dataset.tag, dataset.reader "
            f"and dataset.rssi. There are: {listed(frame.columns)}."
        )
    chosen = {
        name: read_signals(frame[name], parser) if cells[name][1].any() else numeric[name]
        for name in readers
    }
    codes = [*USUAL_CODES, *config.no_signal]
    for name in (name for name in columns if name not in chosen):
        silent = name in numeric and (np.isin(numeric[name], codes) | np.isnan(numeric[name])).all()
        left_out[name] = NEVER_HEARD if silent else NO_SIGNALS
    stems = {re.sub(r"\d+", "#", name) for name in chosen} - {"#", "column_#"}
    others = [name for name in numeric if left_out.get(name) == NO_SIGNALS]
    if alike := [name for name in others if re.sub(r"\d+", "#", name) in stems]:
        raise InputError(
            f"{listed(alike)} is named like the readers, but its values are not like theirs. If it "
            "is a reader, name all readers in dataset.features. If not, list it in dataset.ignore."
        )
    return chosen, left_out
