"""One table's cells as numbers, by the conventions that the table shows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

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
    sample_cells,
)
from psodbn_cli.data.conventions import Conventions
from psodbn_cli.data.dates import looks_like_dates, parse_dates
from psodbn_cli.data.hours import parse_hours
from psodbn_cli.data.table import Table
from psodbn_cli.data.words import plain_texts, text_codes


class CellParser:
    """Reads the columns of one table.

    What 1,234 means follows from its column, or else from dataset.decimal, the table's other
    columns or the training table, in that order.
    """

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
        """The decimal mark for cells such as 1,234. A column that shows a point wins."""
        if self.conventions.decimal:
            return self.conventions.decimal
        shown = None
        for _, cells in self.frame.items():
            if (shown := decimal_mark(cells) or shown) == ".":
                break
        return shown or self.conventions.shown_decimal

    def numbers(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return values and the mask of unreadable cells."""
        missing = self.conventions.missing
        if is_numeric(cells) or (self.decimal == "." and not may_hold(as_text(cells), ",")):
            values, bad = parse_numbers(cells, ".", missing)
            if not bad.any():  # as 1.234.567 would be
                return values, bad
        decimal = decimal_mark(cells) or self.decimal
        if decimal is None and may_hold(text := as_text(cells), self._unclear_marks):
            unclear = pc.match_substring_regex(text, _thousands(self._unclear_marks))
            if (bad := unclear.fill_null(False).to_numpy()).any():
                fix = "Set dataset.decimal to '.' or ',', or save it without thousands separators."
                raise cell_error(cells, bad, "may be a fraction or thousands", fix)
        return parse_numbers(cells, decimal or ".", missing)

    def holds_dates(self, cells: pd.Series) -> bool:
        return looks_like_dates(cells, self.conventions.date_format)

    def dates(self, cells: pd.Series) -> np.ndarray:
        known = self.conventions
        return parse_dates(cells, known.date_format, known.day_first, known.missing)

    def hours(self, cells: pd.Series) -> np.ndarray | None:
        return parse_hours(cells, self.conventions.missing)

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


def decimal_mark(cells: pd.Series) -> str | None:
    """Return the decimal mark that a text column's own cells show, if they show one."""
    if is_numeric(cells) or not may_hold(as_text(cells), ".,"):
        return None
    text, votes = as_text(sample_cells(cells)), {}

    def count(pattern: str) -> int:
        return pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0

    for mark, other in (".,", ",."):
        whole = rf"(\d*|\d{{1,3}}([{other}'’ \xa0\x{{202f}}]\d{{3}})+)"
        fraction = rf"^[^a-zA-Z\d.,]*{whole}[{mark}]\d+([eE][+-]?\d+)?[^a-zA-Z\d]*$"
        millions = rf"^-?[1-9]\d{{0,2}}([{other}]\d{{3}}){{2,}}$"
        votes[mark] = count(f"{fraction}|{millions}") - count(_thousands(mark))
    return max(votes, key=votes.__getitem__) if max(votes.values()) > 0 else None


def _thousands(marks: str) -> str:
    """Return a pattern for 1,234 (or 1.234): a fraction in one country, thousands in another."""
    return rf"^[^a-zA-Z\d]*[1-9]\d{{0,2}}[{marks}]\d{{3}}[^a-zA-Z\d]*$"
