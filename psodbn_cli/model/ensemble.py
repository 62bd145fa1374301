"""A weighted list of nets, each with the preprocessing it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.inference import BLOCK, Inference
from psodbn_cli.nets.lookup import lookup_pays, with_lookup
from psodbn_cli.nets.net import Arrays, Net

CHUNK_CELLS = 500_000  # encoded at a time: they stay in the cache


@dataclass(frozen=True, eq=False)
class Preprocessing:
    encoder: Encoder
    targets: TargetScale


@dataclass(frozen=True)
class Member:
    net: Net
    preprocessing: Preprocessing
    weight: float = 1.0


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[Member]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Raw (rows, columns) to the weighted mean of the targets, or of the class chances."""
        total = np.zeros((len(x), self.members[0].preprocessing.targets.outputs))
        stacks: dict[tuple[Any, ...], list[Member]] = {}
        for member in self.members:
            stacks.setdefault((member.preprocessing, member.net.kind), []).append(member)
        with engine():
            for (own, _), members in stacks.items():
                nets, lookup = (
                    [member.net for member in members],
                    lookup_pays(own.encoder.ramps, BLOCK),
                )
                encode = own.encoder.compact if lookup else own.encoder
                if lookup:
                    nets = [with_lookup(net, own.encoder.ramp_centre) for net in nets]
                infer = Inference(nets)
                step = max(1, CHUNK_CELLS // encode(x[:1]).shape[1] // BLOCK) * BLOCK
                for start in range(0, len(x), step):
                    rows = slice(start, start + step)
                    outputs = own.targets.decode(infer(encode(x[rows])))
                    for member, output in zip(members, outputs, strict=True):
                        total[rows] += member.weight * output
        return total / sum(member.weight for member in self.members)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """A JSON description, and the nets' arrays named `<member>/<array>`."""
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
        description = {"nets": nets, "preprocessing": [to_plain(own) for own in shared]}
        return description, join_arrays([member.net.arrays for member in self.members])

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> "Ensemble":
        shared = [from_plain(Preprocessing, own) for own in description["preprocessing"]]
        members = []
        for entry, weights in zip(description["nets"], split_arrays(arrays), strict=True):
            own = shared[entry["preprocessing"]]
            net = Net(weights, entry["activation"], entry["residual"], own.encoder.sources)
            members.append(Member(net, own, entry["weight"]))
        return cls(members)


def join_arrays(parts: Sequence[Arrays]) -> Arrays:
    """Many nets' arrays in one mapping, as safetensors and the journal want them."""
    return {f"{i}/{name}": array for i, part in enumerate(parts) for name, array in part.items()}


def split_arrays(joined: Arrays) -> list[Arrays]:
    parts: dict[int, Arrays] = {}
    for key, array in sorted(joined.items()):
        index, name = key.split("/", 1)
        parts.setdefault(int(index), {})[name] = array
    return [parts[index] for index in sorted(parts)]
