"""Weka's ARFF files."""

import re
from collections.abc import Iterable
from itertools import count

import pandas as pd

# scikit-learn's mended copy of liac-arff, whose own last release hangs on a typo among 30 labels.
# SciPy's reader takes no strings, sparse rows or labels outside ASCII.
from sklearn.externals import _arff as arff

from psodbn_cli.data.limits import check_size
from psodbn_cli.data.table import Table, plain_frame
from psodbn_cli.errors import InputError
from psodbn_cli.io.layout import is_value

_KEYWORD = re.compile(r"^\s*(@\w+)\s+(?=\S)")
_TYPED = re.compile(
    r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+(?:date|integer|numeric|real)\b.*"""
)


def read_arff(lines: Iterable[str]) -> Table:
    """Read dense or sparse rows. An attribute that lists its values is a category."""
    rows, numbers = [], count()
    try:
        counted = (_as_text(line) for line, _ in zip(lines, numbers, strict=False))
        document = arff.load(counted, return_type=arff.DENSE_GEN)
        for row in document["data"]:
            rows.append(row)
            check_size(len(rows), len(row))
    except arff.ArffException as error:
        error.line = next(numbers)
        raise InputError(f"the file is not valid ARFF. {error}") from None
    names, kinds = zip(*document["attributes"], strict=True)
    frame = plain_frame(pd.DataFrame(rows, columns=names))
    coded = [
        name
        for name, kind in zip(frame.columns, kinds, strict=True)
        if isinstance(kind, list) and any(is_value(str(label)) for label in kind)
    ]
    return Table(frame, categorical=tuple(coded))


def _as_text(line: str) -> str:
    """Declare numbers and dates as strings, so that they are read as a CSV file's would be.

    The library knows no dates, cuts off an integer's fraction and wants a space after a keyword.
    """
    return _TYPED.sub(r"\1 string", _KEYWORD.sub(r"\1 ", line.lstrip("\ufeff")))
