"""A weighted list of nets, each with the preprocessing it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from psodbn_cli.data.encoding import Encoder, Rescaled
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.model.plain import field_values, from_plain, to_plain
from psodbn_cli.nets.inference import BLOCKS, Inference, map_rows
from psodbn_cli.nets.lookup import with_lookup
from psodbn_cli.nets.net import Arrays, Net

CHUNK_CELLS = 200_000  # of the features, rescaled at a time: they stay in the cache
LOOKUP_FROM = 16  # ramps in a column. Training needs more to gain, as it also looks gradients up.


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """How one fold encodes its inputs and scales its targets."""

    encoder: Encoder
    targets: TargetScale


@dataclass(frozen=True)
class WeightedNet:
    net: Net
    preprocessing: Preprocessing
    weight: float = 1.0


@dataclass(frozen=True)
class NetEnsemble:
    """The `nets` member. It builds its stacks at the first call, and keeps them."""

    kind: ClassVar[str] = "nets"

    members: Sequence[WeightedNet]

    __getstate__ = field_values  # a stack's buffers are views, which a copy would separate

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        """Return the nets' weighted mean of the targets or class probabilities, for raw rows.

        A row's result depends neither on the other rows nor on the number of threads.
        """
        features = len(self.members[0].preprocessing.encoder.features)
        return map_rows(self._mean, x, threads, max(BLOCKS[0], CHUNK_CELLS // features))

    def _mean(self, x: np.ndarray) -> np.ndarray:
        rescaled: dict[tuple[bytes, ...], Rescaled] = {}
        orders: dict[int, np.ndarray] = {}
        total = np.zeros((len(x), self.members[0].preprocessing.targets.outputs))
        for stack in self._stacks:
            for key, encoder in stack.rescalings:
                if key not in rescaled:
                    rescaled[key] = encoder.rescaled(x, orders)
            stack.add([rescaled[key] for key, _ in stack.rescalings], total)
        return total / sum(member.weight for member in self.members)

    @cached_property
    def _stacks(self) -> list["_NetStack"]:
        alike: dict[tuple[object, ...], list[WeightedNet]] = {}
        for member in self.members:
            shape = member.preprocessing.encoder.sources, member.net.hidden, member.net.kind
            alike.setdefault(shape, []).append(member)
        return [_NetStack(members) for members in alike.values()]

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description, and the nets' arrays named `<member>/<array>`."""
        shared = list(dict.fromkeys(member.preprocessing for member in self.members))
        nets = [
            {
                "weight": member.weight,
                "preprocessing": shared.index(member.preprocessing),
                "hidden": member.net.hidden,
                "activation": member.net.activation,
                "residual": member.net.residual,
            }
            for member in self.members
        ]
        description = {"nets": nets, "preprocessing": [*map(to_plain, shared)]}
        return description, join_arrays([member.net.arrays for member in self.members])

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> "NetEnsemble":
        shared = [from_plain(Preprocessing, entry) for entry in description["preprocessing"]]
        members = []
        for entry, weights in zip(description["nets"], split_arrays(arrays), strict=True):
            preprocessing = shared[entry["preprocessing"]]
            sources = preprocessing.encoder.sources
            net = Net(weights, entry["activation"], entry["residual"], sources)
            members.append(WeightedNet(net, preprocessing, entry["weight"]))
        return cls(members)


class _NetStack:
    """Nets of one shape, such as a finalist's from each fold, which are evaluated together."""

    def __init__(self, members: Sequence[WeightedNet]) -> None:
        self._members, nets = members, [member.net for member in members]
        encoders = [member.preprocessing.encoder for member in members]
        ramps, self._encode = encoders[0].ramps, Encoder.units
        if ramps.sum() > LOOKUP_FROM * np.count_nonzero(ramps):
            self._encode = Encoder.compact_units
            nets = [
                with_lookup(replace(net, sources=encoder.sources), encoder.ramp_centre)
                for net, encoder in zip(nets, encoders, strict=True)
            ]
        if len({member.preprocessing for member in members}) == 1:
            encoders = encoders[:1]
        self.rescalings = [(encoder.rescaling, encoder) for encoder in encoders]
        self._infer = Inference(nets)

    def add(self, rescaled: Sequence[Rescaled], total: np.ndarray) -> None:
        """Add the nets' weighted predictions to `total`, given the rows in each of `rescalings`."""
        pairs = zip(self.rescalings, rescaled, strict=True)
        outputs = self._infer(*(self._encode(encoder, rows).T for (_, encoder), rows in pairs))
        for member, output in zip(self._members, outputs, strict=True):
            total += member.weight * member.preprocessing.targets.decode(output)


def join_arrays(parts: Sequence[Arrays]) -> Arrays:
    """Return many nets' arrays in one mapping, as safetensors and the journal need them."""
    return {f"{i}/{name}": array for i, part in enumerate(parts) for name, array in part.items()}


def split_arrays(joined: Arrays) -> list[Arrays]:
    """Return the mappings that `join_arrays` was given."""
    parts: dict[int, Arrays] = {}
    for key, array in sorted(joined.items()):
        index, name = key.split("/", 1)
        parts.setdefault(int(index), {})[name] = array
    return [parts[index] for index in sorted(parts)]
