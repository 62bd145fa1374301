"""Features to a net's input units, fitted on one fold's training rows.

The units are, in order: the numeric features, rescaled; the indicators; and, for `piecewise`,
a ramp from 0 to 1 across each quantile bin of each numeric feature (Gorishniy et al. 2022).
Every unit is centred. All but the ramps go on rising beyond the training range, up to a bound.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, sqrt
from statistics import NormalDist

import numpy as np

from psodbn_cli.data.blocks import row_blocks
from psodbn_cli.data.features import Features, sample

KNOTS = 33  # of the quantile map
GRAIN = 2.0**-14  # bin edges are multiples of this, which float32 holds exactly
WIDEST = 20.0  # the training range of a standardised feature spans at most this much


@dataclass(frozen=True)
class Rescaled:
    """Rows as features that are not yet centred. Encoders of one `rescaling` can share them."""

    values: np.ndarray  # (features, rows)
    orders: dict[int, np.ndarray]  # by feature, as far as they have been needed

    def ranked(self, feature: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a feature's order and its sorted values, whose bins are found ten times faster."""
        if feature not in self.orders:
            self.orders[feature] = self.values[feature].argsort()
        return self.orders[feature], self.values[feature].take(self.orders[feature])


@dataclass(frozen=True)
class Encoder:
    """Turns raw rows into a net's input units."""

    features: Features
    origin: np.ndarray  # subtracted in float64, which keeps the digits of a value like 4,864,900
    scale: np.ndarray
    fill: np.ndarray  # the rescaled median, which stands in for a blank
    knots: np.ndarray  # `quantile`: (2, features, KNOTS), rescaled values and what they map to
    ramps: np.ndarray  # number of ramps of each numeric feature
    ramp_start: np.ndarray
    ramp_slope: np.ndarray
    centre: np.ndarray  # of every unit
    gaussian: int  # so many leading units are unbounded; the rest lay in [0, 1] before centring
    power: int = 1  # of the rescaled numbers

    @property
    def sources(self) -> tuple[int, ...]:
        """The index of the feature that each unit is made from."""
        return tuple(self._sources.tolist())

    def without_ramps(self) -> "Encoder":
        none, centre = self.ramp_start[:0], self.centre[: len(self.features)]
        return replace(self, ramps=0 * self.ramps, ramp_start=none, ramp_slope=none, centre=centre)

    @property
    def ramp_centre(self) -> np.ndarray:
        return self.centre[len(self.features) :]

    @property
    def rescaling(self) -> tuple[bytes, ...]:
        """A key that is equal for encoders whose `rescaled` gives the same."""
        arrays = self.origin, self.scale, self.fill, self.knots, *vars(self.features).values()
        return tuple(array.tobytes() for array in arrays if array is not None)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Encode raw (rows, columns) as float32 (rows, units)."""
        return self._by_row(x, self.units, len(self.centre))

    def compact(self, x: np.ndarray) -> np.ndarray:
        """Encode raw rows with each feature's ramps replaced by their sum before centring."""
        return self._by_row(x, self.compact_units, len(self.features) + len(self._edges))

    def rescaled(self, x: np.ndarray, orders: dict[int, np.ndarray] | None = None) -> Rescaled:
        """Rescale raw rows. Their encoders may share `orders`: a wrong order only costs time."""
        numbers = self.features.numbers(x).T
        numbers -= self.origin[:, None]
        numbers /= self.scale[:, None]
        if self.power != 1:
            numbers **= self.power
        np.copyto(numbers, self.fill[:, None], where=np.isnan(numbers))
        for feature, (values, normal) in enumerate(zip(*self.knots, strict=True)):
            column = numbers[feature]
            column += np.interp(column, values, normal - values)  # slope 1 beyond the ends
        both = np.empty((len(self.features), len(x)), np.float32)
        both[: len(numbers)], both[len(numbers) :] = numbers, self.features.indicators(x).T
        return Rescaled(both, {} if orders is None else orders)

    def units(self, rows: Rescaled) -> np.ndarray:
        """Return the centred units, (units, rows)."""
        units = rows.values.take(self._sources, 0)
        ramps = units[len(self.features) :]
        ramps -= _column(self.ramp_start)
        ramps *= _column(self.ramp_slope)
        np.clip(ramps, 0, 1, out=ramps)
        units -= _column(self.centre)
        return units

    def compact_units(self, rows: Rescaled) -> np.ndarray:
        """Return the compact form, (features + features with ramps, rows)."""
        features, count = rows.values.shape
        units = np.empty((features + len(self._edges), count), np.float32)
        np.subtract(rows.values, _column(self.centre[:features]), out=units[:features])
        for sums, (feature, edges) in zip(units[features:], self._edges.items(), strict=True):
            order, values = rows.ranked(feature)
            sums[order] = np.interp(values, edges, np.arange(len(edges))).astype(np.float32)
        return units

    @cached_property
    def _sources(self) -> np.ndarray:
        behind_ramps = np.repeat(np.arange(len(self.ramps)), self.ramps)
        return np.concatenate([np.arange(len(self.features)), behind_ramps])

    @cached_property
    def _edges(self) -> dict[int, np.ndarray]:
        """The bin edges of each feature that has ramps."""
        edges, ends = {}, np.cumsum(self.ramps)
        for feature in np.flatnonzero(self.ramps).tolist():
            ramps = slice(ends[feature] - self.ramps[feature], ends[feature])
            starts, slopes = self.ramp_start[ramps], self.ramp_slope[ramps]
            edges[feature] = np.append(starts[0], starts[slopes > 0] + 1 / slopes[slopes > 0])
        return edges

    def _by_row(
        self, x: np.ndarray, encode: Callable[[Rescaled], np.ndarray], width: int
    ) -> np.ndarray:
        units = np.empty((len(x), width), np.float32)
        for rows in row_blocks(units.shape):
            units[rows] = encode(self.rescaled(x[rows])).T
        return units


