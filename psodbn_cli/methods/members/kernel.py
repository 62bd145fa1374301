"""A Gaussian process with a learned metric, on the inputs or on a DBN's top layer as well.

Each fold learns its own metric, as left-out predictions under a metric that saw their rows would
look too good. The saved model conditions several of these metrics on all rows and averages them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.methods.members.fitting import Examples, Fitting, target_groups
from psodbn_cli.methods.members.metric import learn_kernel, partition
from psodbn_cli.methods.members.sizes import Cells, KernelSize, kernel_size
from psodbn_cli.methods.members.table import MemberData
from psodbn_cli.methods.pca import principal_axes
from psodbn_cli.model.heads import BLOCK_ROWS, slices
from psodbn_cli.model.kernel import (
    GaussianProcess,
    Kernel,
    KernelHead,
    distance_factor,
    squared_distances,
)
from psodbn_cli.model.nets import NetEnsemble, Preprocessing, WeightedNet
from psodbn_cli.nets.net import Arrays, Net

TOP_COMPONENTS = 16  # more predict no better, and each takes as long as an input
LEAST_GAIN = 0.01  # of the squared error, from one stop of metric learning to the next
NOISE_MARGIN = 300  # times float32's rounding error
TILE_ROWS = 768  # at a time, so that their covariances with a block stay in the cache


def fit_kernel(
    data: MemberData,
    seed: int,
    effort: float,
    encoding: str = "standard",
    leave_one_out: bool = False,
    dbn: tuple[Encoder, Net] | None = None,
) -> Arrays:
    """Fit the `kernel` member. `dbn` is a net pretrained without targets, and its encoder.

    The metric maximises the marginal likelihood, or the `leave_one_out` one, which does better
    where the noise is uneven but overfits sooner.
    """
    fitting = Fitting(data, encoding, top_layer(*dbn, data.x) if dbn else None)
    size = kernel_size(data.shape._replace(units=len(fitting.inputs)), effort)
    folds = data.folds[::-1]  # the last fold of a chronological split has the most rows

    def learner(fold: int, start: str) -> Iterator[Kernel]:
        examples = fitting.examples(folds[fold][0], size.metric_rows)
        return learn_kernel(*examples, start, leave_one_out, size.stops, seed + fold)

    # The first folds choose how all the metrics start, and when they stop.
    pilots = [
        (fitting.examples(train, size.pilot_rows), fitting.examples(check, size.check_rows))
        for train, check in folds[: size.pilots]
    ]
    learners = {start: [learner(n, start) for n in range(len(pilots))] for start in size.starts}
    start, stop, kernels = _race(learners, pilots, size, seed)
    for fold in range(len(pilots), len(folds)):
        kernels.append(next(islice(learner(fold, start), stop, None)))
    for kernel, (train, validation) in zip(kernels, folds, strict=True):
        process = condition(kernel, *fitting.examples(train, size.rows), size.cells, seed)
        fitting.validate([process], validation)

    def averaged() -> list[GaussianProcess]:
        examples, kept = fitting.examples(fitting.rows, size.rows), kernels[: size.averaged]
        processes = [condition(kernel, *examples, size.cells, seed) for kernel in kept]
        return [
            replace(process, weights=process.weights / len(kept), offset=process.offset / len(kept))
            for process in processes
        ]

    return fitting.result(KernelHead, averaged)


def _race(
    learners: dict[str, list[Iterator[Kernel]]],
    pilots: Sequence[tuple[Examples, Examples]],
    size: KernelSize,
    seed: int,
) -> tuple[str, int, list[Kernel]]:
    """Return the best start, the index of its best stop, and each pilot fold's kernel there.

    The starts are compared at the first stop, and the best goes on while its error falls
    enough to be worth twice the steps.
    """

    def advance(start: str) -> tuple[float, list[Kernel]]:
        kernels, error = [*map(next, learners[start])], 0.0
        for kernel, (train, (units, targets)) in zip(kernels, pilots, strict=True):
            process = condition(kernel, *train, size.pilot_cells, seed)
            error += np.nansum(np.square(process(units) - targets))
        return error, kernels

    first = {start: advance(start) for start in learners}
    start = min(first, key=lambda start: first[start][0])
    (lowest, kernels), best = first[start], 0
    for stop in range(1, len(size.stops)):
        error, later = advance(start)
        if error > (1 - LEAST_GAIN) * lowest:
            break
        lowest, kernels, best = error, later, stop
    return start, best, kernels


def condition(
    kernel: Kernel, units: np.ndarray, targets: np.ndarray, sizes: Cells, seed: int
) -> GaussianProcess:
    """Return the posterior mean given these rows, around the mean of each target."""
    inputs = units[:, kernel.columns]
    points = kernel.points(inputs)
    centres, cells = _cells(points, sizes, np.random.default_rng(seed))
    offset = np.nansum(targets, 0) / np.maximum(1, (~np.isnan(targets)).sum(0))
    weights = np.zeros((*cells.shape, len(offset)))
    for cell, solved in zip(cells, weights, strict=True):
        residuals = targets[cell] - offset
        for rows, columns in target_groups(residuals):
            known = np.ix_(rows, columns)
            solved[known] = _solve(kernel, points[cell[rows]], residuals[known])
    return GaussianProcess(
        **vars(kernel), rows=inputs, centres=centres, cells=cells, weights=weights, offset=offset
    )


def _cells(
    points: np.ndarray, sizes: Cells, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' centres, and for each the rows that lie in it or nearest to its border."""
    count, rows = sizes.layout(len(points))
    centres = np.array([points[part].mean(0) for part in partition(points, count, rng)])
    distances = np.sqrt(squared_distances(centres, distance_factor(points)))
    beyond = distances - distances.min(0)
    cells = [np.sort(np.lexsort(keys)[:rows]) for keys in zip(distances, beyond, strict=True)]
    return centres, np.array(cells, np.int32)


