"""Some arrays of a stack's nets as one vector per net, which is how optimisers see them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from psodbn_cli.nets.parameters import Parameters


class Vectors:
    def __init__(self, parameters: Parameters, names: Sequence[str]) -> None:
        self.arrays = [parameters[name] for name in names]
        self.sizes = [own[0].numel() for own in self.arrays]

    def read(self) -> Tensor:
        """A copy, (nets, dimension)."""
        return torch.cat([own.flatten(1) for own in self.arrays], 1)

    def write(self, vectors: Tensor) -> None:
        for own, part in zip(self.arrays, vectors.split(self.sizes, 1), strict=True):
            own.copy_(part.view(own.shape))
