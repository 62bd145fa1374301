"""The range in which an input is taken as it is, and the smooth compression beyond it."""

import numpy as np

BULK = 0.975  # share of a column's values that decide its spread
TAIL_START = 3.0  # spreads from the median: 7 standard deviations of a normal column
REACH = 0.5, 2.0  # a trend is followed for between so many training ranges beyond the data
SLOPE_ROWS = 20_000  # enough to compare two slopes
MARGIN = 0.25  # all that lies beyond is compressed into so many more
CLEAR_GAIN = 9.0  # in residual variances: as much as one row that is 3 standard deviations closer


def compress(values: np.ndarray, low: float, high: float, margin: float) -> np.ndarray:
    """Return the values with those outside [low, high] brought within `margin` of it, in order.

    The slope is 1 at both ends, and a logarithm keeps apart what differs by orders of magnitude.
    """
    ends = np.clip(values, low, high)
    if not margin:
        return ends
    with np.errstate(over="ignore"):
        left = margin / (1 + np.log1p(np.abs(values - ends) / margin))
    return ends + np.copysign(margin - left, values - ends)


def _in_bulk(values: np.ndarray) -> np.ndarray:
    """Return a mask of the values that are in no far tail.

    Ties with the median do not count towards the spread, so a column of mostly zeros has one too.
    """
    distances = np.abs(values - _quantile(values, 0.5))
    spread = _quantile(distances[distances > 0], BULK) if distances.any() else 0
    return distances <= TAIL_START * spread


def fit_limits(column: np.ndarray, y: np.ndarray | None = None) -> tuple[float, float, float]:
    """Return the ends of a column's linear range, and the margin for the values beyond them.

    A far tail is compressed, except for the part of it that the numeric targets `y` follow.
    """
    known = ~np.isnan(column)
    if not len(values := column[known]):
        return 0.0, 0.0, 0.0
    bulk = _in_bulk(values)
    y = np.empty((len(values), 0)) if y is None else y if known.all() else y[known]
    low, high = -_followed_to(-values, bulk, y), _followed_to(values, bulk, y)
    span, some = high - low, slice(None, None, 1 + len(values) // SLOPE_ROWS)
    inside = np.clip(values[some], low, high)
    # A compressed tail starts right at the other values, so that a typo has little leverage.
    if low == values.min():
        low -= span * _reach(-inside, y[some])
    if high == values.max():
        high += span * _reach(inside, y[some])
    return low, high, MARGIN * span


@np.errstate(over="ignore")
def _followed_to(values: np.ndarray, bulk: np.ndarray, y: np.ndarray) -> float:
    """Return how far up the line fitted to the bulk goes on predicting the rows above the bulk."""
    edge = values[bulk].max()
    if not (tail := values > edge).any():
        return edge
    ranks = np.geomspace(1, tail.sum(), 32).round().astype(int)  # densest among the largest
    ends = np.append(edge, np.sort(values[tail])[-ranks])
    held, errors = np.minimum(values[tail], ends[:, None]), np.zeros(len(ends))
    for target, slope in zip(y.T, _slopes(values[bulk], y[bulk]), strict=True):
        if slope:
            residuals = target[bulk] - slope * (values[bulk] - edge)
            misses = target[tail] - np.nanmean(residuals) - slope * (held - edge)
            noise = max(np.nanvar(residuals), 1e-12 * np.nanvar(target[bulk]))
            errors += np.nansum(np.square(misses), 1) / noise
    return ends[errors.argmin()] if errors.min() < errors[0] - CLEAR_GAIN else edge


def _reach(values: np.ndarray, y: np.ndarray) -> float:
    """Return for how many ranges a rise is followed: fewer if it flattens in the upper half."""
    upper = values >= _quantile(values, 0.5)
    slopes = _slopes(values, y)
    kept = _slopes(values[upper], y[upper])[slopes != 0] / slopes[slopes != 0]
    return min(max(REACH[1] * float(kept.sum()) / max(1, len(kept)), REACH[0]), REACH[1])


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each target's least-squares slope over the rows that have it, or 0 if it has none."""
    if not (known := ~np.isnan(y)).all():
        columns = zip(y.T, known.T, strict=True)
        return np.concatenate([_slopes(x[rows], target[rows, None]) for target, rows in columns])
    if not (y.size and np.ptp(x)):
        return np.zeros(y.shape[1])
    centred = x - x.mean()
    # A constant target gets exactly 0, and the sums do not depend on the threads of a BLAS.
    return np.einsum("i,ij", centred, y - y[0]) / np.einsum("i,i", centred, centred)


def _quantile(values: np.ndarray, share: float) -> float:
    """Return a quantile that is one of the values. Interpolation would let an outlier in."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
