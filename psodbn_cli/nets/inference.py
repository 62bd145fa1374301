"""Trained nets' outputs."""

from collections.abc import Sequence

import numpy as np
import torch

from psodbn_cli.nets.net import Net
from psodbn_cli.nets.stack import Pass, Stack

BLOCK = 256  # always this many rows at a time, so a row's rounding does not depend on its file


class Inference:
    """Runs the nets of one stack on encoded rows, on the CPU. Use it inside `engine()`."""

    def __init__(self, nets: Sequence[Net]) -> None:
        self.passes = Pass(Stack(nets), BLOCK)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """float32 (rows, units) to float64 (nets, rows, outputs)."""
        rows, short = len(inputs), -len(inputs) % BLOCK
        padded = np.pad(inputs, ((0, short), (0, 0))) if short else inputs
        blocks = torch.from_numpy(padded).view(-1, 1, BLOCK, inputs.shape[1]).mT
        outputs = torch.cat([self.passes.forward(block).clone() for block in blocks], 2)
        return outputs.mT[:, :rows].numpy().astype(np.float64)
