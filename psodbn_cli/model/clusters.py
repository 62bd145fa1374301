"""How far a row lies from the training rows, measured without keeping any of them.

The distance is Mahalanobis's, to the nearest of some k-means centres. Whitening exposes a row that
breaks a near-linear relation among the columns, and the centres one that falls between groups. A
wide table is whitened as in probabilistic PCA (Tipping & Bishop, 1999): the leading components each
by their own variance, and all other directions by one variance.
"""

from dataclasses import dataclass

import numpy as np

from psodbn_cli.model.products import product, squared_lengths

COMPONENTS = 48
RIDGE = 0.003  # added to each variance of standardised columns, so that rounding is no anomaly
CENTRES, ROWS_PER_CENTRE = 32, 20
SMALLEST_CLUSTER = 3  # the centre of a smaller one would give its rows away


@dataclass(frozen=True, eq=False)
class Clusters:
    """A whitening of the features, and the k-means centres of the whitened training rows."""

    mean: np.ndarray  # (features,)
    components: np.ndarray  # (components, features), orthonormal
    variances: np.ndarray  # along each component, then in any other direction
    centres: np.ndarray  # (centres, components), whitened

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return the distance of each of (rows, features) from its nearest centre."""
        centred = features - self.mean
        scores = product(centred, self.components.T)
        residual = np.maximum(squared_lengths(centred) - squared_lengths(scores), 0)
        scores /= np.sqrt(self.variances[:-1])
        offsets = product(scores, -2 * self.centres.T) + squared_lengths(self.centres)
        nearest = np.maximum(offsets.min(axis=1) + squared_lengths(scores), 0)
        return np.sqrt(nearest + residual / self.variances[-1])


def fit_clusters(features: np.ndarray) -> Clusters:
    """Fit to standardised (rows, features), of which no two rows are the same."""
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    (rows, width), mean = features.shape, features.mean(axis=0)
    centred = features - mean
    count = min(COMPONENTS, width, max(1, rows // 3))
    _, singular, components = randomized_svd(centred, count, n_iter=2, random_state=0)
    leading = singular**2 / rows
    rest = max(0, centred.var(axis=0).sum() - leading.sum()) / max(1, width - count)
    variances = np.append(leading, rest) + RIDGE
    whitened = centred @ components.T / np.sqrt(variances[:-1])
    centres = int(np.clip(rows // ROWS_PER_CENTRE, 1, CENTRES))
    labels = KMeans(centres, n_init=1, max_iter=20, random_state=0).fit_predict(whitened)
    kept = np.flatnonzero(np.bincount(labels) >= SMALLEST_CLUSTER)
    means = np.array([whitened[labels == label].mean(axis=0) for label in kept])
    return Clusters(mean, components, variances, means)
