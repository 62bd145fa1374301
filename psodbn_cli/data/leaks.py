"""Finding an input that gives the target away on its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.forecasting.samples import PERSISTENCE
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError

_SAMPLE = 5000
_MIN_ROWS = 8
# The share of the variance of the target's ranks that a leak leaves unexplained. Series that trend
# together, such as a day's high and close, come close without being copies.
_UNEXPLAINED = 1e-3
_UNEXPLAINED_IN_SERIES = 5e-5


def leak_notes(dataset: Dataset, rows: np.ndarray, assumed_target: bool) -> list[str]:
    """Return a message for each target that one input determines, judged on `rows` alone."""
    if not (samples := dataset.samples):
        return _leak_notes(dataset, rows, assumed_target)
    # A column may hold the change up to the first or the last step or, if known, the value itself.
    design, actual = samples.design, samples.actual
    targets = [actual - samples.naive[PERSISTENCE] * design.windows.difference]
    return [
        note
        for y in targets + [actual] * bool(design.known)
        for step in np.unique(design.steps[[0, -1]])
        for note in _leak_notes(
            replace(dataset, y=y), rows[samples.steps[rows] == step], assumed_target
        )
    ]


def _leak_notes(dataset: Dataset, rows: np.ndarray, assumed_target: bool) -> list[str]:
    rows = np.random.default_rng(0).permutation(rows)[:_SAMPLE]  # also breaks ties fairly
    schema, x, notes = dataset.schema, dataset.x[rows], []
    limit = _UNEXPLAINED if dataset.times is None else _UNEXPLAINED_IN_SERIES
    sources = schema.names[: len(schema.inputs)]
    if dataset.samples:
        sources = tuple(item.source for item in dataset.samples.inputs)
    numeric = np.array([column.kind != "category" for column in schema.inputs])
    targets = dataset.y[rows]
    unrelated = [np.zeros_like(numeric)] if schema.classes else _unrelated(x, targets) & numeric
    for target, y, aside in zip(schema.targets, targets.T, unrelated, strict=True):
        leaks = []
        for index in np.flatnonzero(~aside):
            source, values = sources[index], x[:, index]
            known = ~np.isnan(values) & ~np.isnan(y)
            if source in ("", *schema.targets) or known.sum() < max(_MIN_ROWS, len(rows) / 2):
                continue
            pair = values[known], y[known], not numeric[index]
            if _separates(*pair) if schema.classes else _unexplained(*pair) < limit:
                leaks += [] if source in leaks else [source]
        if leaks and assumed_target:
            raise InputError(
                f"{listed(leaks)} alone gives away {target!r}, which was taken for the target "
                "only because it is the last column. Name the target in dataset.target. "
                f"{dataset.orientation_hint}".strip()
            )
        if leaks:
            notes.append(
                f"{listed(leaks)} alone gives away the target {target!r}. If it is not known "
                "when you predict, the scores are too good: list it in dataset.ignore."
            )
    return notes


def _unrelated(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return for each target the columns that move with it about as often as against it.

    None of them can be a monotone function of it, which spares most columns the full test.
    """
    inputs, targets = (
        np.subtract(v[1:] > v[:-1], v[1:] < v[:-1], dtype=np.float32) for v in (x, y)
    )
    return np.abs(targets.T @ inputs) < np.abs(targets.T) @ np.abs(inputs) / 4


def _unexplained(x: np.ndarray, y: np.ndarray, category: bool) -> float:
    """Return how far sorting the rows by `x` is from sorting the target: 0 to about 1.

    It goes by ranks, since a few far rows, or a gap as between off and on, would by themselves
    explain nearly all of the variance.
    """
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return 1.0
    y = pd.Series(y).rank().to_numpy()
    if category:
        _, levels, counts = np.unique(x, return_inverse=True, return_counts=True)
        if len(counts) > len(x) / 2:
            return 1.0
        x = (np.bincount(levels, y) / counts)[levels]
    along, rising = y[np.argsort(x, kind="stable")], np.sort(y)
    return float(min(np.var(along - rising), np.var(along - rising[::-1])) / np.var(y))


def _separates(x: np.ndarray, y: np.ndarray, category: bool) -> bool:
    """Tell whether the class hardly ever changes within a category, or along the sorted numbers."""
    counts = np.bincount(y.astype(np.intp))
    minority = len(y) - counts.max()
    order = np.argsort(x, kind="stable")
    changes = np.diff(y[order]) != 0
    if category:
        within = np.diff(x[order]) == 0
        if within.mean() < 0.5:
            return False
        mistakes = (changes & within).sum()
    else:
        mistakes = changes.sum() - (np.count_nonzero(counts) - 1)
    return bool(minority >= _MIN_ROWS and mistakes <= 0.02 * minority)
