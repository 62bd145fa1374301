"""One table's cells as numbers, by the conventions that the table shows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.cells import (
    as_text,
    cell_error,
    is_numeric,
    may_hold,
    parse_labels,
    parse_numbers,
    recode,
    require_numbers,
)
from psodbn_cli.data.clock import clock_hours
from psodbn_cli.data.conventions import Conventions
from psodbn_cli.data.dates import looks_like_dates, parse_dates
from psodbn_cli.data.layout import could_be_thousands, decimal_mark, shared_decimal_mark
from psodbn_cli.data.table import Table
from psodbn_cli.data.words import plain_texts, text_codes


class CellParser:
    """Settles 1,234 by its column, dataset.decimal, its table or the training table, in turn."""

    def __init__(
        self, frame: pd.DataFrame, conventions: Conventions, separator: str | None = None
    ) -> None:
        self.frame = frame
        self.conventions = conventions
        # Semicolons come from countries where 1.234 is over a thousand.
        self._unclear_marks = ",." if separator == ";" else ","

    @classmethod
    def of(cls, table: Table, config: DatasetConfig) -> "CellParser":
        """Make the parser of a training table, with the conventions of its file and the config."""
        conventions = Conventions(
            encoding=table.encoding,
            header=config.header,
            decimal=config.decimal,
            date_format=config.date_format,
            missing=config.missing or (),
            sheet=table.sheet,
            positions=() if table.has_header else tuple(table.frame.columns),
        )
        return cls(table.frame, conventions, table.separator)

    @cached_property
    def decimal(self) -> str | None:
        return (
            self.conventions.decimal
            or shared_decimal_mark(cells for _, cells in self.frame.items())
            or self.conventions.shown_decimal
        )

    def numbers(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return values and the mask of unreadable cells."""
        missing = self.conventions.missing
        if is_numeric(cells) or (self.decimal == "." and not may_hold(as_text(cells), ",")):
            values, bad = parse_numbers(cells, ".", missing)
            if not bad.any():  # as 1.234.567 would be
                return values, bad
        decimal = decimal_mark(cells) or self.decimal
        if decimal is None and (unclear := could_be_thousands(cells, self._unclear_marks)).any():
            fix = "Set dataset.decimal to '.' or ',', or save it without thousands separators."
            raise cell_error(cells, unclear, "may be a fraction or thousands", fix)
        return parse_numbers(cells, decimal or ".", missing)

    def holds_dates(self, cells: pd.Series) -> bool:
        return looks_like_dates(cells, self.conventions.date_format)

    def dates(self, cells: pd.Series) -> np.ndarray:
        known = self.conventions
        return parse_dates(cells, known.date_format, known.day_first, known.missing)

    def hours(self, cells: pd.Series) -> np.ndarray | None:
        return clock_hours(cells, self.conventions.missing)

    def values(
        self, cells: pd.Series, kind: str, levels: Sequence[str] = (), classes: bool = False
    ) -> np.ndarray:
        """Read the cells of a column whose kind, and whose levels if it has any, are decided."""
        missing = self.conventions.missing
        if kind == "date":
            return self.dates(cells)
        if kind == "text":
            return text_codes(plain_texts(cells, missing))
        if kind == "category":
            # Na is sodium, and does not make NA a class.
            real = [name.lower() for name in levels if name != "Na"] + ["none"] * classes
            return recode(*parse_labels(cells, missing, real), levels)
        values, bad = self.numbers(cells)
        if bad.any() and (hours := self.hours(cells)) is not None:
            return hours
        return require_numbers(cells, values, bad, "Correct it or leave it blank.")
