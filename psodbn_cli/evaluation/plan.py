"""The plan of a run: everything that is decided or refused before training. It needs no torch."""

from __future__ import annotations

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from psodbn_cli.config.modes import MODES
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.config.run import RunConfig
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.leaks import leak_notes
from psodbn_cli.data.names import listed
from psodbn_cli.data.rfid.survey import Survey, count_points
from psodbn_cli.data.splits import has_fixed_test
from psodbn_cli.data.targets import FLOORED
from psodbn_cli.evaluation.decision import initial_decision
from psodbn_cli.evaluation.splits import PreparedSplit, prepare_split
from psodbn_cli.io.loading import Loaded, load_dataset, load_survey
from psodbn_cli.methods.base import Method
from psodbn_cli.threads import one_thread

FEW_CODES = 10  # whole values of a target that may stand for classes

Source = Loaded | Dataset | Survey  # what may stand in for a config's data file


@dataclass(frozen=True, eq=False)
class Plan:
    config: RunConfig  # every setting resolved; planning it again changes nothing
    dataset: Dataset
    survey: Survey | None
    method: Method
    first: PreparedSplit  # the split whose model is saved
    notes: list[str]  # what the user should know of the data and of the plan
    work: list[tuple[str, str]]  # a label and a line for the split and each part of the work
    positive: int | None = None  # these two as in a Schema
    threshold: float | None = None  # unless validation rows choose another

    @property
    def omissions(self) -> list[str]:
        """The notes on data that is left out."""
        return [*self.first.dataset.omissions, *self.method.omissions]

    def split(self, number: int) -> PreparedSplit:
        if number == 0:
            return self.first
        return prepare_split(self.config, self.dataset, self.survey, number)


def read_data(config: RunConfig, frame: Source | None = None) -> Dataset | Survey:
    """Return the config's data, or `frame` in its place. What this returns can be given again."""
    if isinstance(frame, Dataset | Survey):
        return frame
    if isinstance(config, RfidConfig):
        return load_survey(config, frame=frame)
    kind: type[Method] = resolve_name(MODES[config.mode].method)
    return load_dataset(config.dataset, kind.reads_text, frame=frame)


@one_thread()
def make_plan(config: RunConfig, frame: Source | None = None) -> Plan:
    """Read the config's data, or take `frame` for it, split it and resolve every default."""
    kind: type[Method] = resolve_name(MODES[config.mode].method)
    given, read = config.dataset, read_data(config, frame)
    dataset, survey = (read.dataset, read) if isinstance(read, Survey) else (read, None)
    config = config.model_copy(update={"dataset": dataset.config})
    first = prepare_split(config, dataset, survey, 0)
    table = first.dataset if dataset.series else dataset
    assumed_target = not (given.target or given.builtin or survey)
    notes = [*table.notes, *leak_notes(table, first.rows.train, assumed_target)]
    # Sized on the earliest walk-forward window, as its training rows hold no window's test rows.
    earliest = config.split.windows - 1
    method = kind(
        config, (prepare_split(config, dataset, survey, earliest) if earliest else first).data
    )
    config = method.config
    decision = initial_decision(given, first.data, method.folds(first.data))
    if given.task is None and not survey and may_be_classes(first):
        notes.append(
            "The target takes a few whole values and is predicted as a number. "
            "If they stand for classes, set dataset.task: classification."
        )
    if config.repeats != 1 and first.data.tested and has_fixed_test(dataset, config.split):
        notes.append("The test rows are fixed, so the repeats differ only in folds and seeds.")
    notes += [*_scale_notes(first), *method.notes, *method.omissions]
    work = [*_forecast_work(first.dataset), ("Split", _split_text(first, method)), *method.work]
    work.append(("Baselines", ", ".join(method.baselines) or "none"))
    if config.splits > 1:
        work.append(("Repeats", f"all of this {config.splits:,} times"))
    return Plan(config, dataset, survey, method, first, list(dict.fromkeys(notes)), work, *decision)


def may_be_classes(split: PreparedSplit) -> bool:
    """Return whether the one target takes a few whole values, and is read as a number."""
    data = split.data
    if data.classes or data.outputs > 1 or split.dataset.series:
        return False
    values = np.unique(data.y)
    return len(values) <= FEW_CODES and not (values % 1).any()


def _scale_notes(split: PreparedSplit) -> list[str]:
    scales = dict(zip(split.data.schema.targets, split.data.transforms, strict=False))
    if split.dataset.config.target_scale != "auto":
        return []
    return [
        f"{listed(name for name in scales if scales[name] == scale)} "
        + (
            "is never negative, so its predictions stop at 0. To let them go below, set "
            "dataset.target_scale: plain."
            if scale == FLOORED
            else f"is learnt on a {scale} scale, which did better on validation rows; scores are "
            "in its own units. dataset.target_scale changes that."
        )
        for scale in dict.fromkeys(scales.values())
        if scale != "plain"
    ]


def _forecast_work(dataset: Dataset) -> list[tuple[str, str]]:
    if dataset.series is None:
        return []
    design, clock = dataset.series.design, dataset.series.clock
    steps = (
        f"steps 1 to {design.steps[-1]:,}" if design.steps[1:].size else f"step {design.steps[0]:,}"
    )
    inputs = f"{len(dataset.schema.inputs):,} inputs"
    lines = {
        "Forecast": f"{steps} of {clock if clock.regular else 'one row'}, from {inputs}",
        "Seasons": ", ".join(f"{season:,} steps" for season in design.seasons),
        "Known ahead": ", ".join([*design.known, *design.calendar]),
    }
    return [(label, line) for label, line in lines.items() if line]


def _split_text(split: PreparedSplit, method: Method) -> str:
    rows, folds = split.rows, method.folds(split.data)
    unit = "forecasts" if split.dataset.series else "rows"
    text = f"{len(rows.train):,} training {unit}"
    if len(folds) == 1:
        text = (
            f"{len(folds[0].train):,} training and {len(folds[0].validation):,} validation {unit}"
        )
    if split.survey:
        text += f" at {count_points(split.data.y):,} reference points"
    if len(folds) > 1:
        text += f" in {len(folds)} folds"
    text += f"; {len(rows.test):,}" if len(rows.test) else "; no"
    text += f" test {unit} ({rows.description})"
    if split.survey:
        text += f"; no {split.dataset.config.group or 'reference point'} is divided"
    return text
