"""Dividing a tag's reads into stays: stretches of time in which it did not move."""

import numpy as np
import pandas as pd

BURST = 10.0  # s: reads are compared in stretches of at least this length, unless they end sooner
LONG_PAUSE = 300.0  # s: after this, a tag that only other readers hear has moved
READ_NOISE, DRIFT = 4.0, 2.0  # dB: the SD of a resting tag's single read, and of its mean
DEVIATIONS = 3  # of the chi-squared statistic, beyond which signals have changed


def number_stays(
    tags: np.ndarray, seconds: np.ndarray, readers: np.ndarray, signals: np.ndarray
) -> np.ndarray:
    """Return the number of each read's stay, from 0. Tags and readers are given as numbers.

    A stay ends where the signals change by more than noise. A pause alone ends none, as readers
    may take turns or report seldom.
    """
    order = np.lexsort((seconds, tags))
    tags, seconds = tags[order], seconds[order]
    new_tag, pauses = np.diff(tags, prepend=-1) != 0, np.diff(seconds, prepend=0)
    resumes = new_tag | (pauses > BURST)
    run = np.cumsum(resumes) - 1
    elapsed = seconds - seconds[resumes][run]
    # A run's remainder joins its last burst. Alone, its few readers might not notice a move.
    last = np.maximum(elapsed[np.roll(resumes, -1)] // BURST - 1, 0)[run]
    starts = resumes | (np.diff(np.minimum(elapsed // BURST, last), prepend=0) != 0)
    burst = np.cumsum(starts) - 1

    reads = pd.DataFrame({"reader": readers[order], "burst": burst, "signal": signals[order]})
    cells = reads.dropna().groupby(["reader", "burst"])["signal"].agg(["mean", "count"])
    reader, at, mean, count = cells.reset_index().to_numpy(float).T
    again = (np.diff(reader) == 0) & (np.diff(at) == 1)  # the reader heard the previous burst too
    variance = DRIFT**2 + READ_NOISE**2 * (1 / count[1:] + 1 / count[:-1])
    later, bursts = at[1:][again].astype(int), int(starts.sum())
    shared = np.bincount(later, None, bursts)
    change = np.bincount(later, (np.diff(mean) ** 2 / variance)[again], bursts)

    moved = change > shared + DEVIATIONS * np.sqrt(2 * shared)
    moved |= (shared == 0) & (pauses[starts] > LONG_PAUSE)
    stays = np.empty(len(order), int)
    stays[order] = np.cumsum(moved | new_tag[starts])[burst] - 1
    return stays
