"""Linear maps of a net's inputs that make it easier to train, and then fold into its weights."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from psodbn_cli.nets.net import Net

FLOOR = 0.03  # added to every direction's variance, in mean variances: it bounds the gain on noise
STEP, MOST_STEPS = 0.2, 300  # of the stagewise fit: the share of each slope taken, and how often
CURVE_WEIGHT = 0.7  # a curve must explain more than a line, as fewer columns act through one
SELECTED_SPREAD = 3.0  # the root of the selected columns' total variance


@dataclass(frozen=True)
class Projection:
    """The symmetric matrix `diag(scale) + directions.T @ diag(gains) @ directions`.

    It maps the leading `len(scale)` input units, and leaves the others as they are.
    """

    scale: np.ndarray
    directions: np.ndarray  # (directions, units)
    gains: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Map (rows, units) a row at a time, so that no row's rounding depends on the others."""
        mapped, leading = rows.copy(), rows[:, None, : len(self.scale)]
        along = leading @ self.directions.T * self.gains
        mapped[:, : len(self.scale)] = (leading * self.scale + along @ self.directions)[:, 0]
        return mapped

    def folded_into(self, net: Net) -> Net:
        """Return the net that does with plain inputs what `net` does with mapped ones."""
        readers = net.arrays.keys() & {"weight0", "linear"}
        return replace(net, arrays=net.arrays | {name: self(net.arrays[name]) for name in readers})


def whitening(inputs: np.ndarray) -> Projection:
    """Return the ZCA map (Kessy et al. 2018) of centred inputs. It keeps their total variance."""
    rows, units = inputs.shape
    if not inputs.any():
        return _rescaling(np.ones(units))
    _, singular, directions = np.linalg.svd(inputs.astype(float), full_matrices=False)
    variances = singular**2 / rows
    gains = (variances + FLOOR * variances.sum() / units) ** -0.5
    gains *= np.sqrt(variances.sum() / (variances * gains**2).sum())
    return Projection(np.zeros(units), directions, gains)


def selection(inputs: np.ndarray, targets: np.ndarray) -> Projection:
    """Return the map that scales each input by its effect on the targets, and silences the rest."""
    effects, spreads = _effects(inputs, targets), inputs.std(0, dtype=float)
    if not effects.any():
        return _rescaling(np.ones(len(effects)))
    effects *= SELECTED_SPREAD / np.linalg.norm(effects * spreads)
    return _rescaling(effects)


def _rescaling(scale: np.ndarray) -> Projection:
    return Projection(scale, np.zeros((0, len(scale))), np.zeros(0))


def _effects(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the size of each input's part in a sparse additive model of the targets.

    The model has a line and a parabola in each input's ranks, and is fitted by componentwise
    boosting (Bühlmann & Yu 2003) until the best term's squared t statistic is below log(inputs).
    """
    rows, units = inputs.shape
    lines = _standardised(pd.DataFrame(inputs).rank().to_numpy())
    curves = _standardised(lines**2 - lines * (lines**3).mean(0))
    terms, weights = np.hstack([lines, curves]), np.repeat([1, CURVE_WEIGHT], units)
    targets = np.ma.masked_invalid(targets.astype(float)).anom(0).filled(0)
    overlaps = cache(lambda term: terms.T @ terms[:, term] / rows)
    slopes, unexplained = terms.T @ targets / rows, targets.var(0).sum()
    fitted = np.zeros_like(slopes)
    for step in range(MOST_STEPS):
        explained = np.square(slopes).sum(1)
        best = int((weights * explained).argmax())
        if step and weights[best] * explained[best] * rows < unexplained * np.log(units):
            break
        fitted[best] += STEP * slopes[best]
        unexplained -= STEP * (2 - STEP) * explained[best]
        slopes -= STEP * np.outer(overlaps(best), slopes[best])
    return np.sqrt(np.square(fitted).sum(1).reshape(2, units).sum(0))


def _standardised(columns: np.ndarray) -> np.ndarray:
    """Return the columns with mean 0 and variance 1, or as 0 if they vary only by rounding."""
    spread = columns.std(0)
    return (columns - columns.mean(0)) / np.where(spread > 1e-6, spread, np.inf)
