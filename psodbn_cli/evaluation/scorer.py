"""The scores and predictions of one split. No other code reads the test rows' targets."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.config.coevolution import CoevolutionConfig
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.config.run import RunConfig
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.evaluation.coverage import coverage_scores
from psodbn_cli.evaluation.forecasts import sample_columns, sample_scores
from psodbn_cli.evaluation.metrics import (
    LABELS,
    Scores,
    confusion_matrix,
    headline,
    position_scores,
    score_outputs,
)
from psodbn_cli.evaluation.outputs import Outputs
from psodbn_cli.evaluation.result import Result, flat_scores
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.evaluation.zones import hit_rates, zone_columns
from psodbn_cli.methods.base import Fitted, Row, Tables
from psodbn_cli.methods.calibration import calibrated_predictor
from psodbn_cli.methods.predictor import Predictor, ScoresOf
from psodbn_cli.model.conformal import DEFAULT_LEVEL, RADIUS
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.table import (
    Model,
    bound_columns,
    output_columns,
    predicted_columns,
    target_columns,
)


def _calibrated_outputs(
    split: PreparedSplit, predictor: Predictor, in_sample: bool, threads: int
) -> Outputs:
    return Outputs.of(calibrated_predictor(split.data, predictor), split, in_sample, threads)


class Scorer:
    """Scores a split's model and its `baselines`, of which one that diverged is None.

    With `in_sample`, the method's own baselines predict the training rows too, for `predictions`.
    """

    def __init__(
        self,
        config: RunConfig,
        split: PreparedSplit,
        fitted: Fitted,
        baselines: Mapping[str, Outputs | None],
        in_sample: bool,
        threads: int,
    ) -> None:
        self.config, self.split, self.fitted, data = config, split, fitted, split.data
        self.diverged = [name for name, outputs in baselines.items() if outputs is None]
        self._outputs = cache(
            partial(_calibrated_outputs, split, in_sample=in_sample, threads=threads)
        )
        model = Predictor(fitted.member, fitted.out_of_fold, fitted.seconds)
        self.model = Outputs.of(model, split, fitted.in_sample, threads)
        self.baselines = {name: outputs for name, outputs in baselines.items() if outputs}
        self.baselines |= {name: self._outputs(rival) for name, rival in fitted.baselines.items()}
        self.variants = {name: self._outputs(part) for name, part in fitted.variants.items()}
        if data.tested and (floor := self._noise_floor()):
            self.variants["noise_floor"] = floor

        known = np.flatnonzero(~np.isnan(fitted.out_of_fold[:, 0]))
        self.validated = known if fitted.validated is None else fitted.validated
        self.shows_out_of_fold = fitted.held_out or not data.tested
        self.sides = np.array(["train"] * len(data.y) + ["test"] * len(split.rows.test), object)
        if self.shows_out_of_fold:
            self.sides[self.validated] = "validation"

    def result(self) -> Result:
        fitted, model, split = self.fitted, self.model, self.split
        tuned = {n: o.settings for n, o in self.baselines.items() if o.settings is not None}
        headline_scores = self._headline(model) or {}
        return Result(
            mode=self.config.mode,
            metric=self._metric(headline_scores),
            winner=fitted.winner,
            description=fitted.description,
            test=self._test(model),
            validation=self._validation(model),
            train=self._train(model),
            baselines={name: self._headline(outputs) for name, outputs in self.baselines.items()},
            variants={name: self._headline(outputs) for name, outputs in self.variants.items()},
            rows={
                "train": len(split.rows.train),
                "validation": len(self.validated),
                "test": len(split.rows.test),
            },
            details=dict(fitted.details) | ({"tuned": tuned} if tuned else {}) | self._confusion(),
            measures=self._filled(fitted.measures) | hit_rates(split, fitted),
            notes=[
                *fitted.notes,
                *(f"The {name} baseline diverged, and is left out." for name in self.diverged),
                *(
                    f"The {name} baseline learns from a sample of {rows:,} training rows."
                    for name, settings in tuned.items()
                    if (rows := settings.get("sampled_rows"))
                ),
            ],
        )

    def tables(self) -> Tables:
        """Return the method's tables with their scores, and with the rows of its baseline nets."""
        tables = {name: [*map(self._row, rows)] for name, rows in self.fitted.tables.items()}
        for name, outputs in self.baselines.items():
            if outputs.nets and self.fitted.baseline_tables:
                for table, rows in self.fitted.baseline_tables(name, outputs.nets).items():
                    tables[table] += rows
        return tables

    def score_rows(self) -> list[Row]:
        """Return the rows of repeats.csv: each predictor's scores on every kind of row."""
        rows = []
        for name, outputs in ({"model": self.model} | self.variants | self.baselines).items():
            row = {"repeat": self.split.data.number + 1, "method": name}
            row |= flat_scores(self._headline(outputs))
            sides = {"validation": self._validation(outputs), "train": self._train(outputs)}
            for side, scores in sides.items():
                row |= {f"{side}_{k}": v for k, v in (scores or {}).items() if k in LABELS}
            rows.append(row)
        return rows

    def timings(self) -> dict[str, Any]:
        """Return the seconds that each predictor took to train, and to predict the test rows."""
        timed = {"model": self.model} | self.baselines
        return {
            name: outputs.timing
            for name, outputs in timed.items()
            if outputs.timing and outputs.timing["train_seconds"] is not None
        }

    def coverage(self, model: Model) -> tuple[dict[str, np.ndarray], Scores | None]:
        """Return the test rows' bounds or radius from the split's saved model, and their scores."""
        split, rows, outputs = self.split, self.split.rows.test, self.model.test
        if not (len(rows) and (intervals := model.intervals.get(MAIN))):
            return {}, None
        x, schema = split.dataset.x[rows], split.dataset.schema
        if split.survey:
            bounds = {RADIUS: intervals.radius(x, outputs, DEFAULT_LEVEL)}
        else:
            ends = [split.predicted(rows, e) for e in intervals.bounds(x, outputs, DEFAULT_LEVEL)]
            bounds = bound_columns(schema, np.array(ends))
        table = pd.DataFrame(bounds | target_columns(schema, "predicted", outputs))
        return bounds, coverage_scores(split.actual[rows], table, schema.targets, DEFAULT_LEVEL)

    def predictions(self, bounds: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Return the rows of predictions.csv in the dataset's order, with the test rows' bounds."""
        split, dataset, schema = self.split, self.split.dataset, self.split.dataset.schema
        rows = np.concatenate([split.rows.train, split.rows.test])
        columns = {"row": dataset.source_rows[rows], "split": self.sides}
        if dataset.series:
            columns |= sample_columns(split, rows)
        others = {
            name: self._shown(outputs) for name, outputs in (self.baselines | self.variants).items()
        }
        if survey := split.survey:
            columns |= {name: labels.to_numpy()[rows] for name, labels in survey.labels.items()}
            columns["readers_heard"] = (~np.isnan(survey.dataset.x[rows])).sum(axis=1)
        elif dataset.config.group:
            columns["group"] = dataset.groups[rows]
        if not self.shows_out_of_fold:
            untested = np.full(self.model.test.shape, np.nan)
            others = {"out_of_fold": np.concatenate([self.model.out_of_fold, untested])} | others
        columns |= target_columns(dataset.full_schema, "actual", split.actual[rows])
        columns |= predicted_columns(schema, split.predicted(rows, self._shown(self.model)))
        columns |= zone_columns(split, self.fitted)
        for name, values in bounds.items():
            columns[name] = np.append(np.full(len(split.rows.train), np.nan), values)
        for name, outputs in others.items():
            for code, label in enumerate(schema.classes):
                if name == "out_of_fold" or code == schema.positive:
                    columns[f"{name}_probability_{label}"] = outputs[:, code]
            blank = np.isnan(outputs).any(axis=1)
            for column, values in output_columns(
                schema, name, split.predicted(rows, outputs)
            ).items():
                columns[column] = np.where(blank, np.nan, values)
        return pd.DataFrame(columns).iloc[np.argsort(rows)]

    def _shown(self, outputs: Outputs) -> np.ndarray:
        held_out = self.shows_out_of_fold & ~np.isnan(outputs.out_of_fold)
        known = np.where(held_out, outputs.out_of_fold, outputs.in_sample)
        return np.concatenate([known, outputs.test])

    def _scores(self, rows: np.ndarray, outputs: np.ndarray) -> Scores | None:
        """Return the scores of outputs for these rows of the dataset, if there are any."""
        split, schema = self.split, self.split.dataset.schema
        if not len(rows) or np.isnan(outputs).any():
            return None
        actual, predicted = split.actual[rows], split.predicted(rows, outputs)
        if split.survey:
            return position_scores(actual, predicted, schema.targets)
        if split.dataset.series:
            return sample_scores(split, rows, predicted)
        scores = score_outputs(schema, actual, predicted)
        scores.pop("confusion", None)  # it has classes² cells, so a result holds only the model's
        return scores

    def _confusion(self) -> Scores:
        """Return a classifier's `confusion` matrix on the rows of its headline scores."""
        split, model = self.split, self.model
        if not split.data.classes:
            return {}
        rows, outputs = split.rows.test, model.test
        if not split.data.tested:
            rows, outputs = split.rows.train[self.validated], model.out_of_fold[self.validated]
        schema, codes = split.dataset.schema, split.actual[rows, 0].astype(int)
        counts = confusion_matrix(codes, schema.predicted_classes(outputs), len(schema.classes))
        return {"confusion": counts.tolist()}

    def _test(self, outputs: Outputs) -> Scores | None:
        return self._scores(self.split.rows.test, outputs.test)

    def _validation(self, outputs: Outputs) -> Scores | None:
        rows = self.validated
        return self._scores(self.split.rows.train[rows], outputs.out_of_fold[rows])

    def _train(self, outputs: Outputs) -> Scores | None:
        rows = np.flatnonzero((self.sides == "train") & self.fitted.in_sample)
        return self._scores(self.split.rows.train[rows], outputs.in_sample[rows])

    def _headline(self, outputs: Outputs) -> Scores:
        """Return the test scores or, in a run without test rows, the validation scores."""
        scores = self._test(outputs) if self.split.data.tested else self._validation(outputs)
        assert scores is not None
        return scores

    def _metric(self, scores: Scores) -> str:
        """Return the key of the score that decides between the model and a baseline."""
        if self.split.survey:
            return "mean_error"
        if self.split.data.classes:
            by_rank = "positive_recall" in scores and scores["auc"] is not None
            return "auc" if by_rank else "accuracy"
        if series := self.split.dataset.series:
            # A net on values from 0 to 1 is the published stock experiment.
            if (
                isinstance(self.config, CoevolutionConfig)
                and self.config.network.scaling == "minmax"
            ):
                return "rmse"
            several = len(series.labels) * len(series.schema.targets) > 1
            return "mase" if several and scores["mase"] is not None else "mae"
        return "rmse" if scores.get("relative_mse") is None else "relative_mse"

    def _filled(self, value: Any) -> Any:
        """Return a value with the scores in place of each `ScoresOf`."""
        if isinstance(value, ScoresOf):
            score = self._test if value.side == "test" else self._validation
            return score(self._outputs(value.predictor, in_sample=False))
        if isinstance(value, Mapping):
            return {key: self._filled(item) for key, item in value.items()}
        return value

    def _row(self, row: Row) -> Row:
        """Return a table's row with a column for each headline score of each `ScoresOf`."""
        cells: Row = {}
        for column, value in row.items():
            if isinstance(value, ScoresOf):
                scores = self._filled(value) or {}
                keys = [*headline(scores, "rmse"), *headline(scores)]
                cells |= {f"{column}_{key}": scores[key] for key in keys}
            else:
                cells[column] = value
        return cells

    def _noise_floor(self) -> Outputs | None:
        """Return the posterior means under a simulator's law, if all its readers are inputs."""
        config, survey = self.config, self.split.survey
        if not (survey and isinstance(config, RfidConfig) and config.dataset.builtin):
            return None
        warehouse, signals = Warehouse(config.simulator), survey.dataset.x[self.split.rows.test]
        whole = survey.dataset.schema.targets == tuple("xyz"[: len(warehouse.room)])
        if not whole or signals.shape[1] != len(warehouse.readers):
            return None
        blank = self.split.data.blank_outputs()
        return Outputs(blank, warehouse.posterior_mean(signals), blank)
