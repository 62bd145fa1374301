"""The candidates for the ensemble that are no nets. Each is one task, independent of the others."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.features import Features
from psodbn_cli.methods.members import seconds
from psodbn_cli.methods.members.sizes import FEW_ROWS, Shape
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.ensemble import Member, restore_member, under
from psodbn_cli.nets.net import Arrays, Net

if TYPE_CHECKING:  # it imports torch
    from psodbn_cli.methods.dbn.stacks import NetSpec


@dataclass(frozen=True, eq=False)
class MemberData:
    """All that a member learns from."""

    x: np.ndarray  # raw rows; those past the end of `y` have no target
    y: np.ndarray  # (rows, targets), NaN where a row lacks one; or (rows, 1) class codes
    features: Features
    classes: int  # 0 in regression
    transforms: tuple[str, ...]  # the scale on which each numeric target is learnt
    folds: Sequence[tuple[np.ndarray, np.ndarray]]  # the indices of training and validation rows
    unlabelled: Sequence[np.ndarray]  # each fold's rows without a target that it may learn from
    keep: bool = True  # False: only the out-of-fold outputs are wanted

    @classmethod
    def of(cls, data: TrainingData, folds: Sequence[Fold], keep: bool = True) -> Self:
        features = data.features_of(np.arange(len(data.y)))
        sides = [(fold.train, fold.validation) for fold in folds]
        unlabelled = [fold.unlabelled for fold in folds]
        return cls(data.x, data.y, features, data.classes, data.transforms, sides, unlabelled, keep)

    @cached_property
    def shape(self) -> Shape:
        return table_shape(self, len(self.folds))


def table_shape(data: MemberData | TrainingData, folds: int) -> Shape:
    patterns = len({np.isnan(target).tobytes() for target in data.y.T})
    outputs = data.classes or data.y.shape[1]
    rows, units = len(data.y), len(data.features)
    return Shape(rows, units, outputs, bool(data.classes), folds, patterns, len(data.x) - rows)


@dataclass(frozen=True)
class Candidate:
    kind: str  # of the member that it gives
    function: str  # a dotted name in this package, imported by the worker that runs it
    estimate: Callable[..., float]
    options: Mapping[str, Any] = field(default_factory=dict)  # for both of these
    reads_dbn: bool = False
    self_trains: bool = False
    by_step: bool = False  # it is for a forecast of several steps
    least_rows: int = 0  # a smaller table gets it only for lack of another of its kind
    most_outputs: float = np.inf  # boosting grows trees for each, and gains little on many

    def fit(
        self,
        data: MemberData,
        seed: int,
        effort: float = 1.0,
        dbn: tuple[Encoder, Net] | None = None,
    ) -> Arrays:
        """Return `out_of_fold`, and the arrays from which `fitted_member` rebuilds the member.

        `out_of_fold` is (rows, outputs), with NaN for a row that no fold validates on. `dbn` is a
        net pretrained without targets, and its encoder.
        """
        from psodbn_cli.nets.device import engine

        # The function's libraries are loaded first, as `engine` limits only those that are.
        function = resolve_name(f"{__package__}.{self.function}")
        extra = {"dbn": dbn} if self.reads_dbn else {}
        with engine():
            return function(data, seed, effort, **self.options, **extra)

    def seconds(self, shape: Shape, effort: float = 1.0) -> float:
        """Return roughly how long `fit` takes on one core."""
        return self.estimate(shape, effort, **self.options)


CANDIDATES = {  # the first of each kind is the one that most often does best
    "kernel-ranks": Candidate(
        "kernel",
        "kernel:fit_kernel",
        seconds.kernel,
        {"encoding": "quantile", "leave_one_out": True},
    ),
    "kernel": Candidate("kernel", "kernel:fit_kernel", seconds.kernel),
    "kernel-dbn": Candidate(
        "kernel", "kernel:fit_kernel", seconds.kernel, reads_dbn=True, least_rows=FEW_ROWS
    ),
    "kernel-self-trained": Candidate(
        "kernel", "self_training:fit_self_trained", seconds.self_trained, self_trains=True
    ),
    "boosting-shallow": Candidate(
        "trees", "trees:fit_boosting", seconds.boosting, {"deep": False}, most_outputs=12
    ),
    "boosting-deep": Candidate(
        "trees",
        "trees:fit_boosting",
        seconds.boosting,
        {"deep": True},
        least_rows=FEW_ROWS,
        most_outputs=4,
    ),
    "forest": Candidate("trees", "trees:fit_forest", seconds.forest, least_rows=FEW_ROWS),
    "ridge": Candidate("ridge", "ridge:fit_ridge", seconds.ridge),
    "ridge-by-step": Candidate("ridge", "step_ridge:fit_step_ridge", seconds.ridge, by_step=True),
}


def candidates(
    shape: Shape, kinds: Collection[str], self_training: bool = False, steps: bool = False
) -> dict[str, Candidate]:
    """Return the candidates of these kinds that suit the table."""
    suited: dict[str, Candidate] = {}
    for name, candidate in CANDIDATES.items():
        first = all(other.kind != candidate.kind for other in suited.values())
        if (
            candidate.kind in kinds
            and shape.outputs <= candidate.most_outputs
            and (first or shape.rows + shape.unlabelled >= candidate.least_rows)
            and (steps or not candidate.by_step)
            and (self_training or not candidate.self_trains)
        ):
            suited[name] = candidate
    return suited


@dataclass(frozen=True)
class MemberTask:
    """Fits one of the `CANDIDATES` in a worker. If its algebra fails, its outputs are all NaN."""

    name: str
    folds: tuple[Fold, ...]
    effort: float = 1.0
    dbn: NetSpec | None = None  # to pretrain, for a candidate that reads a DBN's top layer
    keep: bool = True  # False: no member is fitted on all rows

    def __call__(self, data: TrainingData) -> Arrays:
        candidate, seed = CANDIDATES[self.name], data.seed("member", self.name)
        dbn = _pretrained(data, self.dbn) if self.dbn and candidate.reads_dbn else None
        try:
            return candidate.fit(MemberData.of(data, self.folds, self.keep), seed, self.effort, dbn)
        except np.linalg.LinAlgError:  # it would fail again, so a resume could not save the run
            return {"out_of_fold": data.blank_outputs()}


def _pretrained(data: TrainingData, spec: NetSpec) -> tuple[Encoder, Net] | None:
    """Return the net after pretraining alone, with its encoder; or None if it diverged."""
    from psodbn_cli.methods.dbn.inputs import FoldInputs
    from psodbn_cli.methods.dbn.training import pretrained_nets, training_loader
    from psodbn_cli.nets.device import engine

    with engine():
        inputs = FoldInputs(data, spec)
        (net,) = pretrained_nets([spec], [inputs], training_loader(spec, [inputs], "cpu"))
    finite = all(np.isfinite(array).all() for array in net.arrays.values())
    return (inputs.preprocessing.encoder, net) if finite else None


def fitted_member(result: Arrays) -> Member:
    """Rebuild the member from a task's result."""
    return restore_member(json.loads(result["entry"].tobytes()), under("member", result))
