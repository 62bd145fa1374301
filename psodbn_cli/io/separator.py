"""Finding what separates the cells of a text file, and splitting lines at it."""

import csv
import re
from collections.abc import Iterable
from typing import Any

from psodbn_cli.io.layout import is_value, is_word, usual_width

SPACES = " "  # the separator of columns that are aligned with spaces or tabs


def split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a csv reader, whose `line_num` counts the lines taken."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: list[str]) -> str:
    """Return the separator that cuts the most rows into the same number of cells."""
    if _is_one_column_with_decimal_commas(lines):
        return ";"
    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)]
    grids = {mark: list(split_lines(lines, mark)) for mark in (*marks, SPACES)}
    shapes = {mark: usual_width(rows) for mark, rows in grids.items()}
    shares = {mark: share for mark, (width, share) in shapes.items() if width > 1}
    spaces = shares.pop(SPACES, 0)
    if not shares:
        return SPACES if spaces > 0.6 else ","
    best = max(shares, key=shares.__getitem__)
    # Aligned columns with decimal commas also fall into equal numbers of pieces at the commas.
    last: list[str] = next((row for row in reversed(grids[SPACES]) if row), [])
    numbers = all(is_value(cell) and cell[-1] != best and cell.count(best) < 2 for cell in last)
    return SPACES if best == "," and spaces >= shares[best] and numbers else best


def _is_one_column_with_decimal_commas(lines: list[str]) -> bool:
    """Tell whether lines such as 50,12 are one number each, and not two whole ones.

    A single name above them shows that, and so do lines such as 50 or 50,07.
    """
    cells = [line.strip() for line in lines if line.strip() and line[0] != "#"]
    named = bool(cells) and "," not in cells[0] and is_word(cells[0])
    numbers = cells[named:]
    if not all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in numbers):
        return False
    pairs = [re.search(r",(0$|[1-9])", cell) for cell in numbers[:-1]]  # the last may be cut off
    return any("," in cell for cell in numbers) and (named or not all(pairs))
