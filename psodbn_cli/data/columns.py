"""Deciding what kind of column each one is, and which are no use as inputs."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.cells import (
    MISSING,
    end_numbers,
    is_blank,
    parse_labels,
    require_numbers,
    sample_cells,
)
from psodbn_cli.data.identifiers import is_row_id
from psodbn_cli.data.limits import MAX_LEVELS
from psodbn_cli.data.names import listed, select
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.schema import Column
from psodbn_cli.data.words import is_prose
from psodbn_cli.errors import InputError

_FEW = 12  # distinct values that can be codes, such as 1, 2, 3+
_MOST_SPELLINGS = 10 * MAX_LEVELS  # with more, no tidying brings a column under that limit
COUNTER = "a row counter"
VARIED = "text that differs in most rows"


@dataclass(frozen=True)
class TypedColumn:
    """A column, its cells as numbers, and what to say about how they were read."""

    column: Column
    values: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def present(self) -> np.ndarray:
        blank = np.isnan(self.values)
        return self.values[~blank] if blank.any() else self.values


class ColumnReader:
    """Types the columns of a training table, each once and only when it is asked for."""

    def __init__(self, parser: CellParser, config: DatasetConfig, reads_text: bool) -> None:
        self.parser, self.config, self.reads_text = parser, config, reads_text
        self.frame, self.names = parser.frame, list(parser.frame.columns)
        self.categorical = set(select(config.categorical, self.names, "dataset.categorical"))
        self._text = set(select(config.text, self.names, "dataset.text"))
        if self._text and not reads_text:
            raise InputError("dataset.text is for the structure and ecbo modes, without a horizon.")
        self.typed: dict[str, TypedColumn] = {}

    def __call__(self, name: str) -> TypedColumn:
        if name not in self.typed:
            cells = self.frame[name]
            if self.is_text(name):
                typed = TypedColumn(Column(name, "text"), self.parser.values(cells, "text"))
            else:
                read = categories if name in self.categorical else infer
                typed = read(cells, self.parser, self.config.case_sensitive)
            self.typed[name] = typed
        return self.typed[name]

    def is_text(self, name: str) -> bool:
        """Tell whether a column is read as free text."""
        may_be = self.reads_text and name not in self.categorical
        return name in self._text or (may_be and is_prose(self.frame[name]))


def infer(
    cells: pd.Series, parser: CellParser, case_sensitive: bool, real: Collection[str] = ()
) -> TypedColumn:
    """Type a column by its cells. A few words among numbers are typos, not categories."""
    if parser.holds_dates(cells):
        return TypedColumn(Column(str(cells.name), "date"), parser.dates(cells))
    if end_numbers(cells) is None:
        values, bad = parser.numbers(some := sample_cells(cells))
        # A few such as 1:10 and 1:20 are as likely to be ratios or shifts, and do well as labels.
        if some[bad].nunique() > _FEW and (times := times_in_hours(cells, parser)):
            return times
        if bad.any() and np.isnan(values).all():
            if _measurements(some[bad]):
                return numeric(cells, *parser.numbers(cells))  # which names the first of them
            return categories(cells, parser, case_sensitive, real)

    values, bad = parser.numbers(cells)
    if bad.any():
        numbers = values[~np.isnan(values)]
        distinct, words = len(pd.unique(numbers)), cells[bad].nunique()
        codes = distinct <= _FEW and bad.mean() >= 0.1 and bad.sum() > 2 * words
        # Many different fractions are measurements, whatever stands between them.
        labels = distinct <= _FEW or (words > 3 and (numbers == np.rint(numbers)).all())
        mostly_text = len(numbers) < bad.sum() and labels
        if codes or mostly_text:
            typed = categories(cells, parser, case_sensitive, real)
            note = (
                f"{cells.name!r} mixes numbers with text such as {listed(cells[bad][:1])}, so it "
                "is read as categories. If that text means no value, list it in dataset.missing."
            )
            return replace(typed, notes=(*typed.notes, note))
    return numeric(cells, values, bad)


def times_in_hours(cells: pd.Series, parser: CellParser) -> TypedColumn | None:
    """Type a column of times of day or durations as numbers, or return None for any other."""
    if (hours := parser.hours(cells)) is None:
        return None
    note = f"{cells.name!r} holds times or durations, which are read in hours: 8:30 is 8.5."
    return TypedColumn(Column(str(cells.name), "numeric"), hours, (note,))


def _measurements(cells: pd.Series) -> bool:
    """Tell whether cells are many different numbers with a unit, such as 12 kg."""
    spellings = pd.Series(cells.astype(str).unique())
    units = spellings.str.extract(r"^\s*-?\d[\d.,]* ?([^\d\s.,:_-]{1,5})\s*$")[0]
    return bool(len(spellings) > _FEW and units.notna().mean() > 0.9 and units.nunique() <= 2)


def numeric(cells: pd.Series, values: np.ndarray, bad: np.ndarray) -> TypedColumn:
    """Type a column as numbers, or raise an error that names the first `bad` cell."""
    fix = (
        "Correct it, list it in dataset.missing if it means no value, "
        "or list the column in dataset.categorical or dataset.ignore."
    )
    return TypedColumn(Column(str(cells.name), "numeric"), require_numbers(cells, values, bad, fix))


def categories(
    cells: pd.Series, parser: CellParser, case_sensitive: bool, real: Collection[str] = ()
) -> TypedColumn:
    """Type a column as labels, taking Male and MALE for one. `real` is as in `parse_labels`."""
    if identifiers := _identifiers(cells):
        return identifiers
    codes, labels = parse_labels(cells, parser.conventions.missing, real)
    if _has_code_na(cells[np.isnan(codes)], labels):
        codes, labels = parse_labels(cells, parser.conventions.missing, {"na", *real})
    known = ~np.isnan(codes)
    counts = np.bincount(codes[known].astype(np.intp), minlength=len(labels))
    usual: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable"):
        usual.setdefault(_word(labels[index]), labels[index])
    if case_sensitive or len(usual) == len(labels):
        return TypedColumn(Column(str(cells.name), "category", tuple(labels)), codes)

    position = {level: index for index, level in enumerate(sorted(usual.values()))}
    merged = np.array([position[usual[_word(label)]] for label in labels])
    codes[known] = merged[codes[known].astype(np.intp)]
    others = listed(label for label in labels if label not in position)
    note = (
        f"In {cells.name!r}, {others} counted as the same word in its usual letter case. "
        "To keep them apart, set dataset.case_sensitive: true."
    )
    return TypedColumn(Column(str(cells.name), "category", tuple(position)), codes, (note,))


def _has_code_na(unlabelled: pd.Series, labels: list[str]) -> bool:
    """Tell whether NA is a code like EU, in a column that has blanks for "no value".

    Without such blanks it needs no label, as a model tells a missing label from every other.
    """
    codes = all(len(label) == 2 and label.isupper() for label in labels)
    return bool(labels and codes and is_blank(unlabelled).any() and unlabelled.isin(["NA"]).any())


def _identifiers(cells: pd.Series) -> TypedColumn | None:
    """Return labels untidied if they are so many that the column is left out or refused."""
    if len(cells) <= _MOST_SPELLINGS or sample_cells(cells).nunique() <= MAX_LEVELS:
        return None
    text = cells.astype("string[pyarrow]")
    codes, spellings = pd.factorize(text.mask(text.str.lower().isin(MISSING)))
    if len(spellings) <= _MOST_SPELLINGS:
        return None
    column = Column(str(cells.name), "category", tuple(spellings.tolist()))
    return TypedColumn(column, np.where(codes < 0, np.nan, codes))


def _word(label: str) -> str:
    """Fold the letter case and width of a word, but not of a short code like the genotype Aa."""
    word = len(set(label.lower())) > 2 or label.lower() == "no"
    return unicodedata.normalize("NFKC", label).lower() if word else label


def check_levels(column: Column, fix: str) -> None:
    """Refuse a category with too many labels."""
    if len(column.levels) > MAX_LEVELS:
        raise InputError(
            f"column {column.name!r} has {len(column.levels):,} different labels; "
            f"the limit is {MAX_LEVELS:,}. {fix}"
        )


def why_useless(typed: TypedColumn, asked_for: bool) -> str | None:
    """Return the reason why a column is no input. One that is `asked_for` only has to vary."""
    present = typed.present
    if not len(present):
        return "empty"
    # A label that is either there or blank, such as a tick, does vary.
    ticks = typed.column.kind == "category" and len(present) < len(typed.values)
    if present.min() == present.max() and not ticks:
        return "constant"
    if asked_for:
        return None
    if len(typed.column.levels) > max(len(present) / 2, min(20, len(typed.values) - 1)):
        return VARIED
    if typed.column.kind == "numeric" and is_row_id(typed.column.name, present):
        return COUNTER
    return None
