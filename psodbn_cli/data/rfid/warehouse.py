"""The simulated warehouse: log-distance path loss with shadowing."""

import math
from itertools import product

import numpy as np
import pandas as pd

from psodbn_cli.config.warehouse import WarehouseConfig
from psodbn_cli.data.limits import check_size
from psodbn_cli.errors import InputError

NEAREST = 0.2  # m; the law has no meaning at the antenna itself
PRECISION = 2  # decimals of a reported strength
FIRST_CELLS, KEPT_CELLS, ENOUGH_CELLS = 16_000, 512, 60  # of the posterior's integration grid


def mean_signals(config: WarehouseConfig, readers: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the mean signals P₀ − 10·n·log₁₀(d / 1 m), (tags, readers)."""
    # Axis by axis, as NumPy is slow along a last dimension of two or three.
    axes = zip(readers.T, np.ascontiguousarray(positions.T), strict=True)
    distances = np.sqrt(sum(np.square(np.subtract.outer(*axis)) for axis in axes)).T
    return config.power - 10 * config.exponent * np.log10(np.maximum(distances, NEAREST))


def mirrors_the_room(readers: np.ndarray, room: np.ndarray) -> bool:
    """Tell whether two places in the room are equally far from every reader.

    Readers in one plane cannot tell its two sides apart, which is harmless if the room is on one.
    """
    offsets = readers - readers[:1]
    rank = np.linalg.matrix_rank(offsets) if len(readers) else 0
    if rank != len(room) - 1:
        return bool(rank < len(room))
    corners = np.array(list(product((0, 1), repeat=len(room)))) * room
    sides = ((corners - readers[0]) @ np.linalg.svd(offsets)[2][-1]).round(9)
    return bool(sides.min() < 0 < sides.max())


class Warehouse:
    """Simulates the signals of tags in a room, and finds the best estimate of their positions."""

    def __init__(self, config: WarehouseConfig) -> None:
        self.config, self.room, self.noise = config, np.array(config.room), config.noise
        self.readers = np.array(config.places).reshape(-1, len(self.room))
        if mirrors_the_room(self.readers, self.room):
            shape = "plane" if len(self.room) == 3 else "line"
            raise InputError(
                f"simulator.readers: they all lie in one {shape} through the room, so a tag and "
                f"its mirror image sound alike. Add a reader outside that {shape}."
            )

    def expected(self, positions: np.ndarray) -> np.ndarray:
        """Return the mean signals, (tags, readers)."""
        return mean_signals(self.config, self.readers, positions)

    def read(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the fingerprints of tags at these positions, with NaN where not heard."""
        signals = rng.normal(self.expected(positions), self.noise)
        return np.where(signals < self.config.sensitivity, np.nan, signals)

    def survey(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return wide tables of the reference tags on their grid, and of test tags anywhere."""
        config = self.config
        counts = np.maximum(2, np.round(self.room / config.spacing)).astype(int)
        check_size(math.prod(counts.tolist()) * config.samples, len(self.readers) + 4)
        references = np.repeat(self._cell_centres(counts), config.samples, axis=0)
        # Separate streams, so that another grid leaves the test tags as they were.
        first, second = np.random.default_rng(seed).spawn(2)
        tags = second.random((config.test_tags, len(self.room))) * self.room
        return self._table("R", references, first), self._table("T", tags, second)

    def posterior_mean(self, signals: np.ndarray) -> np.ndarray:
        """Return the tags' mean positions, given the true law and a uniform prior on the room.

        `signals` is (tags, readers), NaN where not heard.
        """
        side = (self.room.prod() / FIRST_CELLS) ** (1 / len(self.room))
        counts = np.clip(np.ceil(self.room / side), 1, FIRST_CELLS).astype(int)
        cells = self._cell_centres(counts)
        expected = np.ascontiguousarray(self.expected(cells).T)
        return np.array([self._integrate(tag, cells, expected, counts) for tag in signals])

    def _integrate(
        self, signal: np.ndarray, cells: np.ndarray, expected: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Halve the likeliest cells until the posterior is spread over enough of them."""
        corners = np.array(list(product((-0.5, 0.5), repeat=len(self.room)))) * self.room / counts
        for level in range(1, 13):
            logs = self._log_likelihood(signal, expected)
            weights = np.exp(np.maximum(logs - logs.max(), -50))
            weights /= weights.sum()
            mean = weights @ cells
            if weights @ weights < 1 / ENOUGH_CELLS:
                break
            likeliest = cells[np.argpartition(logs, -KEPT_CELLS)[-KEPT_CELLS:]]
            cells = (likeliest[:, None] + corners / 2**level).reshape(-1, len(self.room))
            expected = self.expected(cells).T
        return mean

    def _log_likelihood(self, signal: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Return each cell's log-likelihood, given its (readers, cells) expected strengths."""
        heard, noise = ~np.isnan(signal), math.hypot(self.noise, 10.0**-PRECISION / 12**0.5)
        misses = expected[heard] - signal[heard, None]
        logs = np.einsum("rc,rc->c", misses, misses) / (-2 * noise**2)
        if not heard.all():
            from scipy.special import log_ndtr

            logs += log_ndtr((self.config.sensitivity - expected[~heard]) / noise).sum(0)
        return logs

    def _cell_centres(self, counts: np.ndarray) -> np.ndarray:
        shares = (np.indices(counts.tolist()).reshape(len(counts), -1).T + 0.5) / counts
        return shares * self.room

    def _table(self, prefix: str, positions: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        positions = positions.round(4)
        signals = self.read(positions, rng)
        return pd.DataFrame(
            {"tag": [f"{prefix}{number + 1:05}" for number in range(len(positions))]}
            | {f"reader_{n + 1}": heard.round(PRECISION) for n, heard in enumerate(signals.T)}
            | dict(zip("xyz", positions.T, strict=False))
        )
