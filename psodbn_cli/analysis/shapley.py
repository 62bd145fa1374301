"""Interventional Shapley values of any function of a table's rows.

A coalition is worth the mean output when its inputs come from the row and the others from a
background row (Lundberg & Lee 2017). A surrogate is fitted to such mixed rows and gives most of
each value. What it misses is estimated from fresh mixed rows, by the unbiased form of KernelSHAP
with paired coalitions (Covert & Lee 2021).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.analysis.surrogate import Surrogate, fit_surrogate
from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import fit_features
from psodbn_cli.model.heads import slices
from psodbn_cli.threads import one_thread

Predict = Callable[[np.ndarray], np.ndarray]  # from (rows, columns) to (rows, outputs)

SAMPLES_PER_ROW, FEWEST_SAMPLES, MOST_SAMPLES = 256, 24_000, 56_000  # mixed rows, by default
TRAINING_SHARE, TRAINING_CELLS = 0.6, 30_000_000  # of those, for the surrogate
FEWEST_PAIRS = 8  # of coalitions, for each row
RAMPS, MOST_RAMPS = 256, 32  # of the surrogate's encoding: in all, and for one column
BLOCK_CELLS = 6_000_000
TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class Shapley:
    values: np.ndarray  # (rows, inputs, outputs); with `base` they add up to the rows' outputs
    base: np.ndarray  # (outputs,): the mean over the background
    error: np.ndarray  # (outputs,): the estimated root mean square error of a value
    spread: np.ndarray  # (outputs,): the standard deviation over the rows and the background


def shapley_values(
    predict: Predict,
    rows: np.ndarray,
    background: np.ndarray,
    categorical: Sequence[bool],
    owners: np.ndarray,
    inputs: int,
    samples: int | None = None,
) -> Shapley:
    """Explain `predict` at the rows, calling it on about `samples` mixed rows.

    For each column, `categorical` says whether it holds codes, and `owners` which of the `inputs`
    it belongs to.
    """
    samples = samples or int(np.clip(SAMPLES_PER_ROW * len(rows), FEWEST_SAMPLES, MOST_SAMPLES))
    game = _Game(predict, rows, background, categorical, owners, inputs)
    training = min(int(TRAINING_SHARE * samples), TRAINING_CELLS // game.units.shape[1])
    surrogate = game.fit_surrogate(training)
    units = [np.flatnonzero(game.unit_owners == number) for number in range(inputs)]
    with one_thread():
        values, walk_variances = surrogate.shapley_values(
            game.units[: len(rows)], game.units[len(rows) :], units
        )
    each = max(FEWEST_PAIRS, (samples - training) // (2 * len(rows)))
    residuals, noise = game.residual_values(surrogate, each)

    # James–Stein shrinkage: an input's corrections count as far as their mean square exceeds their
    # noise by a standard error. A smaller correction goes undetected, and counts as error.
    relative_error = np.sqrt(2 / len(rows))  # of a variance that is estimated from these rows
    signal = np.square(residuals).mean(0) + TINY
    shrinkage = np.maximum(1 - (1 + relative_error) * noise / signal, 0)
    values += shrinkage * residuals
    undetected = min(relative_error, 1, each / (inputs * (1 + np.log(inputs))))
    variances = np.maximum(shrinkage, undetected) * noise
    shares = (variances + TINY) / (variances + TINY).sum(0)
    values += (game.scaled[: len(rows)] - values.sum(1))[:, None] * shares
    error = np.sqrt((variances + walk_variances).mean(0))
    return Shapley(values * game.spread, game.base, error * game.spread, game.spread)


class _Game:
    """Holds the rows to explain, then the background rows, and draws mixtures of the two."""

    def __init__(
        self,
        predict: Predict,
        rows: np.ndarray,
        background: np.ndarray,
        categorical: Sequence[bool],
        owners: np.ndarray,
        inputs: int,
    ) -> None:
        self._predict, self._owners, self._rng = predict, owners, np.random.default_rng(0)
        self._x, self._rows = np.vstack([rows, background]), len(rows)
        outputs = predict(self._x)
        self.base, self.spread = outputs[len(rows) :].mean(0), outputs.std(0)
        self.scaled, self.inputs = self._scale(outputs), inputs

        features = fit_features(self._x, categorical)
        bins = min(MOST_RAMPS, RAMPS // max(1, len(features.numeric)))
        encoder = fit_encoder(self._x, features, "piecewise", bins)
        columns = np.concatenate([features.numeric, features.indicated])
        self.units, self.unit_owners = encoder(self._x), owners[columns[list(encoder.sources)]]

    def fit_surrogate(self, samples: int) -> Surrogate:
        """Return a surrogate of the scaled outputs, fitted on so many mixed rows."""
        pairs = self._draw(self._rng.integers(self._rows, size=samples // 2))
        units = np.vstack([self.units, pairs.mixed(self.units, self.unit_owners)])
        targets = np.vstack([self.scaled, self._outputs(pairs)])
        with one_thread():
            return fit_surrogate(units, targets, self.inputs, self._rng)

    def residual_values(self, surrogate: Surrogate, each: int) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the values of the surrogate's errors, from `each` pairs for every row.

        Returns (rows, inputs, outputs), and the (inputs, outputs) mean variance of the estimates.
        """
        with one_thread():
            unmixed = self.scaled - surrogate(self.units)
        outputs = unmixed.shape[1]
        sums, squares = np.zeros((2, self._rows, self.inputs, outputs))
        step = max(1, BLOCK_CELLS // max(self.units.shape[1], self.inputs * outputs))
        for part in slices(self._rows * each, step):
            rows = np.arange(*part.indices(self._rows * each)) // each
            pairs = self._draw(rows)
            mixed = self._outputs(pairs)
            with one_thread():
                mixed -= surrogate(pairs.mixed(self.units, self.unit_owners))
            estimates = pairs.estimates(mixed, unmixed)
            present, starts = np.unique(rows, return_index=True)
            sums[present] += np.add.reduceat(estimates, starts)
            squares[present] += np.add.reduceat(estimates**2, starts)
        means = sums / each
        return means, np.maximum(squares / each - means**2, 0).mean(0) / (each - 1)

    def _draw(self, rows: np.ndarray) -> "_Pairs":
        """Give each of these rows a background row and a coalition.

        A size s has the odds 1/s, which together with the complements is Shapley's kernel.
        """
        others = np.resize(self._rng.permutation(np.arange(self._rows, len(self._x))), len(rows))
        one, other = self._x[rows], self._x[others]
        pairs, columns = np.nonzero((one != other) & ~(np.isnan(one) & np.isnan(other)))
        differing = np.zeros((len(rows), self.inputs), bool)
        differing[pairs, self._owners[columns]] = True

        harmonic = _harmonic(self.inputs)
        limits = harmonic[np.maximum(differing.sum(1), 1) - 1]
        sizes = np.searchsorted(harmonic, self._rng.random(len(rows)) * limits)
        keys = np.where(differing, self._rng.random(differing.shape), np.inf)
        first_left_out = np.take_along_axis(np.sort(keys), sizes[:, None], axis=1)
        return _Pairs(rows, others, differing, keys < first_left_out)

    def _outputs(self, pairs: "_Pairs") -> np.ndarray:
        return self._scale(self._predict(pairs.mixed(self._x, self._owners)))

    def _scale(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs - self.base) / np.where(self.spread > 0, self.spread, np.inf)


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Pairs of a row and a background row, each with a coalition among the inputs that differ."""

    rows: np.ndarray
    others: np.ndarray
    differing: np.ndarray  # (pairs, inputs)
    coalitions: np.ndarray  # (pairs, inputs)

    def mixed(self, table: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Return the mixed row of each coalition, then that of each complement."""
        joined, one, other = self.coalitions[:, owners], table[self.rows], table[self.others]
        return np.vstack([np.where(joined, one, other), np.where(joined, other, one)])

    def estimates(self, mixed: np.ndarray, unmixed: np.ndarray) -> np.ndarray:
        """Return each pair's unbiased estimate of the values, (pairs, inputs, outputs)."""
        counts = np.maximum(self.differing.sum(1, keepdims=True), 1)
        share = self.coalitions.sum(1, keepdims=True) / counts
        whole = unmixed[self.rows] - unmixed[self.others]
        surplus = np.subtract(*np.split(mixed, 2)) - (2 * share - 1) * whole
        weights = _harmonic(self.differing.shape[1])[counts - 1] * (self.coalitions - share)
        estimates = (whole / counts)[:, None] + weights[..., None] * surplus[:, None]
        return estimates * self.differing[..., None]


def _harmonic(count: int) -> np.ndarray:
    """Return the harmonic numbers H(0) to H(count − 1)."""
    return np.append(0, np.cumsum(1 / np.arange(1, count)))
