"""Matrix products in which a row's rounding does not depend on the other rows.

BLAS picks its kernel by the shape, and rounds the rows of an incomplete tile differently. So it is
always given blocks of one shape, which NumPy's `matmul` multiplies one by one.
"""

import numpy as np

PRODUCT_ROWS = 24  # a multiple of the rows in a tile of BLAS


def product(rows: np.ndarray, matrix: np.ndarray, room: np.ndarray | None = None) -> np.ndarray:
    """Return `rows @ matrix` in float64, written into the `product_room` if one is given."""
    padded = product_room(*rows.shape)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    room = product_room(len(rows), matrix.shape[1]) if room is None else room[: len(padded)]
    blocks = len(padded) // PRODUCT_ROWS, PRODUCT_ROWS
    np.matmul(
        padded.reshape(*blocks, len(matrix)),
        np.ascontiguousarray(matrix, float),
        out=room.reshape(*blocks, matrix.shape[1]),
    )
    return room[: len(rows)]


def product_room(rows: int, columns: int) -> np.ndarray:
    """Return an empty float64 matrix of at least so many rows, in whole blocks."""
    return np.empty((rows + -rows % PRODUCT_ROWS, columns))


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    """Return each row's sum of squares. NumPy's order of summing follows the layout in memory."""
    return np.square(rows, order="C").sum(1)
