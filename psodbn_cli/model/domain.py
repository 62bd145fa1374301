"""A model's applicability domain: what its training rows were like, and which rows are not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from psodbn_cli.data.schema import Schema
from psodbn_cli.model.clusters import Clusters, fit_clusters
from psodbn_cli.model.ensemble import prefixed, under
from psodbn_cli.model.row_warnings import (
    BEYOND,
    BLANK,
    UNSEEN,
    Findings,
    Reason,
    cell_findings,
    outside,
)
from psodbn_cli.nets.net import Arrays
from psodbn_cli.threads import one_thread

COMBINATION = "a combination far from every training row"

MARGIN = 0.1  # of a column's usual span: the least by which a value must pass its range
BEYOND_RATE = 0.01  # the share of ordinary rows that may pass the margin of any column
TAIL = 10  # values at each end of a column, which tell how long its tail is
FAR = 3  # widths of a column's range beyond it, at which a value is an outlier
OTHER_UNITS = 4  # the factor beyond its training range at which a trending value gets a warning
COMMON = 0.05  # the share of the rows from which a category counts in the distance
SAMPLE_ROWS, SAMPLE_CELLS = 6000, 2_000_000
FEWEST_ROWS = 20  # different ones, to tell what a usual distance is
FOLDS, QUANTILE, SLACK = 3, 0.99, 1.15  # the radius is SLACK times a quantile of held-out distances
WITHIN_REACH = 0.9  # the quantile that is the reach
BLOCK_CELLS = 100_000  # of features at a time, which stay in the cache
OUTWARD = np.array([-1, 1])


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Makes the features among which distances are measured. A blank counts as the mean."""

    numeric: np.ndarray  # the columns that are numbers
    bounds: np.ndarray  # (2, numeric): values are clipped, or one typo would set a column's scale
    indicated: np.ndarray  # the column of each common category
    codes: np.ndarray  # and its code
    mean: np.ndarray
    scale: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        features = (self.unscaled(x) - self.mean) / self.scale
        features[np.isnan(features)] = 0
        return features

    def unscaled(self, x: np.ndarray) -> np.ndarray:
        numbers = np.clip(x[:, self.numeric], *self.bounds)
        return np.hstack([numbers, x[:, self.indicated] == self.codes])


