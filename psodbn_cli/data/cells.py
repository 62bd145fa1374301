"""Cells as people write them, turned into numbers or labels."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from psodbn_cli.data.names import fold, tidy
from psodbn_cli.errors import InputError

_ERRORS = {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING = frozenset({"", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "--", "?"})
MISSING |= _ERRORS | {"\\n", "---"}
# In a text column these can be labels, as in + and -.
NO_NUMBER = MISSING | {"-", "–", "—", ".", "..", "...", "/", "-nan", "missing"}

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$|^[+-]?inf(inity)?$"
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_USUAL_BLANKS = pa.array(["", "NA", "N/A", "#N/A", "null", "NULL", "None", "?"], pa.large_string())
_SAMPLE = 2000
_END = 50  # cells at each end of a column that show at a glance if it holds numbers


def as_text(cells: pd.Series) -> pa.ChunkedArray:
    """Return a column as Arrow strings, without a copy if it is stored so."""
    stored = isinstance(cells.array, pd.arrays.ArrowStringArray)
    text = pa.array((cells if stored else cells.astype("string[pyarrow]")).array)
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def written(cell: object) -> str:
    """Return a typed cell as a CSV file would have it."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def sample_cells(cells: pd.Series) -> pd.Series:
    """Return a few thousand cells from all over a column."""
    return cells.iloc[:: max(1, len(cells) // _SAMPLE) | 1]


def is_numeric(cells: pd.Series) -> bool:
    """Tell whether the file itself stores the column as numbers."""
    return cells.dtype.kind in "fiu"


def is_blank(cells: pd.Series) -> np.ndarray:
    """Mask the cells that hold nothing but spaces."""
    if is_numeric(cells):
        return cells.isna().to_numpy(bool)
    return (cells.astype("string[pyarrow]").fillna("").str.strip() == "").to_numpy(bool)


def end_numbers(cells: pd.Series) -> np.ndarray | None:
    """Return the numbers at a column's two ends, if those are mostly filled and hold no text."""
    ends: np.ndarray | None
    if is_numeric(cells):
        values = cells.array.to_numpy(np.float64, na_value=np.nan)
        ends = np.concatenate([values[:_END], values[-_END:]])
    else:
        text = as_text(cells)
        ends = _bare_numbers(pa.chunked_array(text[:_END].chunks + text[-_END:].chunks, text.type))
    if ends is None or np.isnan(ends).sum() >= len(ends) / 2:
        return None
    return ends[~np.isnan(ends)]


def cell_error(cells: pd.Series, bad: np.ndarray, problem: str, fix: str) -> InputError:
    """Return an error that points at the first of the `bad` cells."""
    first, count = int(bad.argmax()), int(bad.sum())
    row = (cells.index[first] if cells.index.dtype.kind == "i" else first) + 1
    others = f" ({count:,} such cells)" if count > 1 else ""
    value = str(cells.iloc[first])[:60]
    if first > len(bad) / 2 and bad[first:].all():
        fix += " If the rows from there on are no data, delete them or set dataset.footer_rows."
    return InputError(
        f"column {str(cells.name)!r}, data row {row}: {value!r} {problem}{others}. {fix}"
    )


def may_hold(text: pa.ChunkedArray, marks: str) -> bool:
    """Return False if no cell has one of the marks.

    It searches the raw bytes, which slices share.
    """
    buffers = (chunk.buffers()[2] for chunk in text.chunks)
    return any(
        mark in data for data in map(bytes, filter(None, buffers)) for mark in marks.encode()
    )


def parse_numbers(
    cells: pd.Series, decimal: str = ".", missing: Collection[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Return a column's values (NaN where missing or unreadable) and a mask of the unreadable."""
    bad = np.zeros(len(cells), dtype=bool)
    if is_numeric(cells):
        values = cells.array.to_numpy(np.float64, na_value=np.nan)
    else:
        text = as_text(cells)
        values = _bare_numbers(text, decimal)
        if values is None:
            values, bad = _written_numbers(text, decimal, missing)
    codes = [float(code) for code in missing if re.match(_PLAIN, code)]
    if codes:
        values = np.where(np.isin(values, codes), np.nan, values)
    return values + 0.0, bad  # adding zero turns -0 into 0


def _bare_numbers(text: pa.ChunkedArray, decimal: str = ".") -> np.ndarray | None:
    """Read a column of nothing but bare numbers and the usual blanks quickly, or return None."""
    if decimal == ",":
        if may_hold(text, "."):
            return None
        text = pc.replace_substring(text, ",", ".")
    blank = pc.is_in(text, _USUAL_BLANKS)
    if pc.any(blank).as_py():
        text = pc.if_else(blank, None, text)
    with suppress(pa.ArrowInvalid):
        if len(text) > _SAMPLE:  # a cast that fails in every cell is slow
            pc.cast(text[:100], pa.float64())
        return pc.cast(text, pa.float64()).to_numpy()
    return None


def _written_numbers(
    text: pa.ChunkedArray, decimal: str, missing: Collection[str]
) -> tuple[np.ndarray, np.ndarray]:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text.fill_null("")))
    words = pa.array([*NO_NUMBER, *(word.lower() for word in missing)], text.type)
    blank = pc.is_in(text, words).to_numpy()
    readable = pc.match_substring_regex(text, _PLAIN if decimal == "." else r"^[+-]?\d+$")
    values = pc.cast(pc.if_else(readable, text, None), pa.float64()).to_numpy().copy()
    rest = np.isnan(values) & ~blank
    if rest.any():
        values[rest] = _formatted_numbers(text.filter(rest), decimal)
    return values, np.isnan(values) & ~blank


def _formatted_numbers(text: pa.ChunkedArray, decimal: str) -> np.ndarray:
    """Read numbers as spreadsheets show them: 1,234.5, (12), 12-, −12, $5, 45%, wide digits."""
    swap = pc.replace_substring_regex
    text = swap(pc.utf8_normalize(text, "NFKC"), "[−–]", "-")
    text = swap(text, r"^'|\x00| ?[$€£¥₹] ?", "")
    text = swap(text, r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2")
    percent = pc.ends_with(text, "%").to_numpy()
    text = swap(text, " ?%$", "")
    group = "[,'’ ]" if decimal == "." else "[.'’ ]"
    grouped = rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}([{decimal}]\d*)?$"
    text = pc.if_else(pc.match_substring_regex(text, grouped), swap(text, group, ""), text)
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "stray point"), ",", ".")
    readable = pc.match_substring_regex(text, _PLAIN)
    values = pc.cast(pc.if_else(readable, text, None), pa.float64()).to_numpy()
    return np.where(percent, values / 100, values)


