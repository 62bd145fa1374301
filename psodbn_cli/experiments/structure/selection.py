"""Which candidates reach the final round, and which finalists the saved model."""

from collections.abc import Callable

import numpy as np

from psodbn_cli.config.structure import FinalsConfig
from psodbn_cli.data.features import sample
from psodbn_cli.errors import InputError
from psodbn_cli.experiments.dbn.recipe import Recipe
from psodbn_cli.experiments.structure.search import Search
from psodbn_cli.metrics import log_loss

GREEDY_PICKS = 12


def final_candidates(search: Search, config: FinalsConfig) -> list[Recipe]:
    """The best of the search. The first always is; fewer are a prefix of more."""
    if config.point is not None:
        front = search.front()
        if config.point > len(front):
            raise InputError(f"finals.point: pareto.csv has only {len(front)} point(s).")
        return [front[config.point - 1]]
    waiting = search.ranked()
    if config.save != "ensemble":
        return waiting[: config.top_k]
    # A swarm's best are near copies, so every second place goes to the best partner instead.
    rows = np.concatenate([sample(part.validation, search.glimpse_rows) for part in search.parts])
    error, chosen = validation_error(search, rows), waiting[:1]
    while (waiting := [own for own in waiting if own not in chosen]) and len(
        chosen
    ) != config.top_k:
        total = sum(search.glimpses[own] for own in chosen)
        mixed = [error((total + search.glimpses[own]) / (len(chosen) + 1)) for own in waiting]
        chosen.append(waiting[int(np.argmin(mixed)) if len(chosen) % 2 else 0])
    return chosen


def validation_error(search: Search, rows: np.ndarray) -> Callable[[np.ndarray], float]:
    """Ranks outputs for these rows as the fitness would."""
    y = search.repeat.problem.y
    actual, spread, power = y[rows], y.std(0), 2 if search.metric == "rmse" else 1
    if search.metric == "log_loss":
        return lambda outputs: log_loss(actual, outputs)
    return lambda outputs: float(np.mean(np.abs((outputs - actual) / spread) ** power))


def greedy_weights(outputs: np.ndarray, error: Callable[[np.ndarray], float]) -> np.ndarray:
    """Ensemble selection with replacement (Caruana et al. 2004) from (models, rows, outputs).

    The first model is picked first, and keeps all the weight unless a mixture beats it.
    """
    counts, total = np.eye(len(outputs))[0], outputs[0].copy()
    best, lowest = counts.copy(), error(total)
    for picks in range(2, GREEDY_PICKS + 1):
        errors = [error((total + own) / picks) for own in outputs]
        pick = int(np.argmin(errors))
        counts[pick] += 1
        total += outputs[pick]
        if errors[pick] < lowest * (1 - 1e-9):
            best, lowest = counts / picks, errors[pick]
    return best
