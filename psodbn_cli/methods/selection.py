"""Choosing among predictors, and mixing them, by their error on validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.ensemble import Member

GREEDY_PICKS = 20
NEGLIGIBLE = 0.002  # of the validation loss, which is 0.1% of an RMSE

Error = Callable[[np.ndarray], float]


@dataclass(frozen=True, eq=False)
class Component:
    """Something that an ensemble may be made of."""

    kind: str
    member: Member
    out_of_fold: np.ndarray  # (labelled rows, outputs); NaN for a row that no fold validates on
    supervised: bool = True  # it learnt nothing from rows without a target


Mixture = dict[Component, float]  # by weight


def row_losses(data: TrainingData, rows: np.ndarray, measure: str) -> Callable[..., np.ndarray]:
    """Return the function from (…, rows, outputs) to each row's `mse`, `mae` or `log_loss`.

    Several numeric targets are measured in their standard deviations.
    """
    y = data.y[rows]
    if measure == "log_loss":
        actual = np.arange(len(y)), y[:, 0].astype(int)
        return lambda outputs: -np.log(np.maximum(outputs[..., *actual], 1e-15))
    spread = fit_target_scale(data.y).scale if y.shape[1] > 1 else 1.0
    power = 2 if measure == "mse" else 1
    return lambda outputs: np.nanmean(np.abs((outputs - y) / spread) ** power, axis=-1)


def validation_error(data: TrainingData, rows: np.ndarray, measure: str) -> Error:
    """Return the function from outputs for these rows to their mean loss."""
    losses = row_losses(data, rows, measure)
    return lambda outputs: float(losses(outputs).mean())


def mixed_out_of_fold(mixture: Mixture) -> np.ndarray:
    return np.sum([weight * part.out_of_fold for part, weight in mixture.items()], axis=0)


def mixture_error(data: TrainingData, mixture: Mixture, measure: str) -> float:
    """Return the mixture's error on the rows that are out of fold; for `mse`, the RMSE."""
    outputs = mixed_out_of_fold(mixture)
    rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
    return validation_error(data, rows, measure)(outputs[rows]) ** (0.5 if measure == "mse" else 1)


def select_mixtures(
    data: TrainingData, components: Sequence[Component], measure: str
) -> tuple[Mixture, dict[str, Mixture]]:
    """Return the best mixture of all components, and the best of each kind by itself.

    The first is never behind any of the others on the validation rows.
    """
    rows = np.flatnonzero(~np.isnan(sum(part.out_of_fold[:, 0] for part in components)))
    error = validation_error(data, rows, measure)

    def select(pool: Sequence[Component]) -> Mixture:
        weights = greedy_weights(np.stack([part.out_of_fold[rows] for part in pool]), error)
        return {part: weight for part, weight in zip(pool, weights.tolist(), strict=True) if weight}

    def loss(mixture: Mixture) -> float:
        return error(mixed_out_of_fold(mixture)[rows])

    kinds = dict.fromkeys(part.kind for part in components)
    alone = {kind: select([part for part in components if part.kind == kind]) for kind in kinds}
    mixed = [_pruned(select(components), loss)] if len(alone) > 1 else []
    return min([*alone.values(), *mixed], key=loss), alone


def _pruned(mixture: Mixture, loss: Callable[[Mixture], float]) -> Mixture:
    """Drop kernels, trees and ridge, lightest first, while the loss rises negligibly.

    Each takes about as long to predict as all the nets together, and a kernel holds training rows.
    """
    limit = loss(mixture) * (1 + NEGLIGIBLE)
    for part in sorted(mixture, key=mixture.__getitem__):
        if part.kind != "nets" and len(mixture) > 1:
            rest = {p: w / (1 - mixture[part]) for p, w in mixture.items() if p is not part}
            mixture = rest if loss(rest) <= limit else mixture
    return mixture


def greedy_weights(outputs: np.ndarray, error: Error) -> np.ndarray:
    """Select an ensemble with replacement (Caruana et al. 2004) from (models, rows, outputs).

    The best model is picked first, and keeps all the weight unless a mixture beats it.
    """
    counts, total = np.zeros(len(outputs)), np.zeros_like(outputs[0])
    best, lowest = np.eye(len(outputs))[0], np.inf
    for picks in range(1, GREEDY_PICKS + 1):
        errors = [error((total + model) / picks) for model in outputs]
        pick = int(np.argmin(errors))
        counts[pick] += 1
        total += outputs[pick]
        if errors[pick] < lowest * (1 - 1e-9):
            best, lowest = counts / picks, errors[pick]
    return best
