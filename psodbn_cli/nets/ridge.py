"""Ridge regression with a penalty chosen by leaving one row out: a net's linear path."""

import numpy as np

PENALTIES = np.logspace(-7, 1, 25)  # per row


def ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, (outputs, inputs), and each output's leave-one-out MSE.

    Each output is fitted on the rows where it is not NaN, with the penalty at which that error is
    lowest. One that fewer than two rows have gets weights of 0 and an error of 0.
    """
    weights, errors = np.zeros((targets.shape[1], inputs.shape[1])), np.zeros(targets.shape[1])
    known = ~np.isnan(targets.T)
    for rows in {mask.tobytes(): mask for mask in known if mask.sum() > 1}.values():
        outputs = (known == rows).all(1)  # those with the same rows share a decomposition
        x, y = inputs[rows].astype(float), targets[rows][:, outputs].astype(float)
        weights[outputs], errors[outputs] = _best_fit(x - x.mean(0), y - y.mean(0))
    return weights, errors


def _best_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do what scikit-learn's `RidgeCV` does; importing it would delay every worker's first task."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    along, divisors = left.T @ y, singular**2 + len(x) * PENALTIES[:, None]
    shares = singular**2 / divisors  # (penalties, directions)
    leverages = 1 / len(x) + shares @ np.square(left).T
    errors = np.array(
        [
            np.square((y - left @ (share[:, None] * along)) / (1 - leverage[:, None])).mean(0)
            for share, leverage in zip(shares, leverages, strict=True)
        ]
    )
    return (singular / divisors[errors.argmin(0)] * along.T) @ right, errors.min(0)
