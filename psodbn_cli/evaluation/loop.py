"""The one loop over repeats and walk-forward windows."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.progress import Splits
from psodbn_cli.compute.session import Session
from psodbn_cli.compute.tasks import gather
from psodbn_cli.config.run import RunConfig
from psodbn_cli.data.names import listed
from psodbn_cli.data.schema import Schema
from psodbn_cli.evaluation.baselines import BaselineInputs, expected_seconds, fit_baselines
from psodbn_cli.evaluation.coverage import coverage_sentence
from psodbn_cli.evaluation.decision import chosen_threshold, decision_notes
from psodbn_cli.evaluation.plan import Plan
from psodbn_cli.evaluation.result import Result, mean_result
from psodbn_cli.evaluation.scorer import Scorer
from psodbn_cli.evaluation.splits import PreparedSplit
from psodbn_cli.evaluation.verdict import with_skill
from psodbn_cli.formatting import number
from psodbn_cli.methods.bands import fit_bands
from psodbn_cli.methods.base import Alternative, Context, Fitted, Row, Tables
from psodbn_cli.methods.calibration import calibrated
from psodbn_cli.methods.intervals import fit_intervals
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.table import Model
from psodbn_cli.store.formats import json_text

MOST_SPLITS, MOST_CELLS = 128, 10_000_000  # that the workers are given at a time


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All that a finished run has to show. The model and `documents` are the first split's."""

    result: Result
    model: Model
    predictions: pd.DataFrame
    tables: Tables
    documents: dict[str, Any]


@dataclass(frozen=True)
class Scope:
    """How far an evaluation goes, and what it takes over from earlier work."""

    finals: bool = True  # False: stop after the search
    rounds: Sequence[RunConfig] = ()  # the config of each final round, if the plan's is not all
    known_trials: Sequence[Row] = ()


class _Tables:
    """The tables to which every split contributes rows."""

    def __init__(self, on_change: Callable[[str, list[Row]], None] | None) -> None:
        self._rows: dict[str, dict[int, list[Row]]] = {}
        self._on_change = on_change

    def add(self, name: str, split: int, rows: list[Row]) -> None:
        self._rows.setdefault(name, {})[split] = rows

    def publish(self, name: str, split: int, rows: list[Row]) -> None:
        self.add(name, split, rows)
        if self._on_change:
            self._on_change(name, self._joined(name))

    def joined(self) -> Tables:
        return {name: self._joined(name) for name in self._rows}

    def _joined(self, name: str) -> list[Row]:
        return [row for _, rows in sorted(self._rows[name].items()) for row in rows]


def evaluate(
    plan: Plan,
    session: Session,
    scope: Scope = Scope(),
    on_table: Callable[[str, list[Row]], None] | None = None,
) -> Evaluation | None:
    """Fit and score every split. Return None if the scope ends before the final round.

    `on_table` is called with each table that the method publishes while it works.
    """
    tables, results, windows, scores = _Tables(on_table), [], [], []
    for scorer in _fit_splits(plan, session, scope, tables):
        place = scorer.split.data.number
        results.append(scorer.result())
        scores += scorer.score_rows()
        for name, rows in scorer.tables().items():
            tables.add(name, place, rows)
        if place == 0:
            fitted, documents = scorer.fitted, {**scorer.fitted.documents}
            model = _saved_model(scorer.split, fitted, min(session.workers, available_cores()))
            if fitted.seconds is not None:
                documents["timings"] = scorer.timings()
            bounds, coverage = scorer.coverage(model)
        if place < plan.config.split.windows:
            windows.append(scorer.predictions(bounds if place == 0 else {}))
    if not results:
        return None
    predictions, result = _join_windows(windows), mean_result(results, len(windows))
    details = _class_details(model.schema) | ({"intervals": coverage} if coverage else {})
    result = replace(
        result,
        details=result.details | details,
        notes=[
            *result.notes,
            *decision_notes(plan.config.dataset, model.schema),
            *([coverage_sentence(coverage, "test row")] if coverage else []),
            *_noise_floor_notes(result),
            *plan.method.summary(result.measures),
            *_privacy_notes(model),
        ],
        omissions=plan.omissions,
    )
    joined = plan.method.joined(tables.joined()) | {"repeats": scores}
    judged = with_skill(result.to_json(), predictions, plan.config.dataset.horizon)
    return Evaluation(
        Result.from_json(json.loads(json_text(judged))), model, predictions, joined, documents
    )


