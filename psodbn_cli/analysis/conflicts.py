"""Which of a goal's requirements are at fault if no inputs meet them all."""

from collections.abc import Callable, Sequence

import numpy as np

from psodbn_cli.analysis.region import Limit, Region, Requirement, Supported
from psodbn_cli.analysis.swarms import search
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import first_few
from psodbn_cli.model.domain import Domain

ITERATIONS = 15  # of a search for any design at all
SHOWN = 12


def conflict(domain: Domain, requirements: list[Requirement], examples: np.ndarray) -> InputError:
    """Return an error that names some requirements which no design meets, though any fewer do."""

    def can_hold(rules: Sequence[Requirement]) -> bool:
        region = Region(domain, rules)
        generations = () if region.empty else search(region, _no_objective, examples, ITERATIONS, 0)
        return any((trials.violations == 0).any() for trials in generations)

    rules = _needed([], requirements, can_hold)
    advice = f"Change or remove {'one of them' if rules[1:] else 'it'}."
    if any(isinstance(rule, Supported) for rule in rules):
        advice = "To go further from the data, raise max_distance from 1, or set extrapolate: true."
    elif any(isinstance(rule, Limit) and rule.assumed for rule in rules):
        advice = "To leave a training range, set extrapolate: true and fix or bound that input."
    lines = first_few([*dict.fromkeys(rule.text for rule in rules)], SHOWN, "\n  ")
    which = "all of these" if rules[1:] else "this"
    return InputError(f"No design was found that meets {which}:\n  {lines}\n{advice}")


def _needed(
    kept: list[Requirement],
    rest: list[Requirement],
    can_hold: Callable[[Sequence[Requirement]], bool],
) -> list[Requirement]:
    """Return a least part of `rest` that conflicts with `kept`, by QuickXplain (Junker 2004).

    Of several such parts it prefers one that ends early in the list.
    """
    if len(rest) == 1:
        return rest
    first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
    late = _needed(kept + first, second, can_hold) if can_hold(kept + first) else []
    early = _needed(kept + late, first, can_hold) if not late or can_hold(kept + late) else []
    return early + late


def _no_objective(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((len(x), 1)), np.zeros((len(x), 0))
