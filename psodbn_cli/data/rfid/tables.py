"""Any wide table or read log as the signals of readers that are already known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psodbn_cli.data.names import listed, locate
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.rfid.headings import Headings, axes_among
from psodbn_cli.data.rfid.logs import (
    STAY_END,
    STAY_START,
    TAG,
    WINDOW,
    aggregate,
    leading_ids,
    read_seconds,
    tag_ids,
)
from psodbn_cli.data.rfid.roles import is_reader
from psodbn_cli.data.rfid.signals import Hearing, read_signals
from psodbn_cli.data.schema import Schema
from psodbn_cli.errors import InputError


@dataclass(frozen=True)
class Reception:
    """What a training table decided about reading its siblings."""

    headings: Headings
    hearing: Hearing
    window: float | None
    ignored: tuple[str, ...]  # its other columns, which are no unknown readers

    def is_log(self, frame: pd.DataFrame) -> bool:
        return self.headings.within(_columns(frame)).is_log

    def widened(
        self, frame: pd.DataFrame, schema: Schema, kept: Sequence[str] = (), by_stay: bool = False
    ) -> pd.DataFrame:
        """Aggregate a log into a wide table, and return a wide table as it is.

        Stays are looked for only in a log that does not give every read's position.
        """
        columns = _columns(frame)
        names = self.headings.within(columns)
        if not names.is_log:
            return frame
        present = [columns[at] for at in locate([*schema.targets, *kept], columns).values()]
        parser = CellParser(frame.set_axis(columns, axis=1), schema.conventions)
        if by_stay and (axes := locate(schema.targets, columns).values()):
            by_stay = any(np.isnan(parser.numbers(parser.frame.iloc[:, a])[0]).any() for a in axes)
        return aggregate(parser, names, self.hearing, self.window, present, by_stay)

    def signals(self, wide: pd.DataFrame, schema: Schema) -> np.ndarray:
        """Return the signals, (rows, readers), with NaN where not heard or the reader is absent."""
        found, parser = self._found(wide, schema), CellParser(wide, schema.conventions)
        values = np.full((len(wide), len(schema.inputs)), np.nan)
        cells = [column for _, column in wide.items()]  # twice as quick as `iloc`
        for index, column in enumerate(schema.inputs):
            if column.name in found:
                values[:, index] = read_signals(cells[found[column.name]], parser)
        return self.hearing(values)

    def labels(self, wide: pd.DataFrame) -> pd.DataFrame:
        """Return the tag and the time window or stay of each row, as far as the table has them."""
        columns = _columns(wide)
        names = self.headings.within(columns)
        tag = TAG if TAG in columns else names.tag or leading_ids(wide, names)
        labels = {TAG: tag_ids(wide.iloc[:, columns.index(tag)]).to_numpy()} if tag else {}
        times = {n: wide[n].to_numpy() for n in (WINDOW, STAY_START, STAY_END) if n in columns}
        return pd.DataFrame(labels | times, index=wide.index)

    def seconds(self, wide: pd.DataFrame, schema: Schema) -> np.ndarray | None:
        """Return the time of each row's window or fingerprint, if the table has one."""
        columns = _columns(wide)
        if not (name := WINDOW if WINDOW in columns else self.headings.within(columns).time):
            return None
        parser = CellParser(wide.set_axis(columns, axis=1), schema.conventions)
        return read_seconds(parser.frame[name], parser)[0]

    def absent(self, wide: pd.DataFrame, schema: Schema) -> list[str]:
        found = self._found(wide, schema)
        return [column.name for column in schema.inputs if column.name not in found]

    def notes(self, wide: pd.DataFrame, schema: Schema) -> list[str]:
        """Return messages on the readers that the table lacks, and on those that only it has."""
        columns, parser = _columns(wide), CellParser(wide, schema.conventions)
        known = {*locate([*schema.names, *self.ignored], columns).values()}
        axes = {name for names in axes_among(columns) for name in names}
        unknown = [
            name
            for at, name in enumerate(columns)
            if at not in known and name not in axes and is_reader(wide.iloc[:, at], parser)
        ]
        notes = []
        if absent := self.absent(wide, schema):
            notes.append(
                f"{len(absent):,} of {len(schema.inputs):,} readers are absent and count as not "
                f"hearing any tag, which misplaces tags in their range: {listed(absent)}."
            )
        if unknown:
            notes.append(f"Ignored readers that training never heard from: {listed(unknown)}.")
        return notes

    def _found(self, wide: pd.DataFrame, schema: Schema) -> dict[str, int]:
        readers = [column.name for column in schema.inputs]
        found = locate(readers, wide.columns)
        if not found and len(wide):
            raise InputError(
                f"the table has none of the readers {listed(readers)}. "
                f"It has {listed(wide.columns)}."
            )
        return found


def _columns(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name in frame.columns]
