"""Racing: every candidate is trained on one fold, and only the best few on the others."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from psodbn_cli.compute.tasks import Routine

T = TypeVar("T", bound=Hashable)

SURVIVORS = 0.25  # the share of a generation that is trained on every fold


class Fitness(NamedTuple):
    value: float  # NaN if training failed
    stopped: bool = False  # after the first fold, so the value is an estimate


def race(
    first: Mapping[T, float], complete: Callable[[Sequence[T]], Routine[list[float]]]
) -> Routine[dict[T, Fitness]]:
    """Return each candidate's fitness, given its error on the `first` fold.

    `complete` returns candidates' errors over all folds. The first error of a stopped candidate
    is scaled as the survivors' were on average, so it never ranks ahead of all of them.
    """
    waiting = sorted((c for c in first if math.isfinite(first[c])), key=first.__getitem__)
    fitness, count = dict.fromkeys(first, Fitness(math.nan)), math.ceil(SURVIVORS * len(first))
    while True:  # again only if every survivor diverges on another fold
        survivors, waiting = waiting[:count], waiting[count:]
        errors = yield from complete(survivors)
        fitness.update(zip(survivors, map(Fitness, errors), strict=True))
        finished = [c for c in survivors if math.isfinite(fitness[c].value)]
        if finished or not waiting:
            break
    for candidate in waiting:
        estimate = fmean(
            fitness[c].value * first[candidate] / first[c] if first[c] else fitness[c].value
            for c in finished
        )
        fitness[candidate] = Fitness(estimate, stopped=True)
    return fitness
