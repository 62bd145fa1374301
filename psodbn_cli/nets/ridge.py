"""Ridge regression in closed form: a net's linear path."""

import numpy as np

PENALTIES = np.logspace(-7, 1, 25)  # per row


def ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (outputs, inputs) for centred inputs, and each output's leave-one-out MSE.

    Each output gets the penalty at which that error is lowest.
    """
    left, singular, right = _svd(inputs.astype(np.float64))
    shrink = 1 / (singular**2 + PENALTIES[:, None] * len(inputs))  # (penalties, components)
    kept = singular**2 * shrink
    leverage = np.minimum(left**2 @ kept.T + 1 / len(inputs), 1 - 1e-12)
    weights, errors = [], []
    for target in (targets - targets.mean(0, dtype=np.float64)).T:
        along = left.T @ target
        left_out = np.mean(((target[:, None] - left @ (kept * along).T) / (1 - leverage)) ** 2, 0)
        weights.append(right.T @ (singular * shrink[left_out.argmin()] * along))
        errors.append(left_out.min())
    return np.array(weights), np.array(errors)


def _svd(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of a tall matrix by way of its Gram matrix, which is several times faster."""
    if len(inputs) < 2 * inputs.shape[1]:
        return np.linalg.svd(inputs, full_matrices=False)
    squares, vectors = np.linalg.eigh(inputs.T @ inputs)
    real = squares > 1e-12 * squares[-1]
    singular, vectors = np.sqrt(squares[real]), vectors[:, real]
    return inputs @ vectors / singular, singular, vectors.T
