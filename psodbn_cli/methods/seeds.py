"""Every random draw of a run follows from its seed and the name of what is drawn."""

from hashlib import sha256

import numpy as np


def derive(seed: int, *purpose: object) -> int:
    """Return a 32-bit seed for this purpose."""
    return int.from_bytes(sha256(repr((seed, *purpose)).encode()).digest()[:4])


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """Return a random generator for this purpose."""
    return np.random.default_rng(derive(seed, *purpose))
