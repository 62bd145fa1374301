"""One split, and what training is given of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psodbn_cli.config.ecbo import AutoencoderConfig, EcboConfig
from psodbn_cli.data.encoding import Encoder, fit_encoder, ramp_counts
from psodbn_cli.data.features import Features, sample
from psodbn_cli.data.splits import Fold, is_chronological, make_folds
from psodbn_cli.data.targets import TargetScale, fit_target_scale
from psodbn_cli.experiments import repeats
from psodbn_cli.experiments.seeds import stream

MOST_CELLS = 30_000_000  # of encoded rows, which training holds whole; more are sampled


@dataclass(frozen=True, eq=False)
class Lesson:
    """Encoded training rows. Test rows are not among them."""

    inputs: np.ndarray  # float32 (rows, units)
    targets: np.ndarray  # float32 (rows, classes), one-hot
    folds: list[Fold]  # to validate on; none if nothing needs them
    bagged: bool  # the folds' nets are fit to be the model: between them they see every row
    seed: int


@dataclass(frozen=True, eq=False)
class Repeat(repeats.Repeat):
    """Everything here is fitted on the split's training rows alone."""

    config: EcboConfig

    @cached_property
    def targets(self) -> TargetScale:
        return fit_target_scale(self.problem.y, self.problem.classes)

    @property
    def units(self) -> int:
        return count_units(self.problem.features, self.config.ecbo)

    @cached_property
    def rows(self) -> np.ndarray:
        """The dataset's rows that nets train on."""
        return sample(self.split.dev, MOST_CELLS // self.units)

    @cached_property
    def encoder(self) -> Encoder:
        ecbo, x = self.config.ecbo, self.dataset.x[sample(self.rows)]
        encoder = fit_encoder(x, self.problem.features, ecbo.encoding, ecbo.bins or 0)
        if ecbo.encoding == "minmax":  # the published net reads values in [0, 1]
            return replace(encoder, centre=0 * encoder.centre)
        return encoder

    def lesson(self) -> Lesson:
        """Only the polish needs folds, but the first repeat has them for a validation score."""
        rows, split, folds = self.rows, self.config.split, []
        if self.config.ecbo.polish or self.number == 0:
            rng = stream(self.seed("folds"))
            folds = make_folds(self.dataset, rows, split, split.folds or 1, rng)
        return Lesson(
            self.encoder(self.dataset.x[rows]),
            self.targets.encode(self.dataset.y[rows]),
            [Fold(rows.searchsorted(f.train), rows.searchsorted(f.validation)) for f in folds],
            len(folds) > 2 and not is_chronological(self.dataset, split),
            self.seed("nets"),
        )


def count_units(features: Features, ecbo: AutoencoderConfig) -> int:
    return len(features) + int(ramp_counts(features, ecbo.encoding, ecbo.bins or 0).sum())
