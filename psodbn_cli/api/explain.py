"""`explain`: Shapley values and partial dependence of a fitted model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from psodbn_cli.analysis.explanation import TOP_INPUTS, Explanation, explain_rows
from psodbn_cli.api.errors import argument_errors
from psodbn_cli.api.opened import OpenedModel
from psodbn_cli.errors import InputError
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.report.analysis import OutputFolder
from psodbn_cli.report.style import DPI

FEWEST_SAMPLES = 1000


def explain(
    model: Any,
    data: Any = None,
    *,
    background: Any = None,
    target: object = None,
    name: str = MAIN,
    rows: int | None = None,
    top: int = TOP_INPUTS,
    samples: int | None = None,
    sheet: str | None = None,
    out: str | os.PathLike[str] | None = None,
    formats: Sequence[str] = (),
    dpi: int = DPI,
    labels: Mapping[str, str] | None = None,
) -> Explanation:
    """Share each prediction's distance from the mean prediction among the inputs.

    Parameters
    ----------
    model : path, Model, fitted estimator or SearchResult
    data : path or table, optional
        The rows to explain. By default those of the run's data file.
    background : path or table, optional
        The rows to compare with. By default the run's training rows, or else `data`.
    target : str, optional
        The one target or class to explain. By default all; of two classes, the one of interest.
    name : str
        Which of the run's models, as in `load_model`.
    rows : int, optional
        The most rows to explain, drawn at random. By default 2,000.
    top : int
        How many inputs the figures and the partial dependence cover.
    samples : int, optional
        How many mixed rows the model is called on. More give a smaller error.
    sheet : str, optional
        The sheet of `data`, if that is a workbook.
    out : path, optional
        A folder for the tables and figures; without one, nothing is written.
    formats, dpi, labels
        Of the figures: `pdf` or `svg` beside the PNGs, their resolution, and names for columns.
    """
    with argument_errors():
        if (
            min(top, 1 if rows is None else rows) < 1
            or (samples or FEWEST_SAMPLES) < FEWEST_SAMPLES
        ):
            raise InputError(f"rows and top must be 1 or more, and samples {FEWEST_SAMPLES:,}.")
        opened, notes = OpenedModel.of(model, name), []
        files = opened.files(data, background)
        folder = OutputFolder(out, formats, dpi, files) if out else None
        explained = None if data is None else opened.rows(data, sheet)
        compared = None if background is None else opened.rows(background)
        if explained is None or compared is None:
            try:
                whole, training = opened.source()
            except InputError as gone:
                if explained is None:
                    raise InputError(f"{gone} Give the rows to explain, as DATA.") from None
                if len(explained) == 1:
                    raise InputError(
                        f"{gone} Give rows to compare with, as --background."
                    ) from None
                whole = training = explained
                notes.append(
                    f"{gone} So the rows are compared with each other; --background gives others."
                )
            explained = whole if explained is None else explained
            compared = training if compared is None else compared
        chosen = None if target is None else str(target)
        explanation = explain_rows(opened.model, explained, compared, chosen, rows, top, samples)
        if folder:
            notes += folder.write_explanation(explanation, opened.labels(labels), top)
        return replace(explanation, notes=(*explanation.notes, *notes))
