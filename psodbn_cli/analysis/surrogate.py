"""A small net that imitates a model, and whose Shapley values cost almost nothing.

It has one hidden layer of sines. A sine of a sum is a product with one complex factor for each
input, so its mean over the background rows is taken once for a coalition, not once for each row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.sparse import csr_array

HIDDEN = 128
BATCH, EPOCHS, FEWEST_STEPS, MOST_STEPS = 256, 24, 600, 4000
RATE, WARMUP = 0.02, 50
LASSO, MOST_LASSO = 0.001, 0.1  # for each input, and in all: the share of a step towards zero
INITIAL_SPREAD = 0.5  # of a hidden unit's phase, in radians
COALITIONS, FEWEST_ORDERS = 2048, 4  # of a walk
BLOCK_CELLS = 4_000_000  # (inputs, rows, hidden) at a time
BLOCK_ROWS = 32, 256  # a block walks through all inputs, so fewer rows would cost inputs² calls


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Maps float32 (rows, units) to outputs: a linear term, and a weighted sum of sines."""

    frequencies: np.ndarray  # (units, hidden)
    phases: np.ndarray  # (hidden,)
    amplitudes: np.ndarray  # (hidden, outputs)
    slopes: np.ndarray  # (units, outputs)

    def __call__(self, units: np.ndarray) -> np.ndarray:
        sines = np.sin(units @ self.frequencies + self.phases)
        return sines @ self.amplitudes + units @ self.slopes

    def shapley_values(
        self, rows: np.ndarray, background: np.ndarray, inputs: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (rows, inputs, outputs) values, and the (inputs, outputs) error variances.

        `inputs` lists the units of each input.
        """
        count = len(inputs)
        walk = _complete_walk(count) if 2**count <= COALITIONS else _random_walk(count)
        step = int(np.clip(BLOCK_CELLS // (count * HIDDEN), *BLOCK_ROWS))
        # The mean factor of the inputs that each coalition lacks, which come from the background.
        absent = np.zeros((len(walk.toggles), HIDDEN), np.complex64)
        for start in range(0, len(background), step):
            factors = self._factors(background[start : start + step], inputs)
            for sums, product in zip(
                absent, walk.products(factors.conj(), factors.prod(0)), strict=True
            ):
                sums += product.sum(0)
        absent *= np.exp(1j * self.phases) / len(background)
        # Im(a·b) is the dot product of (Re a, Im a) with (Im b, Re b).
        swapped = np.stack([absent.imag, absent.real], -1).reshape(len(absent), -1, 1)
        amplitudes = self.amplitudes.repeat(2, axis=0)

        blocks, squares = [], 0
        for start in range(0, len(rows), step):
            factors = self._factors(rows[start : start + step], inputs)
            present = walk.products(factors, np.ones_like(factors[0]))
            worth = np.array(
                [
                    a.view(np.float32) @ (b * amplitudes)
                    for a, b in zip(present, swapped, strict=True)
                ]
            ).reshape(len(swapped), -1)
            shape = count, factors.shape[1], -1
            blocks.append((walk.weights @ worth).reshape(shape))
            squares += np.square(walk.contrast @ worth).reshape(shape).sum(1)
        offsets = rows - background.mean(0, dtype=float)
        linear = np.array([offsets[:, units] @ self.slopes[units] for units in inputs])
        return (np.concatenate(blocks, 1) + linear).swapaxes(0, 1), np.divide(squares, len(rows))

    def _factors(self, rows: np.ndarray, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """Return exp(i·phase) of each input's share of the phases, (inputs, rows, hidden)."""
        phases = np.array([rows[:, units] @ self.frequencies[units] for units in inputs])
        return np.stack([np.cos(phases), np.sin(phases)], -1).view(np.complex64)[..., 0]


def fit_surrogate(
    units: np.ndarray, y: np.ndarray, inputs: int, rng: np.random.Generator
) -> Surrogate:
    """Fit centred units to centred outputs of about unit size, up to a constant, with Adam.

    The more `inputs` the units are made from, the fewer of them are expected to matter.
    """
    (rows, width), outputs = units.shape, y.shape[1]
    spread = np.sqrt(np.einsum("ij,ij", units, units) / rows) or 1.0
    parameters = [
        array.astype(np.float32)
        for array in (
            rng.normal(0, INITIAL_SPREAD / spread, (width, HIDDEN)),
            rng.uniform(-np.pi, np.pi, HIDDEN),
            np.zeros((HIDDEN, outputs)),
            np.zeros((width, outputs)),
        )
    ]
    frequencies, phases, amplitudes, slopes = parameters
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    rates = RATE * np.array([4 / spread, 1, 0.5, 1 / spread])
    y = y.astype(np.float32)
    steps = int(np.clip(EPOCHS * rows // BATCH, FEWEST_STEPS, MOST_STEPS))
    for step, batch in enumerate(rng.integers(rows, size=(steps, BATCH)), 1):
        x = units[batch]
        angles = x @ frequencies + phases
        sines = np.sin(angles)
        errors = sines @ amplitudes + x @ slopes - y[batch]
        errors -= errors.mean(0)
        back = np.cos(angles, out=angles)
        back *= np.dot(errors, amplitudes.T)
        gradients = x.T @ back, back.sum(0), sines.T @ errors, x.T @ errors
        schedule = min(step / WARMUP, 1 - step / steps)
        for array, gradient, mean, square, rate in zip(
            parameters, gradients, means, squares, rates, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            array -= float(rate * schedule) * mean / (np.sqrt(square) + 1e-8)
        for array, rate in (frequencies, rates[0]), (slopes, rates[3]):
            threshold = float(min(LASSO * inputs, MOST_LASSO) * rate * schedule)
            array -= array.clip(-threshold, threshold)
    return Surrogate(*parameters)


@dataclass(frozen=True, eq=False)
class _Walk:
    """Coalitions, each of which one input has just joined or left, and what their worths weigh."""

    toggles: np.ndarray  # (coalitions,): that input
    joins: np.ndarray  # (coalitions,): whether it joined
    weights: csr_array  # (inputs, coalitions): they give the Shapley values
    contrast: csr_array  # likewise: half the difference between the estimates of two half walks

    def products(self, factors: np.ndarray, product: np.ndarray) -> Iterator[np.ndarray]:
        """Yield `product`, changed in place, times the factors of each coalition's members."""
        inverses = factors.conj()
        for toggle, joins in zip(self.toggles, self.joins, strict=True):
            product *= factors[toggle] if joins else inverses[toggle]
            yield product


def _complete_walk(count: int) -> _Walk:
    """Visit every coalition in the order of a Gray code, which ends at the empty one."""
    steps = np.arange(1, 2**count + 1)
    toggles = np.minimum(np.log2(steps & -steps).astype(int), count - 1)
    members = np.logical_xor.accumulate(toggles == np.arange(count)[:, None], axis=1)
    shares = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    weights = csr_array(np.where(members, 1, -1) * shares[members.sum(0) - members])
    return _Walk(toggles, members[toggles, steps - 1], weights, 0 * weights)


def _random_walk(count: int) -> _Walk:
    """Let the inputs join in a random order and leave in the same, which settles pairs exactly."""
    orders = 2 * max(FEWEST_ORDERS // 2, COALITIONS // (4 * count))
    toggles = np.tile(np.random.default_rng(0).random((orders, count)).argsort(1), 2).ravel()
    steps = np.arange(len(toggles))
    joins = steps // count % 2 == 0

    def changes(weights: np.ndarray) -> csr_array:
        cells = np.tile(toggles, 2), np.append(steps, np.roll(steps, 1))
        return csr_array((np.append(weights, -weights), cells))

    weights = np.where(joins, 1, -1) / (2 * orders)
    halves = np.where(steps < len(steps) // 2, weights, -weights)
    return _Walk(toggles, joins, changes(weights), changes(halves))
