"""Dominance and crowding among rows of costs, (points, objectives) (Deb et al. 2002, NSGA-II)."""

import numpy as np


def dominates(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return whether `one` is nowhere worse than `other` and somewhere better, row by row."""
    return np.logical_and((one <= other).all(axis=-1), (one < other).any(axis=-1))


def pareto_front(costs: np.ndarray) -> np.ndarray:
    """Return the indices of the finite rows that no other dominates, by rising first cost.

    Of identical rows, only the first is listed.
    """
    costs = np.asarray(costs, dtype=float)
    front: list[int] = []
    if len(costs):
        # In this order a row can only be dominated by one that came before it.
        order = np.lexsort(costs.T[::-1])
        rest = order[np.isfinite(costs[order]).all(axis=1)]
        while len(rest):
            front.append(rest[0])
            rest = rest[(costs[rest] < costs[rest[0]]).any(axis=1)]
    return np.array(front, dtype=int)


def crowding_distance(costs: np.ndarray) -> np.ndarray:
    """Return the gap between each point's neighbours, summed over objectives; inf at the ends."""
    distance = np.zeros(len(costs))
    for objective in costs.T:
        order = np.argsort(objective, kind="stable")
        ranked = objective[order]
        distance[order[1:-1]] += (ranked[2:] - ranked[:-2]) / (np.ptp(ranked) or 1)
        distance[order[[0, -1]]] = np.inf
    return distance