def _solve(kernel: Kernel, points: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return (covariance + noise)⁻¹ y. Only one triangle is filled, and factorised in place.

    That is twice as fast in float32, which serves wherever the noise dwarfs its rounding.
    """
    rounding = np.finfo(np.float32).eps * len(points) ** 0.5 * kernel.variances.sum()
    dtype = np.float32 if kernel.variances[3] > NOISE_MARGIN * rounding else np.float64
    covariance = np.zeros((len(points), len(points)), dtype)
    for tile in slices(len(points), TILE_ROWS):
        factors = kernel.factors(points[tile])
        for block in slices(len(points), BLOCK_ROWS)[tile.start // BLOCK_ROWS :]:
            covariance[block, tile] = kernel.covariance(points[block], factors, dtype)
    np.fill_diagonal(covariance, kernel.variances.sum())
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, y.astype(dtype), check_finite=False)


def top_layer(encoder: Encoder, dbn: Net, x: np.ndarray) -> NetEnsemble:
    """Return a net whose outputs are the first principal components of the DBN's top layer.

    They are centred, and have a mean variance of 1.
    """
    depth = len(dbn.hidden)
    layers = {name: dbn.arrays[name] for n in range(depth) for name in (f"weight{n}", f"bias{n}")}
    # The layers are read as they were pretrained: plain rectifiers, and no residual connections.
    activation = "sigmoid" if dbn.activation == "sigmoid" else "relu"

    def projected(axes: np.ndarray, mean: np.ndarray) -> NetEnsemble:
        width = axes.shape[1]
        arrays = layers | {
            f"weight{depth}": np.ascontiguousarray(axes.T, np.float32),
            f"bias{depth}": np.zeros((width, 1), np.float32),
        }
        net, outputs = Net(arrays, activation, False, encoder.sources), -mean @ axes
        return NetEnsemble(
            [WeightedNet(net, Preprocessing(encoder, TargetScale(outputs, np.ones(width))))]
        )

    units = np.eye(dbn.hidden[-1])
    top = projected(units, np.zeros(len(units)))(x[sample(np.arange(len(x)), 4096)])
    variances, axes = (part[..., -TOP_COMPONENTS:] for part in principal_axes(top - top.mean(0)))
    return projected(axes / np.sqrt(variances.mean()) if len(variances) else units, top.mean(0))
