"""Smoothing the positions of moving tags over time.

A track is a random walk that is observed with noise. Its smoothed positions minimise
Σ|estimate − position|² + stiffness · Σ|step|² / duration, which is the Kalman smoother's result.
"""

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve_banded, cholesky_banded

STIFFNESSES = np.geomspace(0.1, 1000, 13)
JUMP = 5  # times a tag's median step: a longer one is a relocation, and is not smoothed over
EVIDENCE = 4.0  # the drop in −2·log-likelihood from which a track is smoothed at all


def smoothed(tags: np.ndarray, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the positions, each tag's smoothed by itself. Those that are NaN stay so."""
    codes, result = pd.factorize(tags)[0], positions.copy()
    rows = np.lexsort((times, codes))
    rows = rows[~np.isnan(positions[rows, 0]) & (codes[rows] >= 0)]
    if len(rows) > 1:
        result[rows] = _smoothed(codes[rows], times[rows], positions[rows])
    return result


def _smoothed(tags: np.ndarray, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Smooth rows in the order of tag and time, with each track's likeliest stiffness."""
    steps = pd.DataFrame({"length": np.linalg.norm(np.diff(positions, axis=0), axis=1)})
    steps["duration"] = np.diff(times)
    steps[(np.diff(tags) != 0) | (steps["duration"] <= 0)] = np.nan
    lengths, durations = (steps / steps.groupby(tags[1:]).transform("median")).to_numpy().T
    joined = ~np.isnan(durations) & ~(lengths > JUMP)
    track = np.append(0, np.cumsum(~joined))
    links, ease = np.bincount(track) - 1, np.where(joined, 1 / durations, 0)
    origin = positions[np.append(0, np.flatnonzero(~joined) + 1)][track]
    offsets = positions - origin

    def deviance(squares: np.ndarray, log_determinant: np.ndarray | float) -> np.ndarray:
        """Return each track's −2·log-likelihood, at the noise variance that fits it best."""
        totals = np.maximum(np.bincount(track, squares), np.finfo(float).tiny)
        return positions.shape[1] * (links * np.log(totals) + log_determinant)

    noiseless = np.append(0, ease * np.square(np.diff(offsets, axis=0)).sum(axis=1))
    best, lowest = positions.copy(), deviance(noiseless, 0) - EVIDENCE
    for stiffness in STIFFNESSES:
        pulls = np.append(0, stiffness * ease)
        factor = cholesky_banded([-pulls, 1 + pulls + np.roll(pulls, -1)])
        fitted = cho_solve_banded((factor, False), offsets)
        determinant = np.bincount(track, 2 * np.log(factor[1])) - links * np.log(stiffness)
        score = deviance((offsets * (offsets - fitted)).sum(axis=1), determinant)
        better = (score < lowest)[track]
        best[better], lowest = (origin + fitted)[better], np.minimum(score, lowest)
    return best
