"""One split of a dataset: what a method is given of it, and the model that results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from psodbn_cli.config.run import RunConfig
from psodbn_cli.data.dataset import Dataset, with_topics
from psodbn_cli.data.features import Features, fit_features
from psodbn_cli.data.forecast_samples import as_samples
from psodbn_cli.data.forecasting.samples import PERSISTENCE, SMOOTHING
from psodbn_cli.data.rfid.signals import SignalRange, fit_signal_range
from psodbn_cli.data.rfid.survey import Survey
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.splits import Split, has_fixed_test, split_dataset, splitter_of
from psodbn_cli.data.targets import choose_transforms
from psodbn_cli.errors import InputError
from psodbn_cli.methods.seeds import stream
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.threads import one_thread

if TYPE_CHECKING:
    from psodbn_cli.model.ensemble import Member
    from psodbn_cli.model.table import Model

SCALE_FOLDS = 5  # on which the scale of the targets is chosen


@dataclass(frozen=True, eq=False)
class PreparedSplit:
    dataset: Dataset  # free text and signals are numbers, and a series is samples
    rows: Split
    data: TrainingData
    first_alike: int  # the number of the first split with these same rows
    survey: Survey | None = None
    signal_range: SignalRange | None = None

    @property
    def actual(self) -> np.ndarray:
        """The targets of the dataset's rows. A method may learn a series' changes instead."""
        return self.dataset.samples.actual if self.dataset.samples else self.dataset.y

    def predicted(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the predictions that outputs for these rows of the dataset stand for."""
        return self.dataset.samples.values(outputs, rows) if self.dataset.samples else outputs

    @cached_property
    def spans(self) -> np.ndarray:
        """Each target's range in the training period of a series."""
        assert self.dataset.samples
        train = self.rows.train
        seen = np.vstack([self.actual[train], self.dataset.samples.naive[PERSISTENCE][train[0]]])
        return np.nanmax(seen, 0) - np.nanmin(seen, 0)

    def with_threshold(self, positive: int | None, threshold: float | None) -> PreparedSplit:
        """Return the split with this positive class and threshold, for its scores and its model."""
        dataset, text = self.dataset, self.dataset.text
        schema = replace(dataset.schema, positive=positive, threshold=threshold)
        if text:
            text = replace(text, table=replace(text.table, positive=positive, threshold=threshold))
        return replace(self, dataset=replace(dataset, schema=schema, text=text))

    def model(self, member: Member, zone_classifier: Member | None = None) -> Model:
        """Return the model that reads the user's tables and predicts with `member`."""
        from psodbn_cli.model.domain import fit_domain  # these import torch
        from psodbn_cli.model.locator import Audibility, Locator, fit_signal_domain
        from psodbn_cli.model.series import Forecaster
        from psodbn_cli.model.table import Model
        from psodbn_cli.model.text import TextModel

        schema, text, series = self.dataset.schema, self.dataset.text, self.dataset.series
        x = self.data.x[: len(self.data.y)]
        if self.survey and self.signal_range:
            return Locator(
                schema,
                member,
                self.survey.reception,
                self.signal_range,
                domain=fit_signal_domain(x, schema),
                audibility=Audibility.of(x),
                zones=self.survey.zones,
                zone_classifier=zone_classifier,
            )
        if samples := self.dataset.samples:  # near copies would make every new row look far away
            shuffled = stream(self.data.seed("domain")).permutation(len(x))
            due = (samples.origins + samples.steps)[shuffled]
            x = x[shuffled[np.unique(due, return_index=True)[1]]]
        steps = [x.shape[1] - 1] * self.data.has_steps
        domain = fit_domain(x, schema, [*(self.data.levels or ()), *steps])
        if text:
            return TextModel(text.table, member, text.topics, domain=domain)
        if series:
            parts = series.design, series.time, series.keys, series.clock, tuple(self.spans)
            return Forecaster(series.schema, member, *parts, domain=domain)
        return Model(schema, member, domain=domain)


@one_thread()  # its small products are far slower on threads that wait for a busy core
def prepare_split(
    config: RunConfig, dataset: Dataset, survey: Survey | None, number: int
) -> PreparedSplit:
    """Return the split of this number, which follows from the seed."""
    window = number % config.split.windows
    first_alike = window if has_fixed_test(dataset, config.split) else number
    rows = split_dataset(dataset, config.split, stream(config.seed, number, "test"), window)
    if dataset.series:
        dataset, rows = as_samples(dataset, rows)
    dataset, signal_range = with_topics(dataset, rows.train), None
    if survey:
        signal_range = fit_signal_range(dataset.x[rows.train])
        dataset = replace(dataset, x=signal_range.strengths(dataset.x).astype(np.float32))

    known = np.concatenate([rows.train, rows.unlabelled])
    x, y, schema = dataset.x[known], dataset.y[rows.train], dataset.schema
    features = _fit_features(schema, x[: len(y)], None if schema.classes or survey else y)
    data = TrainingData(
        number,
        config.seed,
        schema,
        x,
        y,
        features,
        splitter_of(dataset, config.split).subset(known),
        signals=survey is not None,
        tested=bool(len(rows.test)),
    )
    if survey and survey.zones and survey.zone_codes is not None:
        data = replace(data, zones=survey.zone_codes[rows.train], zone_levels=survey.zones.levels)
    if samples := dataset.samples:
        data = replace(
            data,
            levels=tuple(index for index, item in enumerate(samples.inputs) if item.level),
            simple_forecasts=samples.simple_forecasts,
            has_steps=len(samples.design.steps) > 1,
        )
    if not (schema.classes or survey):
        data = _with_target_scale(data, config.dataset.target_scale, first_alike)
    return PreparedSplit(dataset, rows, data, first_alike, survey, signal_range)


def _fit_features(schema: Schema, x: np.ndarray, y: np.ndarray | None) -> Features:
    features = fit_features(x, [column.kind == "category" for column in schema.inputs], y)
    if not len(features):
        raise InputError("No input column has a value in the training rows. Check the table.")
    return features


def _with_target_scale(data: TrainingData, scale: str, number: int) -> TrainingData:
    """Return the data with the given scale for its targets, or one chosen on validation rows."""
    rows, transforms = np.arange(len(data.y)), (scale,) * data.outputs
    if scale == "auto":
        folds = data.splitter.folds(rows, SCALE_FOLDS, 0, stream(data.run_seed, number, "scale"))
        folds = folds if data.levels is None else folds[:1]  # later rows must not affect that fold
        transforms = choose_transforms(data.x, data.y, data.features_of(folds[0][0]), folds)
        if SMOOTHING in data.simple_forecasts:  # its errors may have outliers, but no logarithm
            transforms = tuple("robust" if name == "log" else name for name in transforms)
    data = replace(data, transforms=transforms)
    if not (targets := data.target_scale(rows)).transforms:
        return data
    # An input's tail may be linear on one scale only.
    return replace(data, features=_fit_features(data.schema, data.x[rows], targets.encode(data.y)))