def require_numbers(cells: pd.Series, values: np.ndarray, bad: np.ndarray, fix: str) -> np.ndarray:
    """Return `values`, or raise an error unless every cell is a finite number or missing."""
    if bad.any():
        raise cell_error(cells, bad, "is not a number", fix)
    if np.isinf(values).any():
        raise cell_error(cells, np.isinf(values), "is infinite", "Correct it or leave it blank.")
    return values


def parse_labels(
    cells: pd.Series, missing: Collection[str] = (), real: Collection[str] = ()
) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index among the column's sorted labels (NaN if missing), and those labels.

    `real` holds lower-case words that are labels here, although they usually mean "no value".
    """
    absent = MISSING.difference(real) | {word.lower() for word in missing}
    spellings = as_text(cells).fill_null("").combine_chunks().dictionary_encode()
    codes, labels = spellings.indices.to_numpy(), [*map(_label, spellings.dictionary.to_pylist())]
    # Na is sodium.
    levels = sorted({label for label in labels if label.lower() not in absent or label == "Na"})
    index = {level: position for position, level in enumerate(levels)}
    return np.array([index.get(label, np.nan) for label in labels], np.float64)[codes], levels


def _label(spelling: str) -> str:
    """Unify a label that a spreadsheet may store as 3, 3.0 or 3,0, True or TRUE."""
    label = tidy(spelling)
    if label.lower() in ("true", "false"):
        return label.title()
    whole = _WHOLE.fullmatch(label)
    return whole[1] if whole else label


def recode(codes: np.ndarray, labels: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Turn indices into `labels` into indices into `levels`, with -1 for an unknown label."""
    exact = {level: position for position, level in enumerate(levels)}
    loose: dict[object, int] = {}
    if not exact.keys() >= set(labels):
        for position, spelling in enumerate(map(_loosely, levels)):
            loose[spelling] = -1 if spelling in loose else position
    lookup = [exact[text] if text in exact else loose.get(_loosely(text), -1) for text in labels]
    return np.array([*lookup, np.nan])[np.where(np.isnan(codes), -1, codes).astype(np.intp)]


def _loosely(label: str) -> object:
    """Strip a label of what re-saving loses: letter case, leading zeros, a number's format."""
    number = label.lower().replace(",", ".")
    return float(number) if re.match(_PLAIN, number) and len(number) < 16 else fold(label)
