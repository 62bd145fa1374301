"""Which candidates of the search reach the final round."""

import numpy as np

from psodbn_cli.config.structure import FinalsConfig
from psodbn_cli.data.features import sample
from psodbn_cli.errors import InputError
from psodbn_cli.methods.dbn.hyperparameters import Hyperparameters
from psodbn_cli.methods.selection import validation_error
from psodbn_cli.methods.structure.defaults import MOST_FINALISTS
from psodbn_cli.methods.structure.search import Search


def choose_finalists(search: Search, config: FinalsConfig) -> list[Hyperparameters]:
    """Return the best of the search. Its winner comes first, and fewer are a prefix of more."""
    if config.point is not None:
        front = search.front()
        if config.point > len(front):
            raise InputError(f"finals.point: pareto.csv has only {len(front)} point(s).")
        return [front[config.point - 1]]
    count = config.top_k or MOST_FINALISTS
    ranked, outputs = search.ranked(), search.sampled_outputs
    waiting = [params for params in ranked if params not in search.stopped]
    if config.save != "ensemble" or len(outputs) < len(waiting):  # known trials have no outputs
        return ranked[:count]
    # A swarm's best are near copies, so every second place goes to the best partner instead.
    rows = np.concatenate([sample(fold.validation, search.sampled_rows) for fold in search.folds])
    error = validation_error(search.data, rows, search.measure)
    chosen: list[Hyperparameters] = []
    while waiting and len(chosen) != count:
        place = 0
        if len(chosen) % 2:
            total = sum(outputs[params] for params in chosen)
            place = int(
                np.argmin([error((total + outputs[p]) / (len(chosen) + 1)) for p in waiting])
            )
        chosen.append(waiting.pop(place))
    return [*chosen, *(params for params in ranked if params in search.stopped)][:count]