@dataclass(frozen=True, eq=False)
class Domain:
    """Describes the matrix that the members take, and holds none of its rows."""

    names: list[str]
    levels: dict[str, list[int]]  # of each category column, the codes that occurred
    extremes: np.ndarray  # (2, columns): the least and the greatest value; infinite for no range
    limits: np.ndarray  # (2, columns): a little further out, where warnings begin
    complete: np.ndarray  # whether a column was never blank
    standardiser: Standardiser | None = None
    clusters: Clusters | None = None  # None if there were too few rows
    radius: float = 0.0  # the distance from the clusters at which warnings begin
    reach: float = 0.0  # and within which most training rows lie
    whole: Sequence[int] = ()  # the columns whose numbers or dates had no fractions

    @property
    def outlier_limits(self) -> np.ndarray:
        """(2, columns): the limits of what is not far beyond the range. A constant has none."""
        width = self.extremes[1] - self.extremes[0]
        return self.extremes + np.outer([-FAR, FAR], np.where(width > 0, width, np.inf))

    def findings(self, x: np.ndarray) -> Findings:
        """Find the rows that are unlike the training rows. Each row is judged by itself."""
        found = {
            Reason(UNSEEN, name): ~np.isin(values, self.levels[name]) & ~np.isnan(values)
            for name, values in zip(self.names, x.T, strict=True)
            if name in self.levels
        }
        found |= cell_findings(BEYOND, self.names, outside(x, self.limits))
        found |= cell_findings(BLANK, self.names, np.isnan(x) & self.complete)
        return found | {Reason(COMBINATION): self.distances(x) > self.radius}

    def distances(self, x: np.ndarray) -> np.ndarray:
        """Return how far each row lies from the training rows, on the scale of `radius`."""
        distances = np.zeros(len(x))
        if self.standardiser and self.clusters:
            step = max(64, BLOCK_CELLS // (len(self.clusters.mean) + len(self.clusters.centres)))
            # The products are small, and idle BLAS threads would spin while the members predict.
            with one_thread():
                for start in range(0, len(x), step):
                    rows = slice(start, start + step)
                    distances[rows] = self.clusters.distances(self.standardiser(x[rows]))
        return distances

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description and named arrays, from which `restore` rebuilds the domain."""
        arrays = {"extremes": self.extremes, "limits": self.limits, "complete": self.complete}
        if self.standardiser:
            arrays |= prefixed("standardiser", vars(self.standardiser))
        if self.clusters:
            arrays |= prefixed("clusters", vars(self.clusters))
        plain = "names", "levels", "radius", "reach", "whole"
        return {name: getattr(self, name) for name in plain}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        standardiser, clusters = under("standardiser", arrays), under("clusters", arrays)
        return cls(
            **description,
            extremes=arrays["extremes"],
            limits=arrays["limits"],
            complete=arrays["complete"],
            standardiser=Standardiser(**standardiser) if standardiser else None,
            clusters=Clusters(**clusters) if clusters else None,
        )


def fit_domain(x: np.ndarray, schema: Schema, trending: Collection[int] = ()) -> Domain:
    """Describe the training rows `x`, whose columns are `schema.inputs`.

    The `trending` columns, such as the level of a differenced series, give a warning only at
    another order of magnitude. Ranges and categories come from all rows, and distances from a
    bounded sample.
    """
    extremes = np.repeat([[-np.inf], [np.inf]], x.shape[1], axis=1)
    limits, complete, levels = extremes.copy(), np.zeros(x.shape[1], bool), {}
    bounds, common, whole = {}, [], []
    for index, column in enumerate(schema.inputs):
        cells = np.sort(x[:, index][~np.isnan(x[:, index])]).astype(float, copy=False)
        values, counts = np.unique(cells, return_counts=True)
        complete[index] = len(cells) == len(x)
        if column.kind == "category":
            levels[column.name] = values.astype(int).tolist()
            common += [(index, code) for code in values[counts >= COMMON * len(x)]]
        elif len(values) and index in trending:
            low, high, far = values[0], values[-1], OTHER_UNITS * np.abs(values).max()
            limits[0, index] = low / OTHER_UNITS if low > 0 else -far
            limits[1, index] = high / OTHER_UNITS if high < 0 else far
        elif len(values):
            trimmed = max(min(2, len(values) // 10), len(values) // 100)  # they may be typos
            usual = values[[trimmed, -1 - trimmed]]
            margins = np.maximum(MARGIN * np.ptp(usual), _overshoots(cells, x.shape[1]))
            extremes[:, index] = values[[0, -1]]
            limits[:, index] = extremes[:, index] + OUTWARD * margins
            bounds[index] = usual + OUTWARD * np.ptp(usual)
            whole += [] if (values % 1).any() else [index]

    rng = np.random.default_rng(0)
    most = int(np.clip(SAMPLE_CELLS // max(1, len(bounds) + len(common)), 300, SAMPLE_ROWS))
    rows = x[np.sort(rng.permutation(len(x))[:most])].astype(float)
    standardiser = _fit_standardiser(rows, bounds, common)
    names = [column.name for column in schema.inputs]
    domain = Domain(names, levels, extremes, limits, complete, standardiser, whole=whole)
    features = rng.permutation(np.unique(standardiser(rows), axis=0))
    if len(features) < FEWEST_ROWS:
        return domain
    import sklearn.cluster  # noqa: F401  (its thread pools must be loaded to be limited)

    folds = np.arange(len(features)) % FOLDS
    with one_thread():  # sums round differently on other numbers of threads
        held_out = [
            fit_clusters(features[folds != fold]).distances(features[folds == fold])
            for fold in range(FOLDS)
        ]
        clusters = fit_clusters(features)
    reach, far = np.quantile(np.concatenate(held_out), [WITHIN_REACH, QUANTILE]).tolist()
    return replace(domain, clusters=clusters, radius=SLACK * far, reach=reach)


def _overshoots(cells: np.ndarray, columns: int) -> np.ndarray:
    """Return how far ordinary new values may fall below and rise above these sorted ones.

    In an exponential tail of scale s, a new value passes the greatest of n by m with a probability
    of exp(−m/s) / n. So few rows, many columns and long tails all ask for a wider margin.
    """
    count = max(1, min(TAIL, len(cells) // 3))
    low, high = cells[: count + 1], cells[-count - 1 :]
    scales = np.array([np.sum(low[-1] - low), np.sum(high - high[0])]) / count
    return scales * np.log(2 * columns / (BEYOND_RATE * len(cells)))


def _fit_standardiser(
    x: np.ndarray, bounds: dict[int, np.ndarray], common: list[tuple[int, float]]
) -> Standardiser:
    indicated, codes = np.array(common, int).reshape(-1, 2).T
    clips = np.array([*bounds.values()]).reshape(-1, 2).T
    plain = Standardiser(np.array([*bounds], int), clips, indicated, codes, np.zeros(1), np.ones(1))
    features = np.ma.masked_invalid(plain.unscaled(x))
    mean, scale = features.mean(axis=0).filled(0), features.std(axis=0).filled(0)
    varies = np.ma.filled(features.max(axis=0) > features.min(axis=0), False)
    return replace(plain, mean=mean, scale=np.where(varies, scale, np.inf))
