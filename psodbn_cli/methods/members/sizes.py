"""How much work each member does on a table of some shape. An `effort` in (0, 1] scales it."""

from math import ceil, sqrt
from typing import NamedTuple

FEW_ROWS = 400  # with fewer, validation errors are too noisy to reward a wide search
MOST_CELLS = 16_000_000  # rows × units that a fit holds at a time
STEP_ROWS = 192  # in a step of metric learning
STOPS = (30, 70, 150, 300)
KERNEL_COLUMNS = 256  # of more, the kernel reads the most useful
EXACT_ROWS = 6600  # their covariances take 350 MB
CELL_ROWS = 2400
MOST_KERNEL_ROWS = 60_000
SUPPORT_ROWS = 6600  # that a prediction is compared with, over all the averaged processes
FOREST_BYTES = 12_000_000


class Shape(NamedTuple):
    rows: int  # labelled ones
    units: int  # encoded features
    outputs: int  # targets, or classes
    classes: bool
    folds: int
    patterns: int = 1  # sets of targets that differ in which rows have them
    unlabelled: int = 0  # further rows

    @property
    def boosted(self) -> int:
        """The number of scores to learn: one for each output, but only one for two classes."""
        return 1 if self.classes and self.outputs == 2 else self.outputs


class Cells(NamedTuple):
    """A Gaussian process is exact up to `exact` rows. More are spread over cells of `rows`."""

    exact: int
    rows: int

    def layout(self, rows: int) -> tuple[int, int]:
        """Return the number of cells and of rows in each. A row lies in two on average."""
        return (1, rows) if rows <= self.exact else (ceil(2 * rows / self.rows), self.rows)


class KernelSize(NamedTuple):
    rows: int  # conditioned on, at most
    cells: Cells
    averaged: int  # the folds' metrics that the saved model uses
    metric_rows: int
    starts: tuple[str, ...]
    stops: tuple[int, ...]  # numbers of steps after which the metric is validated
    pilots: int  # folds that choose the start and the stop
    pilot_rows: int
    pilot_cells: Cells
    check_rows: int  # of a pilot fold's validation rows


def kernel_size(shape: Shape, effort: float) -> KernelSize:
    share = effort / shape.patterns  # each pattern needs its own factorisation
    held = MOST_CELLS // (shape.units + 3 * min(shape.units, KERNEL_COLUMNS) + 4 * shape.outputs)
    rows = min(shape.rows, max(500, min(held, int(MOST_KERNEL_ROWS * sqrt(effort)))))
    side = max(0.1, share ** (1 / 3))  # a factorisation's cost is cubic
    check_rows = max(100, int(1500 * effort))
    pilots = min(shape.folds, ceil(check_rows * shape.folds / shape.rows))
    return KernelSize(
        rows=rows,
        cells=Cells(int(EXACT_ROWS * side), int(CELL_ROWS * side)),
        averaged=max(1, min(shape.folds, int(SUPPORT_ROWS * share) // rows)),
        metric_rows=min(rows, 16_000, max(500, held // pilots // 3)),
        starts=("even", "screened", "whitened"),
        stops=tuple(sorted({ceil(steps * effort**0.75) for steps in STOPS})),
        pilots=pilots,
        pilot_rows=min(rows, max(500, int(4000 * share))),
        pilot_cells=Cells(int(1400 * side), int(600 * side)),
        check_rows=check_rows,
    )


class ScreeningSize(NamedTuple):
    """Of the forest that tells which units are useful."""

    rows: int
    trees: int
    features: int  # tried at each split


def screening_size(rows: int, units: int) -> ScreeningSize:
    rows = min(rows, 1500)
    return ScreeningSize(rows, max(8, min(100, 8000 // rows, 2 * units)), min(units, 1000))


class BoostingSize(NamedTuple):
    rows: int  # at most, as in the other sizes
    units: int  # of more, the most useful are read
    rounds: int
    rate: float
    patience: int
    leaves: int
    depth: int
    leaf_rows: int
    feature_share: float


def boosting_size(shape: Shape, effort: float, deep: bool) -> BoostingSize:
    trees = shape.boosted  # in a round
    rounds = max(5, int(min(400, max(100, shape.rows)) * sqrt(effort / trees)))
    rate = min(0.3, max(0.05, 30 / rounds))
    rows = _rows_held(shape, 250_000 * effort / trees, MOST_CELLS * effort / trees)
    return BoostingSize(
        rows=rows,
        units=_tree_units(shape, rows),
        rounds=rounds,
        rate=rate,
        patience=ceil(2 / rate),
        leaves=max(24, min(96, rows // 160)) if deep else 6,
        depth=9 if deep else 3,
        leaf_rows=max(1, min(5 if deep else 10, rows // 12)),
        feature_share=0.4 if deep else 0.8,
    )


class ForestSize(NamedTuple):
    rows: int
    units: int
    trees: int
    fold_trees: int  # in the forests that only give out-of-fold outputs
    leaf_rows: int
    feature_share: float


def forest_size(shape: Shape, effort: float) -> ForestSize:
    share = effort / shape.patterns
    rows = _rows_held(shape, 50_000 * sqrt(share), 2_000_000 * sqrt(share))
    trees = max(4, int(min(128, 32 + 200_000 / rows) * sqrt(share)))
    node_bytes = 16 * shape.patterns + 4 * shape.outputs
    return ForestSize(
        rows=rows,
        units=_tree_units(shape, rows),
        trees=trees,
        fold_trees=ceil(trees / 2),
        leaf_rows=ceil(2 * rows * trees * node_bytes / FOREST_BYTES),
        feature_share=max(0.1 if shape.classes else 0.3, min(0.7, 16 / shape.units)),
    )


def ridge_rows(shape: Shape, effort: float) -> int:
    """Return the most rows in a fit. The folds' rows are all held at once."""
    share = effort / shape.patterns / (shape.outputs if shape.classes else 1)
    return _rows_held(shape, 200_000 * share, MOST_CELLS * min(share, 1 / shape.folds))


def _tree_units(shape: Shape, rows: int) -> int:
    """Return how many units the trees read. Each costs time at every node, however few its rows."""
    return min(shape.units, max(128, rows // 8))


def _rows_held(shape: Shape, rows: float, cells: float) -> int:
    """Return how many rows stay within both limits, but enough to learn something."""
    return min(shape.rows, max(1500, int(min(rows, cells / shape.units))))