def _column(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None]


def ramp_counts(features: Features, encoding: str, bins: int) -> np.ndarray:
    """Return each numeric feature's number of ramps: never 1, which would only repeat it."""
    counts = np.minimum(features.distinct - 1, bins if encoding == "piecewise" else 0)
    return np.where(counts > 1, counts, 0)


def fit_encoder(x: np.ndarray, features: Features, encoding: str, bins: int = 0) -> Encoder:
    """Fit a `standard`, `minmax`, `quantile` or `piecewise` encoder on training rows."""
    counts = ramp_counts(features, encoding, bins)
    origin, scale, fill, knots, edges = [], [], [], [], []
    for column, count in zip(features.numbers(x).T, counts, strict=True):
        known = np.sort(column)
        known = np.zeros(1) if isnan(known[0]) else known[: known.searchsorted(np.nan)]
        span, minmax = known[-1] - known[0], encoding == "minmax"
        origin.append(known[0] if minmax else known.sum() / len(known))
        known -= origin[-1]
        spread = span if minmax else max(sqrt(np.square(known).sum() / len(known)), span / WIDEST)
        scale.append(spread if span else np.finfo(float).max)  # a constant feature stays silent
        known /= scale[-1]
        fill.append(known[len(known) // 2])
        if encoding == "quantile":
            knots.append(_quantile_knots(known))
        if count:
            edges.append(_bin_edges(np.rint(known / GRAIN) * GRAIN, count))
    starts = np.concatenate([[], *(column[:-1] for column in edges)])
    widths = np.concatenate([[], *(column[1:] for column in edges)]) - starts
    encoder = Encoder(
        features,
        np.array(origin),
        np.array(scale),
        np.array(fill),
        np.reshape(knots, (-1, 2, KNOTS)).swapaxes(0, 1),
        counts,
        starts,
        np.divide(1, widths, out=np.zeros_like(widths), where=widths > 0),
        np.zeros(len(features) + len(starts)),
        0 if encoding == "minmax" else len(fill),
    )
    centre = encoder(sample(x, 1024)).mean(0, dtype=np.float64)
    centre[: len(features)] = encoder.without_ramps()(x).mean(0, dtype=np.float64)
    return replace(encoder, centre=centre)


def fit_signal_encoder(strengths: np.ndarray, encoding: str) -> Encoder:
    """Fit a `standard`, `squared` or `minmax` encoder on signal strengths, 0 where none was heard.

    All readers share one scale, so that a decibel weighs the same in each. `squared` stresses
    strong signals, which say more where most readers are out of range.
    """
    spread = float(strengths[strengths > 0].std(dtype=float)) or 1.0
    unit = {"standard": spread, "squared": spread * 2**0.5, "minmax": strengths.max()}[encoding]
    power, readers = 2 if encoding == "squared" else 1, np.arange(strengths.shape[1])
    zeros, none = np.zeros(len(readers)), np.zeros(0)
    unlimited = zeros + np.finfo(np.float32).max
    limits, counts = np.array([-unlimited, unlimited, zeros]), 0 * readers
    features = Features(readers, limits, counts, readers[:0], readers[:0])
    # The median leaves a reader that is mostly silent at 0, and its weights at rest.
    centre = (np.median(sample(strengths), axis=0).astype(float) / unit) ** power
    knots, gaussian = np.zeros((2, 0, KNOTS)), 0 if encoding == "minmax" else len(readers)
    scale = zeros + unit
    return Encoder(
        features, zeros, scale, zeros, knots, counts, none, none, centre, gaussian, power
    )


def _bin_edges(ordered: np.ndarray, bins: int) -> np.ndarray:
    """Return `bins + 1` rising edges. Where ties leave fewer, the last is repeated."""
    edges = _distinct(ordered)
    if len(edges) > bins + 1:
        places = np.rint(np.arange(bins + 1) * ((len(ordered) - 1) / bins))
        edges = _distinct(ordered[places.astype(int)])
    return edges.take(np.arange(bins + 1), mode="clip")


def _distinct(ordered: np.ndarray) -> np.ndarray:
    """Return the distinct values. `np.unique` would sort them again."""
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


def _quantile_knots(ordered: np.ndarray) -> np.ndarray:
    """Return quantiles, and the normal scores of their mid-ranks."""
    values = _bin_edges(ordered, KNOTS - 1)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    shares = np.clip(ranks / (2 * len(ordered)), 0.005, 0.995)
    return np.array([values, [NormalDist().inv_cdf(share) for share in shares]])
