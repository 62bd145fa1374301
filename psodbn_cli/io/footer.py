"""Telling totals, remarks and legends below a table from its last data rows."""

from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import is_blank, parse_numbers
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.parser import decimal_mark
from psodbn_cli.io.layout import (
    Layout,
    ReadOptions,
    Row,
    count_filled,
    count_kinds,
    is_value,
    is_word,
    quoted,
)

_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt"}
_TOTALS |= {"合计", "总计", "平均值"}
_ROUNDING = 1e-3  # relative: a spreadsheet adds up more digits than it writes


def find_notes_below(
    upward: Iterable[Row], layout: Layout, options: ReadOptions
) -> tuple[int, tuple[str, ...]]:
    """Count the closing rows that are an empty one and then text, such as a legend.

    `upward` gives the rows below the header, last first. Return their number and a note on them.
    """
    count = values = 0
    words: set[str] = set()  # different ones, as rows of data may repeat a code for no value
    notes: tuple[str, ...] = ()
    top: Row = ()
    for position, row in enumerate(upward if options.footer_rows is None else ()):
        if count_filled(row):
            more_values, more_words = count_kinds(row, layout.numeric)
            if more_values > more_words:
                return count, notes
            top, values = row, values + more_values
            words.update(filter(is_word, (row[at] for at in layout.numeric if at < len(row))))
        elif len(words) > values:
            count = position + 1
            note = Omission(
                f"The table ends at an empty row. Skipped the text below it, from {quoted(top)}. "
                "If that is wrong, set dataset.footer_rows: 0."
            )
            notes = (note,)
    return 0, ()


def count_footer_rows(
    frame: pd.DataFrame, earlier: Callable[[], list[pd.DataFrame]], known: Collection[str] = ()
) -> int:
    """Count the closing rows that are totals of the rows above, or lone remarks.

    `earlier` gives the pieces of the table before `frame`. It is called only to check a total.
    `known` holds the labels of a model's inputs, which never mark a total.
    """
    start, totals, words = len(frame), [], _TOTALS - {label.lower() for label in known}
    while start > 0:
        labels = _total_labels(frame, start - 1, words)
        # Such a word among numbers or dates cannot be data, but among labels it can.
        if start <= 2 or not _is_remark(frame, start - 1, labels):
            if not labels:
                break
            totals.append(start - 1)
        start -= 1
    if not totals:
        return len(frame) - start

    pieces = [*earlier(), frame]
    numbers = np.column_stack(
        [_numbers(pd.concat([piece[name] for piece in pieces])) for name in frame.columns]
    )
    offset = len(numbers) - len(frame)
    for first in range(start, len(frame)):
        above = numbers[: offset + first]
        if all(_summarises(numbers[offset + row], above) for row in totals if row >= first):
            return len(frame) - first
    return 0


def _total_labels(frame: pd.DataFrame, position: int, words: set[str]) -> list[str]:
    """List the columns in which a row, and no other, has a word such as Total."""
    return [
        str(name)
        for name, cell in frame.iloc[position].items()
        if isinstance(cell, str)
        and cell.strip(" :：").lower() in words
        and (frame[name] == cell).sum() == 1
    ]


def _is_remark(frame: pd.DataFrame, position: int, labels: list[str]) -> bool:
    """Tell whether a row has a lone text, or one of the `labels`, below numbers or dates."""
    row = frame.iloc[position]
    filled = row[~is_blank(row)]
    lone = len(row) > 2 and len(filled) == 1 and is_word(str(filled.iloc[0]))
    return any(is_value(str(frame[name].iloc[0])) for name in (filled.index if lone else labels))


def _numbers(cells: pd.Series) -> np.ndarray:
    return parse_numbers(cells, decimal_mark(cells) or ".")[0]


def _summarises(row: np.ndarray, above: np.ndarray) -> bool:
    """Tell whether a row's numbers are the sums or the means of their columns.

    One sum beyond its column's range is enough, as a row of totals may also hold ratios.
    """
    counts = np.isfinite(above).sum(axis=0)
    known = np.isfinite(row) & (counts > 1)
    if not known.any():
        return False
    row, above = row[known], above[:, known]
    digits = [len(np.format_float_positional(value).partition(".")[2]) for value in row]
    tolerance = 0.5 * 10.0 ** -np.array(digits) + _ROUNDING * np.abs(row)
    sums = np.nansum(above, axis=0)
    is_sum, is_mean = (np.abs(row - total) <= tolerance for total in (sums, sums / counts[known]))
    beyond = (row > np.nanmax(above, axis=0)) | (row < np.nanmin(above, axis=0))
    return bool((is_sum & beyond).any() or (is_sum | is_mean).all())
