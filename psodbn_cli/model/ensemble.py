"""The protocol of an ensemble's members, the table of their kinds, and their weighted mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from psodbn_cli.errors import InputError
from psodbn_cli.nets.net import Arrays

# Dotted names, so that a model imports only the libraries that its own members need.
MEMBERS = {
    "blended": "psodbn_cli.model.neighbours:Blended",
    "calibrated": "psodbn_cli.model.calibrated:Calibrated",
    "ensemble": "psodbn_cli.model.ensemble:Ensemble",
    "kernel": "psodbn_cli.model.kernel:KernelHead",
    "nets": "psodbn_cli.model.nets:NetEnsemble",
    "ridge": "psodbn_cli.model.linear:LinearHead",
    "simple": "psodbn_cli.model.forecast_members:SimpleForecast",
    "step-powers": "psodbn_cli.model.forecast_members:StepPowers",
    "step-ridge": "psodbn_cli.model.forecast_members:StepLinearHead",
    "trees": "psodbn_cli.model.trees:TreesHead",
}

MAIN = "model"  # the name of a run's chosen model, among those that it saves


class Member(Protocol):
    """A fitted predictor, with its preprocessing. `kind` is its key in MEMBERS."""

    kind: ClassVar[str]

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        """Map raw (rows, inputs) to (rows, outputs): targets in their units, or probabilities."""

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description and named arrays, from which `restore` rebuilds the member."""

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        """Rebuild a member from what `store` returned."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The weighted mean of members of any kinds. It is a member itself."""

    kind: ClassVar[str] = "ensemble"

    members: Sequence[Member]
    weights: Sequence[float]  # they need not add up to 1

    @property
    def holds_training_rows(self) -> bool:
        return any(map(holds_training_rows, self.members))

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        from psodbn_cli.nets.inference import map_rows  # it imports torch

        return map_rows(self._mean, x, threads)

    def _mean(self, x: np.ndarray) -> np.ndarray:
        shares = np.divide(self.weights, np.sum(self.weights))
        first, *others = (s * member(x) for member, s in zip(self.members, shares, strict=True))
        return sum(others, first)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        entries, arrays = store_members(**{str(n): member for n, member in enumerate(self.members)})
        return {"members": [*entries.values()], "weights": [*map(float, self.weights)]}, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        members = [
            restore_member(entry, under(str(number), arrays))
            for number, entry in enumerate(description["members"])
        ]
        return cls(members, description["weights"])


def holds_training_rows(member: Member) -> bool:
    """Return whether the rows that a member learnt from can be read from its arrays."""
    return getattr(member, "holds_training_rows", False)


def store_member(member: Member) -> tuple[dict[str, Any], Arrays]:
    """Return what the member stores, labelled with its kind for `restore_member`."""
    description, arrays = member.store()
    return {"kind": member.kind, "description": description}, arrays


def restore_member(entry: dict[str, Any], arrays: Arrays) -> Member:
    """Rebuild a member of any kind from what `store_member` returned."""
    if entry["kind"] not in MEMBERS:
        raise InputError(
            f"The model has a member of the kind {entry['kind']!r}, which this psodbn does not "
            "know. Upgrade to use it."
        )
    kind: type[Member] = resolve_name(MEMBERS[entry["kind"]])
    return kind.restore(entry["description"], arrays)


def store_members(**members: Member) -> tuple[dict[str, Any], Arrays]:
    """Return a description with an entry for each member, and arrays prefixed with its name."""
    description: dict[str, Any] = {}
    arrays: Arrays = {}
    for name, member in members.items():
        description[name], member_arrays = store_member(member)
        arrays |= prefixed(name, member_arrays)
    return description, arrays


def restore_named(name: str, description: dict[str, Any], arrays: Arrays) -> Member:
    """Rebuild one of the members that `store_members` stored."""
    return restore_member(description[name], under(name, arrays))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Rename the arrays `<prefix>/<name>`, so that several parts can share one file."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays that `prefixed` gave this prefix, under their former names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
