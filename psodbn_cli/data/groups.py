"""Which rows have to stay on one side of every split."""

import numpy as np
import pandas as pd

from psodbn_cli.data.blocks import row_blocks

_FEW_POINTS = 15


def row_hashes(x: np.ndarray) -> np.ndarray:
    """A number that only identical rows share."""
    odd = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    mixed = (pd.util.hash_array(x[rows].ravel()) for rows in row_blocks(x.shape))
    return np.concatenate([own.reshape(-1, x.shape[1]) @ odd for own in mixed])


def repeated_test_notes(x: np.ndarray, test: np.ndarray) -> list[str]:
    """A message if rows of a given test set, a mask, also stand among the others."""
    hashes = pd.Series(row_hashes(x))
    if not (seen := int(hashes[test].isin(hashes[~test]).sum())):
        return []
    return [
        f"{seen:,} of {test.sum():,} test rows have the same inputs as a training row, "
        "which can flatter the scores."
    ]


def group_rows(
    x: np.ndarray, y: np.ndarray, named: np.ndarray | None, lone_category: bool
) -> tuple[np.ndarray, list[str]]:
    """A group number per row, and what to say about it.

    Rows go together if they have identical inputs or the same `named` label (NaN for none).
    """
    rows = len(x)
    copies = pd.factorize(row_hashes(x))[0]
    points = int(copies.max()) + 1
    if named is None:
        if points == rows:
            return copies, []
        if points < rows / 2 and (
            points < _FEW_POINTS or lone_category or _replicates(x, y, copies)
        ):
            # Holding out whole points of a design would test extrapolation alone.
            return np.arange(rows), [
                f"The inputs take only {points} different combinations, so rows are split one by "
                "one and the test rows repeat combinations that were trained on."
            ]
        return copies, [
            f"{rows - points:,} row(s) repeat the inputs of another; "
            "a random split keeps such rows on one side."
        ]

    groups = pd.factorize(np.where(np.isnan(named), -1 - np.arange(rows), named))[0]
    if points == rows:
        return groups, []
    joined = _join(groups, copies)
    if joined.max() + 1 >= max(min(groups.max() + 1, 3), (groups.max() + 1) / 2):
        return joined, []
    return groups, [
        "Most groups share identical inputs, so only dataset.group keeps rows together."
    ]


def _replicates(x: np.ndarray, y: np.ndarray, copies: np.ndarray) -> bool:
    """Whether the rows measure a design's points again and again, and are no copies of records.

    In a design every input has few levels, and most points have more than one outcome.
    """
    points = x[np.unique(copies, return_index=True)[1]]
    if any(len(np.unique(column)) > len(points) / 2 for column in points.T):
        return False
    return bool((pd.Series(y[:, 0]).groupby(copies).nunique() > 1).mean() > 0.75)


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping that splits no group of either."""
    from scipy.sparse import coo_array, csgraph

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0]
