"""Principal component analysis."""

import numpy as np


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances along the axes in which the rows vary, and those (columns, axes)."""
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    real = squares > 1e-13 * squares[-1]
    squares, vectors = squares[real], vectors[:, real]
    return squares / len(centred), centred.T @ vectors / np.sqrt(squares) if wide else vectors