def _fit_splits(plan: Plan, session: Session, scope: Scope, tables: _Tables) -> Iterator[Scorer]:
    """Fit the method and then its baselines on a few splits at a time, and yield each in order."""
    config, method, start = plan.config, plan.method, 0
    most = int(np.clip(MOST_CELLS // plan.first.data.x.size, 1, MOST_SPLITS))
    while start < config.splits:
        numbers = range(
            start, min(start + method.splits_at_once(session.workers, most), config.splits)
        )
        splits, start = [*map(plan.split, numbers)], numbers.stop
        shared = {split.data.number: split.data for split in splits}
        context = Context(
            session,
            partial(session.progress.stage, splits=Splits(numbers.start, start, config.splits)),
            tables.publish,
            partial(expected_seconds, method.baselines, method.tunes_baselines),
            scope.rounds or [config],
            scope.finals,
            scope.known_trials,
        )
        if not (fits := session.run(method.fit([*shared.values()], context), shared)):
            continue
        inputs = [
            BaselineInputs(
                split,
                method.folds(split.data),
                fitted.baseline_options,
                fitted.in_sample and split.data.number < config.split.windows,
                session,
                method.tunes_baselines,
            )
            for split, fitted in zip(splits, fits, strict=True)
        ]
        context.stage("Baselines", len(splits))
        baselines = session.run(
            gather(fit_baselines(method.baselines, each) for each in inputs), shared
        )
        for each, fitted, outputs in zip(inputs, fits, baselines, strict=True):
            scored = _calibrated(plan, each.split, fitted)
            yield Scorer(config, *scored, outputs, each.in_sample, session.workers)


def _calibrated(plan: Plan, split: PreparedSplit, fitted: Fitted) -> tuple[PreparedSplit, Fitted]:
    """Return the split with its threshold, and the fit with its model calibrated."""
    member, out_of_fold = calibrated(split.data, Alternative(fitted.member, fitted.out_of_fold))
    threshold, config = plan.threshold, plan.config.dataset
    if plan.positive is not None and config.chooses_threshold:
        threshold = chosen_threshold(config, split.data, plan.positive, out_of_fold)
    fitted = replace(fitted, member=member, out_of_fold=out_of_fold)
    return split.with_threshold(plan.positive, threshold), fitted


def _saved_model(split: PreparedSplit, fitted: Fitted, threads: int) -> Model:
    """Return the split's model, with its alternatives and the intervals of each."""
    model, data = split.model(fitted.member, fitted.zone_classifier), split.data
    assert model.domain
    others = {name: calibrated(data, other) for name, other in fitted.alternatives.items()}
    out_of_fold = {MAIN: fitted.out_of_fold} | {name: o.out_of_fold for name, o in others.items()}
    fit = fit_bands if split.dataset.series else partial(fit_intervals, threads=threads)
    return replace(
        model,
        alternatives={name: other.member for name, other in others.items()},
        intervals=fit(data, out_of_fold, model.domain),
    )


def _class_details(schema: Schema) -> dict[str, Any]:
    if schema.positive is None:
        return {"classes": list(schema.classes)} if schema.classes else {}
    positive = schema.classes[schema.positive]
    return {"classes": list(schema.classes), "positive": positive, "threshold": schema.threshold}


def _join_windows(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return every test row as its own window predicted it, from their tables, latest first."""
    if len(tables) == 1:
        return tables[0]
    parts = [
        (table if window == 1 else table[table["split"] == "test"]).assign(window=window)
        for window, table in enumerate(reversed(tables), 1)
    ]
    return pd.concat(parts, ignore_index=True)


def _privacy_notes(model: Model) -> list[str]:
    names = [name for name in (MAIN, *model.alternatives) if model.named(name).holds_training_rows]
    if not names:
        return []
    if MAIN in names:
        advice = "To pass on none, copy only its subfolder nets, or export with --model nets."
        return [f"The saved model holds training rows. {advice}"]
    return [f"The saved model holds no training rows, but its alternative {listed(names)} does."]


def _noise_floor_notes(result: Result) -> list[str]:
    if not (floor := result.variants.get("noise_floor")):
        return []
    return [
        f"The mean error is {number(result.scores['mean_error'] / floor['mean_error'])} times the "
        "noise floor, the error of the posterior mean under the simulator's own law."
    ]
