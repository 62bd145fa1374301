"""Features to a net's input units, fitted on one fold's training rows.

The units are, in order: the numeric features, rescaled; the indicators; and, for `piecewise`,
a ramp from 0 to 1 across each quantile bin of each numeric feature (Gorishniy et al. 2022).
Every unit is centred. All but the ramps go on rising beyond the training range.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from psodbn_cli.data.features import Features, sample
from psodbn_cli.data.outliers import Limits

KNOTS = 33  # of the quantile map
GRAIN = 2.0**-14  # bin edges are multiples of this, which float32 holds exactly
WIDEST = 20.0  # the training range of a standardised feature spans at most this much


@dataclass(frozen=True)
class Encoder:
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

    @property
    def sources(self) -> tuple[int, ...]:
        """The feature behind each unit."""
        behind_ramps = np.repeat(np.arange(len(self.ramps)), self.ramps)
        return (*range(len(self.features)), *behind_ramps.tolist())

    def without_ramps(self) -> "Encoder":
        none, centre = self.ramp_start[:0], self.centre[: len(self.features)]
        return replace(self, ramps=0 * self.ramps, ramp_start=none, ramp_slope=none, centre=centre)

    @property
    def ramp_centre(self) -> np.ndarray:
        return self.centre[len(self.features) :]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Raw (rows, columns) to float32 (rows, units)."""
        units = self._features(x, len(self.ramp_start))
        if len(self.ramp_start):
            ramps = np.repeat(units[:, : len(self.fill)], self.ramps, axis=1)
            ramps -= self.ramp_start.astype(np.float32)
            ramps *= self.ramp_slope.astype(np.float32)
            np.clip(ramps, 0, 1, out=units[:, len(self.features) :])
        units -= self.centre.astype(np.float32)
        return units

    def compact(self, x: np.ndarray) -> np.ndarray:
        """The same, with each feature's ramps replaced by their sum before centring."""
        features, ends = len(self.features), np.cumsum(self.ramps)
        units = self._features(x, int(np.count_nonzero(self.ramps)))
        for place, feature in enumerate(np.flatnonzero(self.ramps), features):
            own = slice(ends[feature] - self.ramps[feature], ends[feature])
            starts, slopes = self.ramp_start[own], self.ramp_slope[own]
            edges = np.concatenate([starts[:1], starts[slopes > 0] + 1 / slopes[slopes > 0]])
            units[:, place] = np.interp(units[:, feature], edges, np.arange(len(edges)))
        units[:, :features] -= self.centre[:features].astype(np.float32)
        return units

    def _features(self, x: np.ndarray, spare: int) -> np.ndarray:
        """The units before the ramps, not yet centred, and room for `spare` more."""
        units = np.empty((len(x), len(self.features) + spare), np.float32)
        numeric, features = len(self.fill), len(self.features)
        numbers = (self.features.numbers(x) - self.origin) / self.scale
        np.copyto(numbers, self.fill, where=np.isnan(numbers))
        for feature, (values, normal) in enumerate(zip(*self.knots, strict=True)):
            column = numbers[:, feature]
            column += np.interp(column, values, normal - values)  # slope 1 beyond the ends
        units[:, :numeric] = numbers
        units[:, numeric:features] = self.features.indicators(x)
        return units


def ramp_counts(features: Features, encoding: str, bins: int) -> np.ndarray:
    """A single ramp would only repeat its feature."""
    counts = np.minimum(features.distinct - 1, bins if encoding == "piecewise" else 0)
    return np.where(counts > 1, counts, 0)


def fit_encoder(x: np.ndarray, features: Features, encoding: str, bins: int = 0) -> Encoder:
    """`encoding` is `standard`, `minmax`, `quantile` or `piecewise`."""
    counts = ramp_counts(features, encoding, bins)
    origin, scale, fill, knots, edges = [], [], [], [], []
    for column, count in zip(features.numbers(x).T, counts, strict=True):
        known = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
        span = known[-1] - known[0]
        spread = span if encoding == "minmax" else max(known.std(), span / WIDEST)
        origin.append(known[0] if encoding == "minmax" else known.mean())
        scale.append(spread if span else np.finfo(float).max)  # a constant feature stays silent
        known = (known - origin[-1]) / scale[-1]
        fill.append(known[len(known) // 2])
        if encoding == "quantile":
            knots.append(_quantile_knots(known))
        edges.append(_bin_edges(np.round(known / GRAIN) * GRAIN, count) if count else known[:1])
    starts = np.array([edge for own in edges for edge in own[:-1]])
    widths = np.array([width for own in edges for width in np.diff(own)])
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


def centring_encoder(centre: np.ndarray) -> Encoder:
    """For inputs that are scaled already, and are never blank."""
    columns, zeros, none = np.arange(len(centre)), np.zeros(len(centre)), np.zeros(0)
    limits, counts = np.array([Limits()] * len(centre)).T, 0 * columns
    features = Features(columns, limits, counts, columns[:0], columns[:0])
    knots = np.zeros((2, 0, KNOTS))
    return Encoder(
        features, zeros, zeros + 1, zeros, knots, counts, none, none, centre, len(centre)
    )


def _bin_edges(ordered: np.ndarray, bins: int) -> np.ndarray:
    """`bins + 1` rising edges. Where ties leave fewer, the last is repeated."""
    edges = np.unique(ordered)
    if len(edges) > bins + 1:
        edges = np.unique(ordered[np.linspace(0, len(ordered) - 1, bins + 1).round().astype(int)])
    return np.concatenate([edges, np.full(bins + 1 - len(edges), edges[-1])])


def _quantile_knots(ordered: np.ndarray) -> np.ndarray:
    """Values, and the normal scores of their mid-ranks."""
    values = _bin_edges(ordered, KNOTS - 1)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    shares = np.clip(ranks / (2 * len(ordered)), 0.005, 0.995)
    return np.array([values, [NormalDist().inv_cdf(share) for share in shares]])
