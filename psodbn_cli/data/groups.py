"""Which rows have to stay on one side of every split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import RepeatedRows
from psodbn_cli.data.blocks import row_blocks

_FEW_POINTS = 15  # a point with a larger share of the rows than 1 in so many is no stray copy
_SAMPLE = 20_000  # rows that show whether one column follows from another
_CHANCE = 1 / 3  # of a point's repeats must be expected by chance


def row_hashes(x: np.ndarray) -> np.ndarray:
    """Return a number for each row that only identical rows share."""
    odd = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    blocks = (pd.util.hash_array(x[rows].ravel()) for rows in row_blocks(x.shape))
    return np.concatenate([block.reshape(-1, x.shape[1]) @ odd for block in blocks])


def number_groups(labels: np.ndarray) -> np.ndarray:
    """Return a number from 0 for each row: the same for equal labels, and a new one for NaN."""
    return pd.factorize(np.where(np.isnan(labels), -1 - np.arange(len(labels)), labels))[0]


def repeated_test_notes(x: np.ndarray, test: np.ndarray) -> list[str]:
    """Return a message if rows in the mask `test` also stand among the others."""
    hashes = pd.Series(row_hashes(x))
    if not (seen := int(hashes[test].isin(hashes[~test]).sum())):
        return []
    return [
        f"{seen:,} of {test.sum():,} test rows have the same inputs as a training row, "
        "which can flatter the scores."
    ]


def group_rows(
    x: np.ndarray, categorical: Sequence[bool], named: np.ndarray | None, rule: RepeatedRows | None
) -> tuple[np.ndarray, list[str]]:
    """Return a group number for each row, and notes on the groups.

    Rows go together if they have the same `named` label (NaN for none), or if they are copies.
    """
    rows = len(x)
    points = copies = pd.factorize(row_hashes(x))[0]
    if repeats := rows - int(points.max()) - 1:
        apart = _repeat_by_chance(x, categorical, points) if rule is None else rule == "apart"
        if np.any(apart):
            copies = number_groups(np.where(apart, np.nan, points))
    copied = rows - int(copies.max()) - 1
    if named is None:
        return copies, _repeat_notes(copied, repeats - copied, rule)

    groups = number_groups(named)
    if not copied:
        return groups, []
    joined = _join(groups, copies)
    if joined.max() + 1 >= max(min(groups.max() + 1, 3), (groups.max() + 1) / 2):
        return joined, []
    return groups, [
        "Most groups share identical inputs, so only dataset.group keeps rows together."
    ]


def _repeat_notes(copied: int, by_chance: int, rule: RepeatedRows | None) -> list[str]:
    notes = []
    if copied:
        notes.append(
            f"{copied:,} row(s) repeat the inputs of another; a random split keeps such rows on "
            "one side. To split them by row, set dataset.repeated_rows: apart."
        )
    if by_chance and rule is None:
        notes.append(
            f"{by_chance:,} row(s) repeat the inputs of another, as inputs with few values do by "
            "chance, so they are split by row. To test on unseen combinations only, set "
            "dataset.repeated_rows: together."
        )
    return notes


def _repeat_by_chance(x: np.ndarray, categorical: Sequence[bool], points: np.ndarray) -> np.ndarray:
    """Mask the rows whose point would recur about as often if the inputs were drawn independently.

    New rows will repeat such a point too, so holding it out would test a different task.
    """
    rows, sizes = len(x), np.bincount(points)
    repeated = np.flatnonzero(sizes[points] > 1)
    copies, expected = sizes[points[repeated]], np.full(len(repeated), float(rows))
    for index in _free_columns(x[:: 1 + rows // _SAMPLE], categorical):
        codes = pd.factorize(x[:, index], use_na_sentinel=False)[0]
        counts = np.bincount(codes)[codes[repeated]]
        # A number has to occur at other points too, or a copied measurement would explain itself.
        discount = 0 if categorical[index] else copies
        expected *= (counts - discount) / np.maximum(rows - discount, 1)
        if expected.max() < _CHANCE:
            break
    common = copies > max(rows / _FEW_POINTS, 3)
    by_chance = np.zeros(rows, bool)
    by_chance[repeated] = common | (expected >= _CHANCE * (copies - 1))
    return by_chance


def _free_columns(x: np.ndarray, categorical: Sequence[bool]) -> list[int]:
    """List the columns but those that follow from the finest category, like a product's weight."""
    columns = list(range(x.shape[1]))
    if not any(categorical):
        return columns
    key = max(np.flatnonzero(categorical), key=lambda index: np.fmax.reduce(x[:, index]))
    _, first, level = np.unique(x[:, key], return_index=True, return_inverse=True)
    free = [i for i in columns if not np.array_equal(x[first, i][level], x[:, i], equal_nan=True)]
    return [int(key), *free] if free else columns  # or the category names copied records


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest grouping that splits no group of either."""
    from scipy.sparse import coo_array, csgraph

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0]
