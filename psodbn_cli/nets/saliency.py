"""What deleting a neuron costs, and the correction to the other weights that makes it cheapest.

Optimal Brain Surgeon (Hassibi & Stork 1993). A neuron is a group of indices into `weights`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DAMPING = 1e-6


class Surgery(NamedTuple):
    saliency: float  # the rise in error that the Hessian predicts
    change: np.ndarray  # to every weight


def group_rule(
    hessian: np.ndarray, weights: np.ndarray, groups: Sequence[np.ndarray]
) -> list[Surgery]:
    """Zero all of a group's weights at once (Stahlberger & Riedmiller 1997)."""
    inverse = np.linalg.inv(hessian + DAMPING * np.eye(len(hessian)))
    surgeries = []
    for group in groups:
        force = np.linalg.solve(inverse[np.ix_(group, group)], weights[group])
        surgeries.append(Surgery(float(weights[group] @ force) / 2, -inverse[:, group] @ force))
    return surgeries


def mean_rule(
    hessian: np.ndarray, weights: np.ndarray, groups: Sequence[np.ndarray]
) -> list[Surgery]:
    """Zero only a group's mean weight (Qiao & Zhang 2008), so weights that cancel look free."""
    member = np.zeros((len(weights), len(groups)))
    for index, group in enumerate(groups):
        member[group, index] = 1
    means, each = weights @ member / member.sum(0), [*np.arange(len(groups))[:, None]]
    surgeries = group_rule(member.T @ hessian @ member, means, each)
    return [Surgery(own.saliency, member @ own.change) for own in surgeries]


RULES = {"group": group_rule, "mean": mean_rule}
