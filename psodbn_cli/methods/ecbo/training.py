"""The task that makes classifiers: the search, the polish, and the choice of its decay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psodbn_cli.config.ecbo import EcboConfig
from psodbn_cli.data.features import sample
from psodbn_cli.methods.ecbo.search import BodySearch, NetRows
from psodbn_cli.methods.ecbo.sizing import training_rows
from psodbn_cli.methods.preprocessing import fit_preprocessing, uncentred
from psodbn_cli.methods.seeds import derive
from psodbn_cli.methods.selection import validation_error
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.ensemble import prefixed
from psodbn_cli.model.nets import Preprocessing, join_arrays
from psodbn_cli.nets.device import engine
from psodbn_cli.nets.inference import Inference
from psodbn_cli.nets.net import Arrays, Net
from psodbn_cli.nets.polish import polish

FURTHER = 0.25  # of the polish's iterations, to go on from one fold to all rows


def preprocessing_of(data: TrainingData, config: EcboConfig) -> Preprocessing:
    """Return the preprocessing that all of a split's nets share."""
    encoding = config.ecbo.encoding
    fitted = fit_preprocessing(data, data.all_rows(), encoding, config.ecbo.bins or 1)
    return uncentred(fitted) if encoding == "minmax" else fitted


class EncodedSplit:
    """A split's training rows, or a sample of them, encoded. Its folds index these."""

    def __init__(self, data: TrainingData, config: EcboConfig) -> None:
        self.data, self.rows = data, training_rows(data, config.ecbo)
        self.preprocessing = preprocessing_of(data, config)
        self.inputs = self.preprocessing.encoder(data.x[self.rows])
        self.targets = self.preprocessing.targets.encode(data.y[self.rows])
        # Without these two, folds serve only the validation score, which one split can give.
        wanted = config.ecbo.polish or config.dataset.chooses_threshold
        wanted = wanted or data.number == 0 or not data.tested
        folds = data.folds(config.split) if wanted else []
        self.train = [np.flatnonzero(np.isin(self.rows, fold.train)) for fold in folds]
        self.validation = [np.flatnonzero(np.isin(self.rows, fold.validation)) for fold in folds]

    def out_of_fold(self, nets: Sequence[Net]) -> np.ndarray:
        """Return the probabilities that each fold's net gives its validation rows."""
        outputs, decode = self.data.blank_outputs(), self.preprocessing.targets.decode
        for net, rows in zip(nets, self.validation, strict=True):
            outputs[self.rows[rows]] = decode(Inference([net])(self.inputs[rows])[0])
        return outputs


@dataclass(frozen=True)
class ClassifierTask:
    config: EcboConfig
    device: str

    def __call__(self, *splits: TrainingData) -> Arrays:
        """Return each split's `net`s, `decay`, search `history` and `out_of_fold` outputs."""
        alike: dict[int, list[EncodedSplit]] = {}  # a split may lack a rare category or value
        for split in (EncodedSplit(data, self.config) for data in splits):
            alike.setdefault(split.inputs.shape[1], []).append(split)
        results: dict[TrainingData, Arrays] = {}
        with engine():
            for group in alike.values():
                results |= zip((split.data for split in group), self._train(group), strict=True)
        return join_arrays([results[data] for data in splits])

    def _train(self, splits: Sequence[EncodedSplit]) -> list[Arrays]:
        """Train on splits with equally many input units. One search serves all their nets."""
        config, runs, ends = self.config.ecbo, [], [0]
        for split in splits:
            # If the search alone makes the model, a last net is searched on all rows.
            everything = [] if config.polish else [np.arange(len(split.inputs))]
            for number, rows in enumerate(sample(r, config.rows) for r in split.train + everything):
                seed = derive(split.data.seed("nets"), number)
                runs.append(NetRows(split.inputs[rows], split.targets[rows], seed))
            ends.append(len(runs))
        nets, history = BodySearch(runs, config, self.device).run()
        results = []
        for split, start, stop in zip(splits, ends, ends[1:], strict=False):
            if config.polish:
                kept, decay, outputs = self._polished(split, nets[start:stop])
                curve = history[start:stop].mean(axis=0)
            else:
                kept, decay, curve = [nets[stop - 1]], config.decay[0], history[stop - 1]
                outputs = split.out_of_fold(nets[start : stop - 1])
            arrays = prefixed("net", join_arrays([net.arrays for net in kept]))
            results.append(
                arrays | {"decay": np.array(decay), "history": curve, "out_of_fold": outputs}
            )
        return results

    def _polished(
        self, split: EncodedSplit, found: list[Net]
    ) -> tuple[list[Net], float, np.ndarray]:
        """Polish each fold's net with each decay, and let the validation rows pick one decay."""
        config, table, folds = self.config.ecbo, (split.inputs, split.targets), len(split.train)
        assert config.polish
        used = np.zeros((len(config.decay), folds, len(split.inputs)), bool)
        for number, rows in enumerate(split.train):
            used[:, number, rows] = True
        starts, decays = found * len(config.decay), np.repeat(config.decay, folds).tolist()
        masks = np.vstack([*used])
        nets, _ = polish(starts, *table, masks, decays, config.polish, device=self.device)
        tried = [nets[start : start + folds] for start in range(0, len(nets), folds)]
        outputs = [*map(split.out_of_fold, tried)]
        rows = split.rows[np.concatenate(split.validation)]
        error = validation_error(split.data, rows, "log_loss")
        best = int(np.argmin([error(probabilities[rows]) for probabilities in outputs]))
        nets, decay = tried[best], config.decay[best]
        # The mean of the folds' nets is the model only if each has seen most rows.
        if folds < 3 or split.data.splitter.chronological:
            everything, iterations = np.ones_like(masks[:1]), math.ceil(FURTHER * config.polish)
            nets, _ = polish(nets[-1:], *table, everything, [decay], iterations, device=self.device)
        return nets, decay, outputs[best]
