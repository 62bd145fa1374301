"""Smooth maps from position to signal strengths, for fingerprints between surveyed points."""

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.optimize import least_squares
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from psodbn_cli.nets.ridge import ridge

LANDMARKS = 200
FITTED_POINTS = 3000

# Of kriging. Lengths are in spacings of the survey.
CORRELATION_LENGTH, NUGGET, SCATTER = 8, 0.1, 0.6
FLOOR_STRETCH = 4  # a metre upwards changes signals as much as several across, as floors absorb
FEWEST_KRIGED = 2000


class RadioMap:
    """For each reader, path loss from a fitted source, plus a spline through what that leaves.

    Positions should be of unit scale, and strengths 0 where nothing was heard.
    """

    def __init__(
        self, positions: np.ndarray, strengths: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.points, means, point_of = _point_means(positions, strengths)
        chosen = rng.permutation(len(self.points))[:FITTED_POINTS]
        points, means = self.points[chosen], means[chosen]
        self.laws = [_fit_law(points, reader) for reader in means.T]
        self.landmarks = points[:LANDMARKS]
        distances = cdist(points, self.landmarks)
        rest = means - np.maximum(self._path_loss(points), 0)
        self.weights = ridge(distances - distances.mean(0), rest)[0]
        self.offset = rest.mean(0) - self.weights @ distances.mean(0)
        self.misses = strengths - np.maximum(self(self.points), 0)[point_of]

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        """Return the expected strengths, (positions, readers)."""
        spline = cdist(positions, self.landmarks) @ self.weights.T + self.offset
        return self._path_loss(positions) + spline

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw positions around the surveyed points, and strengths as noisy as theirs."""
        half = spacing(self.points) / 2
        positions = rng.choice(self.points, count)
        positions += rng.uniform(-half, half, positions.shape)
        noise = rng.choice(self.misses, count) * rng.choice([-1, 1], (count, 1))
        return positions, np.maximum(self(positions) + noise, 0)

    def _path_loss(self, positions: np.ndarray) -> np.ndarray:
        return np.stack([_law(law, positions) for law in self.laws], axis=1)


def kriged_references(
    positions: np.ndarray, strengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return positions around the surveyed points, and the strengths to expect there.

    This suits hundreds of readers behind walls, to which no law of path loss can be fitted.
    """
    points, means, _ = _point_means(positions, strengths)
    chosen = rng.permutation(len(points))[:FITTED_POINTS]
    points, means, stretch = points[chosen], means[chosen], np.array([1, 1, FLOOR_STRETCH])
    stretch = stretch[: points.shape[1]]
    step = spacing(points * stretch, neighbour=2)

    def covariance(places: np.ndarray) -> np.ndarray:
        return np.exp(cdist(places * stretch, points * stretch) / (-CORRELATION_LENGTH * step))

    weights = solve(covariance(points) + NUGGET * np.eye(len(points)), means, assume_a="pos")
    places = points[np.arange(max(FEWEST_KRIGED, 2 * len(points))) % len(points)]
    places[:, :2] += rng.normal(0, SCATTER * step, places[:, :2].shape)
    return places, np.maximum(covariance(places) @ weights, 0)


def spacing(positions: np.ndarray, neighbour: int = 1) -> float:
    """Return the usual distance from a surveyed point to the next, or to a later neighbour."""
    points = np.unique(positions, axis=0)
    return float(np.median(KDTree(points).query(points, [neighbour + 1])[0]))


def _point_means(
    positions: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct points, their mean strengths, and each row's point.

    Repeated reads share their point's shadowing, so only their mean is evidence for a map.
    """
    points, point_of = np.unique(positions.astype(float), axis=0, return_inverse=True)
    return points, pd.DataFrame(strengths).groupby(point_of).mean().to_numpy(float), point_of


def _law(law: np.ndarray, positions: np.ndarray) -> np.ndarray:
    level, slope, height, source = *law[:3], law[3:]  # `height`: of a reader above a 2-D survey
    return level - slope * np.log(np.square(positions - source).sum(1) + height**2 + 1e-6)


def _fit_law(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    start = [means.mean(), means.std(), 0.1, *points[means.argmax()]]
    return least_squares(lambda law: np.maximum(_law(law, points), 0) - means, start, max_nfev=60).x
