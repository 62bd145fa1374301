"""Ridge regression in closed form: a net's linear path."""

import numpy as np

PENALTIES = np.logspace(-7, 1, 25)  # per row


def ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (outputs, inputs) for centred inputs, and each output's leave-one-out MSE.

    Each output gets the penalty at which that error is lowest.
    """
    left, singular, right = np.linalg.svd(inputs.astype(np.float64), full_matrices=False)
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
