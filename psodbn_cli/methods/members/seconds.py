"""How long each member's fitting takes on one core, estimated from the table's shape alone.

The constants were measured on a Zen 5 core. Early stopping can make a fit several times quicker.
"""

from math import log2, prod

from psodbn_cli.methods.members.sizes import (
    KERNEL_COLUMNS,
    Cells,
    Shape,
    boosting_size,
    forest_size,
    kernel_size,
    ridge_rows,
    screening_size,
)
from psodbn_cli.methods.spreading import spreading_rows

FLOP = 2e-11  # in a float64 product or factorisation
CELL = 2e-8  # to encode a unit of a row


def kernel(shape: Shape, effort: float, **_: object) -> float:
    size, columns = kernel_size(shape, effort), min(shape.units, KERNEL_COLUMNS)
    pair = 6e-9 + FLOP * 4 * columns

    def process(cells: Cells, rows: int, queries: int) -> float:
        count, held = cells.layout(rows)
        solve = shape.patterns * (FLOP * held**3 / 3 + pair * held**2 / 2)
        return count * solve + queries * held * pair

    train, validation = _sides(shape)
    steps = size.pilots * len(size.starts) * size.stops[0] + shape.folds * size.stops[-1] / 3
    checks = size.pilots * (len(size.starts) + 2)
    screenings = size.pilots if shape.units == columns else 2 * size.pilots + shape.folds
    return (
        screenings * _screening(shape)
        + steps * (1.1e-3 + 5e-8 * columns**2)
        + checks * process(size.pilot_cells, min(train, size.pilot_rows), size.check_rows)
        + shape.folds * process(size.cells, min(train, size.rows), validation)
        + size.averaged * process(size.cells, size.rows, 0)
        + _encoding(shape, size.rows)
    )


def self_trained(shape: Shape, effort: float) -> float:
    most = spreading_rows(shape.units, effort)
    rows = min(shape.rows, most) + min(shape.unlabelled, most)
    count, held = kernel_size(shape, effort / 8).cells.layout(rows)
    solve = FLOP * held**3 / 3 + (6e-9 + FLOP * 2 * shape.units) * held**2 / 2
    return (shape.folds + 1) * (0.03 + 8e-9 * rows**2 + count * solve) + _encoding(shape, rows)


def boosting(shape: Shape, effort: float, deep: bool) -> float:
    size = boosting_size(shape, effort, deep)
    trees = (shape.folds + 1) * size.rounds * shape.boosted
    leaves = min(size.leaves, size.rows / size.leaf_rows)
    nodes = leaves * (5e-5 + 1e-6 * size.units)
    rows = size.rows * log2(size.leaves) * (4e-9 + 4e-10 * size.units)
    tree = 0.3 * nodes + 0.7 * rows if deep else 0.6 * nodes + rows  # deep ones stop sooner
    return trees * tree + _tree_inputs(shape, size.rows, size.units)


def forest(shape: Shape, effort: float) -> float:
    size = forest_size(shape, effort)
    trees = shape.patterns * (size.trees + shape.folds * size.fold_trees)
    split = 4.5e-9 * (4 + size.units * size.feature_share)
    tree = 5e-4 + size.rows * log2(size.rows) * split
    return trees * tree + _tree_inputs(shape, size.rows, size.units)


def ridge(shape: Shape, effort: float) -> float:
    rows = ridge_rows(shape, effort)
    side = min(rows, shape.units)
    fit = shape.patterns * FLOP * (4 * rows * shape.units * side + 30 * side**3)
    if shape.classes:
        fit = 0.03 + rows * shape.boosted * (3e-6 + 5e-8 * shape.units)
    return 0.02 + (shape.folds + 1) * fit + _encoding(shape, rows)


def _sides(shape: Shape) -> tuple[int, int]:
    """Return a fold's training and validation rows. A hold-out is taken to be a fifth."""
    validation = shape.rows // (shape.folds if shape.folds > 1 else 5)
    return shape.rows - validation, validation


def _screening(shape: Shape) -> float:
    return 3e-8 * prod(screening_size(_sides(shape)[0], shape.units))


def _tree_inputs(shape: Shape, rows: int, units: int) -> float:
    return _encoding(shape, rows) + (units < shape.units) * (shape.folds + 1) * _screening(shape)


def _encoding(shape: Shape, rows: int) -> float:
    return CELL * shape.units * ((shape.folds + 1) * rows + shape.folds * _sides(shape)[1])
