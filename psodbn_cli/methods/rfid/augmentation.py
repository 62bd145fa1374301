"""Training on signals as other tags and devices would give them, and between surveyed points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.features import sample
from psodbn_cli.methods.preprocessing import position_scale
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.nets import Preprocessing
from psodbn_cli.nets.batches import Batch, BatchLoader, RowSource
from psodbn_cli.nets.net import Arrays
from psodbn_cli.nets.noise import draw_pool, windows

DRAWN_ROWS = 20_000  # from a radio map


@dataclass(frozen=True)
class SignalAugmentation:
    """Amounts of signal are in the signals' units."""

    reader_dropout: float = 0  # the mean share of readers lost; a row's is uniform up to twice that
    reader_failure: float = 0  # the share of rows that lose one reader, whichever it is
    gain_noise: float = 0  # the SD of an offset on all of a row's signals
    scan_noise: float = 0  # the SD of an offset on each signal
    sensitivity_loss: float = 0  # a row loses signals below this times u², with u uniform
    radio_map: bool = False
    drawn: Arrays | None = field(default=None, compare=False, repr=False)  # from the fold's map

    def rows(self, measured: RowSource, preprocessing: Preprocessing) -> RowSource:
        if self.drawn is None:
            return measured
        strengths, positions = self.drawn["strengths"], self.drawn["positions"]
        return RowSource(
            np.arange(len(positions)),
            lambda rows: preprocessing.encoder(strengths[rows]),
            positions.__getitem__,
        )

    def loader(self, plain: BatchLoader, preprocessing: Preprocessing) -> BatchLoader:
        if self == SignalAugmentation(radio_map=self.radio_map):
            return plain
        return NoisyLoader(plain, self, preprocessing.encoder)


class NoisyLoader(BatchLoader):
    """Silences readers in another loader's shuffled batches, and disturbs their signals."""

    def __init__(self, plain: BatchLoader, noise: SignalAugmentation, encoder: Encoder) -> None:
        vars(self).update(vars(plain))  # the rows are encoded already
        self.noise, self.encoder = noise, encoder

    def shuffled(self, seeds: Sequence[int], batch: int, start: int = 0) -> Iterator[Batch]:
        noise, units, squared = self.noise, self.units, self.encoder.power == 2
        centre = torch.tensor(self.encoder.centre, dtype=torch.float32, device=self.device)
        uniform = draw_pool(seeds, batch * units, False, centre)
        draws = windows(uniform, batch, units, 0, start)
        rates = windows(2 * noise.reader_dropout * uniform, batch, 1, 1, start)
        normal = draw_pool(seeds, batch * units, True, centre) / self.encoder.scale[0]
        gains = windows(noise.gain_noise * normal, batch, 1, 2, start)
        scans = windows(noise.scan_noise * normal, batch, units, 4, start)
        loss = noise.sensitivity_loss / self.encoder.scale[0]
        floors = windows(loss * uniform.square(), batch, 1, 5, start)
        # In the rows that lose no reader, this number is beyond the last one's.
        failed = windows((uniform * units / noise.reader_failure).floor(), batch, 1, 3, start)
        readers = torch.arange(units).to(centre)
        signals, mask = centre.new_empty(2, len(seeds), batch, units)
        for inputs, targets in super().shuffled(seeds, batch, start):
            torch.add(inputs.mT.expand_as(signals), centre, out=signals)
            if noise.gain_noise or noise.scan_noise or loss:
                torch.sign(signals, out=mask)
                if squared:
                    signals.sqrt_()
                signals.add_(next(gains)).add_(next(scans)).mul_(mask)
                signals.mul_(torch.gt(signals, next(floors), out=mask))
                if squared:
                    signals.square_()
            if noise.reader_dropout:
                signals.mul_(torch.ge(next(draws), next(rates), out=mask))
            if noise.reader_failure:
                signals.mul_(torch.ne(next(failed), readers, out=mask))
            yield signals.sub_(centre).mT, targets


@dataclass(frozen=True)
class RadioMapTask:
    """Fits a radio map to a fold's training rows, and draws fingerprints from it."""

    fold: Fold

    def __call__(self, data: TrainingData) -> Arrays:
        from psodbn_cli.data.rfid.radio_map import RadioMap  # imports SciPy

        rows, rng = sample(self.fold.train), stream(data.seed("radio map", self.fold.name))
        radio_map = RadioMap(position_scale(data.y).encode(data.y[rows]), data.x[rows], rng)
        positions, strengths = radio_map.draw(DRAWN_ROWS, rng)
        strengths = np.minimum(strengths, data.x.max() * data.x.any(axis=0))
        return {
            "positions": positions.astype(np.float32),
            "strengths": strengths.astype(np.float32),
        }
