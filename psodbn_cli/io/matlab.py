"""A MATLAB file's matrices, side by side as one table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import written
from psodbn_cli.data.limits import MIN_ROWS, check_size
from psodbn_cli.data.names import fold, listed, locate, select
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.table import Table
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import first_few
from psodbn_cli.io.mat_variables import Variable, list_variables

Matrices = dict[str, np.ndarray]

_SET = "(train(ing)?|trn|test|tst)?"
_INPUTS = re.compile(f"{_SET}(x|inputs?|features?){_SET}")
_CONVERSION = (
    "In MATLAB, save a table T with writetable(T, 'data.csv'), and convert strings, categories or "
    "dates with cellstr and a sparse matrix with full."
)


def read_matlab(path: Path, choice: str | None) -> Table:
    """Read the chosen variables, or all. `choice` has names or patterns, separated by commas.

    Of those that one pattern matches, the ones named like inputs come first and then the widest,
    so that the target comes last.
    """
    variables = {variable.name: variable for variable in list_variables(path)}
    ranks: dict[str, int] = {}
    for rank, pattern in enumerate(choice.split(",") if choice else []):
        ranks = dict.fromkeys(_matching(pattern.strip(), list(variables)), rank) | ranks
    chosen = [variable for name, variable in variables.items() if name in ranks or not choice]
    check_size(0, 0, 8 * sum(variable.cells for variable in chosen))
    matrices = {v.name: matrix for v in chosen if (matrix := _as_matrix(v)) is not None}
    notes = _skipped([variable for variable in chosen if variable.name not in matrices])
    if not matrices:
        raise InputError(" ".join(["the file holds no matrix.", *notes]))

    rows = _count_samples(matrices)
    upright = {name: m if len(m) == rows else m.T for name, m in matrices.items()}
    check_size(rows, sum(matrix.shape[1] for matrix in upright.values()))
    order = sorted(upright, key=lambda n: (ranks.get(n, 0), not _is_input(n), -upright[n].shape[1]))
    fields = [name.rpartition(".")[2] for name in order]
    columns = {
        stem if upright[name].shape[1] == 1 else f"{stem}_{index + 1}": cells
        for name, stem in zip(order, fields if len({*fields}) == len(order) else order, strict=True)
        for index, cells in enumerate(upright[name].T)
    }
    if len(order) > 1 and not choice:
        notes += (
            f"Joined the variables {_sizes({name: matrices[name] for name in order})} side by "
            f"side, as {rows:,} samples. Choose some with a name or a list in dataset.sheet.",
        )
    return Table(pd.DataFrame(columns), has_header=False, notes=notes)


def _is_input(name: str) -> bool:
    return _INPUTS.fullmatch(fold(name.rpartition(".")[2])) is not None


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    """Return the variables that a pattern matches. A struct stands for all of its fields."""
    parts = {name: [name, *name.split(".")] for name in names}
    known = list(dict.fromkeys(part for name in names for part in parts[name]))
    if locate([pattern], names):  # a variable comes before a field of the same name
        known = list(names)
        parts = {name: [name] for name in names}
    found = set(select([pattern], known, "dataset.sheet", "variable"))
    return [name for name in names if found & {*parts[name]}]


def _as_matrix(variable: Variable) -> np.ndarray | None:
    """Return a variable as a matrix of numbers or text, or None if it is neither."""
    stored: Any = variable.load() if variable.load else None
    if hasattr(stored, "toarray"):
        stored = stored.toarray()
    if not isinstance(stored, np.ndarray):
        return None
    if stored.dtype.kind == "U":
        stored = stored.reshape(-1, 1)
    if stored.ndim != 2 or stored.size < 2:
        return None
    if stored.dtype.kind == "O" and all(np.size(cell) <= 1 for cell in stored.flat):
        text = ["".join(map(written, np.ravel(cell).tolist())) for cell in stored.flat]
        return np.array(text).reshape(stored.shape)
    if stored.dtype.kind in "fiub":
        return stored.astype(np.float64)
    return stored if stored.dtype.kind == "U" else None


def _skipped(variables: Sequence[Variable]) -> tuple[str, ...]:
    """Return the notes on variables that are not read."""
    notes = []
    if objects := [variable.name for variable in variables if not variable.load]:
        notes.append(f"Skipped {listed(objects)}, which only MATLAB can read. {_CONVERSION}")
    if others := [variable.name for variable in variables if variable.load]:
        notes.append(f"Skipped the variables {listed(others)}: they are no matrices.")
    return tuple(map(Omission, notes))


def _count_samples(matrices: Matrices) -> int:
    """Return the size that all matrices share. MATLAB's own nets keep samples in columns."""
    largest = max(matrices.values(), key=np.size)
    alike = {
        size: [name for name, matrix in matrices.items() if size in matrix.shape]
        for size in largest.shape
        if size > 1
    }
    for size, names in alike.items():
        if len(names) == len(matrices):
            return size
    # Training and test inputs share their width, but only the samples' size fits a narrow target.
    narrowest = {size: min(matrices[name].size for name in alike[size]) / size for size in alike}
    best = min(alike, key=lambda size: (size < MIN_ROWS, narrowest[size]))
    names = sorted(alike[best], key=lambda name: -matrices[name].size)
    raise InputError(
        f"the variables differ in their number of samples: {_sizes(matrices)}. Choose some, as in "
        f'dataset.sheet: [{", ".join(names)}] or --sheet "{",".join(names)}". '
        "dataset.test_sheet names those of the test rows."
    )


def _sizes(matrices: Matrices) -> str:
    return first_few([f"{name} ({m.shape[0]}×{m.shape[1]})" for name, m in matrices.items()], 12)
