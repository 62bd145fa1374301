"""Made-up tables of any size, for timing. The target is `y`, or the position `x`, `y`."""

import numpy as np
import pandas as pd

ROOM = 30.0  # m
DAYS = 100  # of each series


def measurements(rows: int, inputs: int = 8) -> pd.DataFrame:
    """Return Friedman's (1991) first function of five inputs, with noise of SD 1.

    The other inputs are noise, and every fourth is skewed.
    """
    rng = np.random.default_rng(0)
    x = rng.random((inputs, rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    x[3::4] = np.exp(5 * x[3::4])
    return _numbered("input", x.round(4)).assign(y=rng.normal(y).round(3))


def clusters(rows: int, classes: int) -> pd.DataFrame:
    """Return classes that are overlapping Gaussian clouds in eight inputs."""
    rng = np.random.default_rng(0)
    centres, codes = rng.normal(size=(8, classes)), rng.integers(classes, size=rows)
    x = rng.normal(centres[:, codes], 0.5)
    return _numbered("input", x.round(4)).assign(y=[f"class{code}" for code in codes])


def sales(rows: int) -> pd.DataFrame:
    """Return daily series, one after another: each a random walk times a weekly pattern."""
    rng, shops = np.random.default_rng(0), max(1, rows // DAYS)
    levels = rng.normal(4, 0.5, (shops, 1)) + rng.normal(0, 0.02, (shops, DAYS)).cumsum(1)
    weeks = rng.normal(0, 0.15, (shops, 7))[:, np.arange(DAYS) % 7]
    columns = {
        "shop": np.repeat([f"shop{number}" for number in range(shops)], DAYS),
        "date": np.tile(pd.date_range("2020-01-01", periods=DAYS).astype(str), shops),
        "y": np.exp(rng.normal(levels + weeks, 0.05)).round(2).ravel(),
    }
    return pd.DataFrame(columns)


def fingerprints(rows: int, readers: int = 8) -> pd.DataFrame:
    """Return whole dBm by log-distance path loss with 2 dB of shadowing; 100 is "not heard"."""
    rng = np.random.default_rng(0)
    places, (x, y) = rng.uniform(0, ROOM, (2, readers, 1)), rng.uniform(0, ROOM, (2, rows))
    metres = np.sqrt((places[0] - x) ** 2 + (places[1] - y) ** 2 + 4)
    dbm = rng.normal(-40 - 30 * np.log10(metres), 2).round().astype(int)
    return _numbered("reader", np.where(dbm < -85, 100, dbm)).assign(x=x.round(2), y=y.round(2))


def _numbered(name: str, columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({f"{name}{number}": cells for number, cells in enumerate(columns, 1)})
