"""One split, and what training is given of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psodbn_cli.config.ecbo import EcboConfig
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.encoding import Encoder, fit_encoder, ramp_counts
from psodbn_cli.data.features import sample
from psodbn_cli.data.splits import Fold, Split, is_chronological, make_folds
from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.data.topics import with_topics
from psodbn_cli.experiments.dbn.problem import pose_problem
from psodbn_cli.experiments.seeds import derive, stream

MOST_CELLS = 30_000_000  # of encoded rows, which training holds whole; more are sampled


@dataclass(frozen=True, eq=False)
class Lesson:
    """Encoded training rows. Test rows are not among them."""

    inputs: np.ndarray  # float32 (rows, units)
    targets: np.ndarray  # float32 (rows, classes), one-hot
    folds: list[Fold]  # to validate on; none if nothing needs them
    bagged: bool  # the model is the mean of the folds' nets, rather than one net on all rows
    seed: int


class Repeat:
    """Everything here is fitted on the split's training rows alone."""

    def __init__(self, config: EcboConfig, dataset: Dataset, number: int, split: Split) -> None:
        self.config, self.number, self.split = config, number, split
        self.dataset = with_topics(dataset, split.dev)
        self.problem = pose_problem(self.dataset, split)
        self.targets = fit_target_scale(self.problem.y, self.problem.classes)

    def seed(self, purpose: str) -> int:
        return derive(self.config.seed, self.number, purpose)

    @property
    def units(self) -> int:
        ecbo, features = self.config.ecbo, self.problem.features
        return len(features) + int(ramp_counts(features, ecbo.encoding, ecbo.bins or 0).sum())

    @property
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
        """A fixed decay needs no folds, but the first repeat has them for a validation score."""
        rows, split, choosing = self.rows, self.config.split, len(self.config.ecbo.decay) > 1
        folds = []
        if choosing or self.number == 0:
            rng = stream(self.seed("folds"))
            folds = make_folds(self.dataset, rows, split, split.folds or 1, rng)
        return Lesson(
            self.encoder(self.dataset.x[rows]),
            self.targets.encode(self.dataset.y[rows]),
            [Fold(rows.searchsorted(f.train), rows.searchsorted(f.validation)) for f in folds],
            choosing and len(folds) > 2 and not is_chronological(self.dataset, split),
            self.seed("nets"),
        )
