"""`optimise`: the inputs that best meet a goal, according to a fitted model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from psodbn_cli.analysis.designs import Designs, find_designs
from psodbn_cli.analysis.rows import Rows
from psodbn_cli.api.errors import argument_errors
from psodbn_cli.api.opened import OpenedModel
from psodbn_cli.config.goal import load_goal
from psodbn_cli.errors import InputError
from psodbn_cli.model.conformal import DEFAULT_LEVEL, checked_level
from psodbn_cli.model.domain import fit_domain
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.table import Model
from psodbn_cli.report.analysis import OutputFolder
from psodbn_cli.report.style import DPI

MOST_DESIGNS = 500
_UNSUITED = {
    "positions": "This one locates tags, whose signals nobody chooses.",
    "text": "This one reads free text, which cannot be searched.",
}


def optimise(
    model: Any,
    goal: str | os.PathLike[str] | Mapping[str, Any],
    *,
    data: Any = None,
    name: str = MAIN,
    designs: int | None = None,
    interval: float = DEFAULT_LEVEL,
    random_state: int = 0,
    sheet: str | None = None,
    out: str | os.PathLike[str] | None = None,
    formats: Sequence[str] = (),
    dpi: int = DPI,
    labels: Mapping[str, str] | None = None,
) -> Designs:
    """Search a model's inputs for the designs that best meet a goal, near the training data.

    Parameters
    ----------
    model : path, Model, fitted estimator or SearchResult
    goal : path or dict
        A YAML file, or a dict of the same keys, such as {"goal": {"Strength": "max"}}.
    data : path or table, optional
        The training rows. By default those of the run; without any, the model's summary of them.
    name : str
        Which of the run's models, as in `load_model`.
    designs : int, optional
        The most to return. By default 10, or 30 of a Pareto front.
    interval : float
        The level of each design's interval.
    random_state : int
        The seed of the swarms.
    sheet : str, optional
        The sheet of `data`, if that is a workbook.
    out : path, optional
        A folder for designs.csv and the figures; without one, nothing is written.
    formats, dpi, labels
        Of the figures: `pdf` or `svg` beside the PNGs, their resolution, and names for columns.
    """
    with argument_errors():
        if designs is not None and not 1 <= designs <= MOST_DESIGNS:
            raise InputError(f"The number of designs lies between 1 and {MOST_DESIGNS}.")
        config = load_goal(Path(goal).expanduser() if isinstance(goal, str | os.PathLike) else goal)
        opened, level = OpenedModel.of(model, name), checked_level(interval)
        folder = OutputFolder(out, formats, dpi, opened.files(data)) if out else None
        if opened.model.kind != Model.kind:
            cause = _UNSUITED.get(opened.model.kind, "This one forecasts a series from its past.")
            raise InputError(f"optimise needs a model of a table's rows. {cause}")
        training, notes = _training_rows(opened, data, sheet)
        domain = opened.model.domain
        if domain is None:  # format 1 stored none
            assert training
            domain = fit_domain(training.x, opened.model.schema)
        found = find_designs(opened.model, config, domain, training, level, designs, random_state)
        if folder:
            notes += folder.write_designs(found, opened.labels(labels))
        return replace(found, notes=(*found.notes, *notes))


def _training_rows(
    opened: OpenedModel, data: Any, sheet: str | None
) -> tuple[Rows | None, list[str]]:
    """Return the given rows or the run's. If there are none, return a note on that."""
    if data is not None:
        if not len(rows := opened.rows(data, sheet)):
            raise InputError("The training data has no rows.")
        return rows, []
    try:
        return opened.source()[1], []
    except InputError as gone:
        domain = opened.model.domain
        if not (domain and domain.clusters):
            raise InputError(f"{gone} Give the training rows, as --data.") from None
        return None, [
            f"{gone} So the search kept to the model's coarser summary of the data, and no "
            "nearest row is given. --data gives the training rows."
        ]
