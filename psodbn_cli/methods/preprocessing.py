"""Fitting the encoding of a model's inputs and the scale of its targets."""

from dataclasses import replace

import numpy as np

from psodbn_cli.data.encoding import fit_encoder, fit_signal_encoder
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import TargetScale
from psodbn_cli.methods.training_data import Fold, TrainingData
from psodbn_cli.model.nets import Preprocessing


def fit_preprocessing(
    data: TrainingData, fold: Fold, encoding: str, bins: int = 1
) -> Preprocessing:
    """Return the preprocessing for the fold's training rows, which each process fits once.

    The folds of a survey share theirs, so that a model encodes hundreds of readers only once.
    """
    if data.signals:
        return data.cached(("signals", encoding), lambda: _of_survey(data, encoding))

    def fit() -> Preprocessing:
        rows = sample(fold.train)
        encoder = fit_encoder(data.x[rows], data.features_of(rows), encoding, bins)
        return Preprocessing(encoder, data.target_scale(fold.train))

    return data.cached(("preprocessing", fold, encoding, bins), fit)


def uncentred(preprocessing: Preprocessing) -> Preprocessing:
    """Return the preprocessing without centring, as published nets read `minmax` inputs."""
    encoder = preprocessing.encoder
    return replace(preprocessing, encoder=replace(encoder, centre=0 * encoder.centre))


def position_scale(positions: np.ndarray) -> TargetScale:
    """Return one scale for all axes, so that a net's loss is a distance."""
    spread = np.sqrt(positions.var(0).mean())
    return TargetScale(positions.mean(0), np.full(positions.shape[1], spread))


def _of_survey(data: TrainingData, encoding: str) -> Preprocessing:
    rows = np.arange(len(data.y))
    targets = data.target_scale(rows) if data.classes else position_scale(data.y)
    return Preprocessing(fit_signal_encoder(data.x[: len(rows)], encoding), targets)
