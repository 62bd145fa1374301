"""Learning a kernel's metric and variances, by Adam on small blocks of neighbouring rows.

A step costs the same at any table size, as it takes the exact likelihood of one block.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from psodbn_cli.methods.members.fitting import target_groups
from psodbn_cli.methods.members.screening import useful_units
from psodbn_cli.methods.members.sizes import KERNEL_COLUMNS, STEP_ROWS
from psodbn_cli.methods.pca import principal_axes
from psodbn_cli.model.kernel import Kernel, distance_factor, squared_distances

JITTER = 1e-7  # of the prior variance, added to the noise to keep Cholesky stable
BLOCKS_PER_PARTITION = 32
SCREENED_COLUMNS = 24
AVERAGE = 4  # the mean of the parameters spans about 1 / AVERAGE of the steps so far


class Parameters(NamedTuple):
    """What Adam moves, or its gradient."""

    log_variances: np.ndarray  # as in `Kernel`
    log_sizes: np.ndarray  # (2,): of all the rough kernel's scales, and all the smooth one's
    log_rough: np.ndarray  # (columns,)
    log_smooth: np.ndarray  # (directions,)
    mixing: np.ndarray  # (directions, directions), applied to the scaled directions

    def scales(self) -> tuple[np.ndarray, np.ndarray]:
        rough, smooth = self.log_sizes
        return np.exp(rough + self.log_rough), np.exp(smooth + self.log_smooth)

    def variances(self) -> np.ndarray:
        variances = np.exp(self.log_variances)
        variances[3] += JITTER * variances[:3].sum()
        return variances


def learn_kernel(
    units: np.ndarray,
    targets: np.ndarray,
    start: str,
    leave_one_out: bool,
    stops: Sequence[int],
    seed: int,
) -> Iterator[Kernel]:
    """Yield the kernel after each of these numbers of steps, as a mean over the recent ones.

    The `start` is `even`, with all units alike; `screened`, with the few that trees find
    useful; or `whitened`, where the smooth kernel sees the principal components at one variance.
    """
    columns, shares = _first_shares(units, targets, start == "screened", seed)
    inputs = units[:, columns].astype(float)
    basis = _whitening(inputs) if start == "whitened" else np.eye(len(columns))
    directions, width = inputs @ basis, basis.shape[1]
    log_scales = np.log(shares) / 2
    log_smooth = np.full(width, -np.log(width) / 2) if start == "whitened" else log_scales.copy()
    now = Parameters(
        np.log([0.3, 0.3, 1, 0.1]), np.array([-1.0, 0]), log_scales, log_smooth, np.eye(width)
    )
    adam = _Adam(now, rates=[0.15, 0.1, 0.1, 0.1, 0.03 / np.sqrt(width)])
    mean = Parameters(*map(np.copy, now))
    blocks = _blocks(now, inputs, directions, targets, np.random.default_rng(seed))
    for step in range(1, stops[-1] + 1):
        for block in islice(blocks, 1):  # there are none if no row has a target
            adam.step(gradient(now, *block, leave_one_out))
            np.clip(now.log_variances, -14, 7, out=now.log_variances)
        for average, value in zip(mean, now, strict=True):
            average += (value - average) * (AVERAGE / (step + AVERAGE - 1))
        if step in stops:
            yield _kernel(mean, columns, basis)


def _blocks(
    now: Parameters,
    inputs: np.ndarray,
    directions: np.ndarray,
    targets: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, without end, the inputs, directions and targets of rows that are neighbours `now`."""
    groups = target_groups(targets)
    while groups:
        rows, outputs = groups[rng.integers(len(groups))]
        y = targets[:, outputs] - targets[np.ix_(rows, outputs)].mean(0)
        y /= np.sqrt(np.square(y[rows]).mean()) or 1
        rough, smooth = now.scales()
        points = np.hstack([inputs[rows] * rough, directions[rows] * smooth @ now.mixing])
        parts = partition(points, -(-len(rows) // STEP_ROWS), rng)
        for number in rng.permutation(len(parts))[: -(-BLOCKS_PER_PARTITION // len(groups))]:
            block = rows[parts[number]]
            yield inputs[block], directions[block], y[block]


def _kernel(parameters: Parameters, columns: np.ndarray, basis: np.ndarray) -> Kernel:
    rough, smooth = parameters.scales()
    return Kernel(columns, rough, basis * smooth @ parameters.mixing, parameters.variances())


def gradient(
    parameters: Parameters,
    inputs: np.ndarray,
    directions: np.ndarray,
    y: np.ndarray,
    leave_one_out: bool,
) -> Parameters:
    """Return the gradient of twice the negative log likelihood, for each of the values `y`.

    That is the marginal likelihood, or that of each row given the others (Rasmussen & Williams
    2006, equations 5.8 and 5.11). The jitter counts as a constant.
    """
    (rough_scales, smooth_scales), variances = parameters.scales(), parameters.variances()
    scaled, unmixed = inputs * rough_scales, directions * smooth_scales
    mapped = unmixed @ parameters.mixing
    first, second = (np.sqrt(squared_distances(z, distance_factor(z))) for z in (scaled, mapped))
    rough, decay = np.exp(-first), np.exp(-second)
    slope = (1 + second) * decay  # −6 × the Matérn kernel's derivative by the squared distance
    smooth = slope + second * second * decay / 3
    covariance = variances[0] + variances[1] * rough + variances[2] * smooth
    covariance.flat[:: len(y) + 1] += variances[3]

    precision = _inverse(covariance)
    weights, outputs = precision @ y, y.shape[1]
    if leave_one_out:
        residuals = weights / precision.diagonal()[:, None]
        root = precision * np.sqrt(np.square(residuals).sum(1) + outputs / precision.diagonal())
        cross = precision @ residuals @ weights.T
        by_covariance = root @ root.T - cross - cross.T
    else:
        by_covariance = outputs * precision - weights @ weights.T
    by_covariance /= y.size

    by_variances = [
        by_covariance.sum(),
        np.vdot(by_covariance, rough),
        np.vdot(by_covariance, smooth),
        by_covariance.trace(),
    ]
    # Rows that coincide pull in no direction, but rounding leaves their distance just above 0.
    pulls = by_covariance * rough / np.maximum(first, 1e-6)
    by_scaled = -2 * variances[1] * _pulled(pulls, scaled)
    by_mapped = -2 / 3 * variances[2] * _pulled(by_covariance * slope, mapped)
    by_rough = (by_scaled * scaled).sum(0)
    by_smooth = (by_mapped @ parameters.mixing.T * unmixed).sum(0)
    return Parameters(
        np.exp(parameters.log_variances) * by_variances,
        np.array([by_rough.sum(), by_smooth.sum()]),
        by_rough,
        by_smooth,
        unmixed.T @ by_mapped,
    )


def _pulled(pulls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return Σⱼ pullsᵢⱼ (pointᵢ − pointⱼ) for each point."""
    return pulls.sum(1)[:, None] * points - pulls @ points


def _inverse(covariance: np.ndarray) -> np.ndarray:
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return root.T @ root


class _Adam:
    """Adam with one second moment for each array of scales, and one for the mixing matrix.

    The few entries with a steady gradient then move first, before the many can fit the noise.
    """

    def __init__(self, parameters: Parameters, rates: list[float]) -> None:
        self._parameters, self._rates, self._steps = parameters, rates, 0
        self._moments = [np.zeros((2, *array.shape)) for array in parameters]

    def step(self, gradients: Parameters) -> None:
        self._steps += 1
        for name, array, slope, (first, second), rate in zip(
            Parameters._fields, self._parameters, gradients, self._moments, self._rates, strict=True
        ):
            first += 0.2 * (slope - first)
            second += 0.05 * (slope**2 - second)
            squares = second if name in ("log_variances", "log_sizes") else second.mean()
            spread = np.sqrt(squares / (1 - 0.95**self._steps)) + 1e-8
            array -= rate * np.clip(first / (1 - 0.8**self._steps) / spread, -3, 3)


def partition(points: np.ndarray, parts: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Split the points into parts of equal size, by cuts across the lines between random pairs."""

    def split(rows: np.ndarray, parts: int) -> list[np.ndarray]:
        if parts == 1:
            return [rows]
        first, second = points[rows[rng.integers(len(rows), size=2)]]
        rows = rows[np.argsort(points[rows] @ (first - second), kind="stable")]
        cut = len(rows) * (parts // 2) // parts
        return split(rows[:cut], parts // 2) + split(rows[cut:], parts - parts // 2)

    return split(np.arange(len(points)), parts)


def _first_shares(
    units: np.ndarray, targets: np.ndarray, screened: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns to read, and each one's share of the squared distance at the start."""
    columns, shares = np.arange(units.shape[1]), np.ones(units.shape[1])
    if screened or len(columns) > KERNEL_COLUMNS:
        most = SCREENED_COLUMNS if screened else KERNEL_COLUMNS
        columns, importance = useful_units(units, targets, most, seed)
        shares = (importance + 1e-3 / units.shape[1]) ** (2 if screened else 0)
    return columns, shares / shares.sum()


def _whitening(inputs: np.ndarray) -> np.ndarray:
    """Return the map to principal components of variance 1. The faintest are raised less."""
    variances, axes = principal_axes(inputs - inputs.mean(0))
    if not len(variances):
        return np.eye(inputs.shape[1])
    return axes / np.sqrt(variances + 1e-6 * variances[-1])
