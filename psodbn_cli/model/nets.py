"""A weighted list of nets, each with the preprocessing it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from psodbn_cli.data.encoding import Encoder, Rescaled
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.nets.inference import BLOCKS, Inference, on_threads
from psodbn_cli.nets.lookup import with_lookup
from psodbn_cli.nets.net import Arrays, Net

CHUNK_CELLS = 200_000  # of the features, rescaled at a time: they stay in the cache
LOOKUP_FROM = 16  # ramps in a column. Training needs more to gain, as it also looks gradients up.


@dataclass(frozen=True, eq=False)
class Preprocessing:
    encoder: Encoder
    targets: TargetScale


@dataclass(frozen=True)
class WeightedNet:
    net: Net
    preprocessing: Preprocessing
    weight: float = 1.0


@dataclass(frozen=True)
class NetEnsemble:
    kind: ClassVar[str] = "nets"

    members: Sequence[WeightedNet]

    def __call__(self, x: np.ndarray, threads: int = 1) -> np.ndarray:
        """Return the nets' weighted mean of the targets or class probabilities, for raw rows.

        A row's result depends neither on the other rows nor on the number of threads.
        """
        first = self.members[0].preprocessing
        total = np.zeros((len(x), first.targets.outputs))
        folds: dict[tuple[bytes, ...], list[_NetStack]] = {}
        stacks: dict[tuple[Any, ...], list[WeightedNet]] = {}
        for member in self.members:
            stacks.setdefault((member.preprocessing, member.net.kind), []).append(member)
        for (preprocessing, _), members in stacks.items():
            folds.setdefault(preprocessing.encoder.rescaling, []).append(_NetStack(members))

        def add(rows: slice) -> None:
            raw = x[rows]
            orders: dict[int, np.ndarray] = {}
            for fold in folds.values():
                rescaled = fold[0].encoder.rescaled(raw, orders)
                for stack in fold:
                    stack.add(rescaled, total[rows])

        step = max(1, CHUNK_CELLS // len(first.encoder.features) // BLOCKS[0]) * BLOCKS[0]
        on_threads(add, [slice(start, start + step) for start in range(0, len(x), step)], threads)
        return total / sum(member.weight for member in self.members)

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
    """Nets of one kind and one preprocessing, which are evaluated together."""

    def __init__(self, members: Sequence[WeightedNet]) -> None:
        self.encoder = encoder = members[0].preprocessing.encoder
        self._targets, nets = members[0].preprocessing.targets, [member.net for member in members]
        self._weights, self._encode = [member.weight for member in members], encoder.units
        if encoder.ramps.sum() > LOOKUP_FROM * np.count_nonzero(encoder.ramps):
            nets = [replace(net, sources=encoder.sources) for net in nets]
            nets = [with_lookup(net, encoder.ramp_centre) for net in nets]
            self._encode = encoder.compact_units
        self._infer = Inference(nets)

    def add(self, rows: Rescaled, total: np.ndarray) -> None:
        outputs = self._targets.decode(self._infer(self._encode(rows).T))
        for weight, output in zip(self._weights, outputs, strict=True):
            total += weight * output


def join_arrays(parts: Sequence[Arrays]) -> Arrays:
    """Return many nets' arrays in one mapping, as safetensors and the journal need them."""
    return {f"{i}/{name}": array for i, part in enumerate(parts) for name, array in part.items()}


def split_arrays(joined: Arrays) -> list[Arrays]:
    parts: dict[int, Arrays] = {}
    for key, array in sorted(joined.items()):
        index, name = key.split("/", 1)
        parts.setdefault(int(index), {})[name] = array
    return [parts[index] for index in sorted(parts)]
