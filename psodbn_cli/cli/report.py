"""`report`: a run's page and figures, drawn again from its folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.options import DpiOption, FormatsOption, RunArgument
from psodbn_cli.cli.terminal import show, tell
from psodbn_cli.errors import InputError

if TYPE_CHECKING:
    from psodbn_cli.store.folder import RunFolder


def report(
    run: RunArgument,
    kinds: FormatsOption = None,
    dpi: DpiOption = 200,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write here, not into the run folder."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="labels.NAME=TEXT", help="Rename a column or a model. Repeatable."
        ),
    ] = None,
) -> None:
    """Draw a run's report.html and figures/, finished or not. RUN may be a study."""
    from psodbn_cli.report.record import Record
    from psodbn_cli.report.run import write_report
    from psodbn_cli.store.checksums import edits_explained
    from psodbn_cli.store.folder import FIGURES, REPORT, RunFolder, require_free_folder
    from psodbn_cli.store.study import STUDY

    place = out or run
    if out and out.resolve() != run.resolve():
        require_free_folder(out)
    if (folder := RunFolder(run)).has(STUDY):
        from psodbn_cli.report.study.record import Study
        from psodbn_cli.report.study.writing import write_study

        labels = _labels(folder, assignments or [], keep=not out)
        with edits_explained(path.parent for path in run.glob("runs/*/*/result.json")):
            messages = write_study(Study.read(run, labels), place, kinds=kinds or [], dpi=dpi)
    else:
        record = Record.read(run)
        record = replace(record, given_labels=_labels(record.home, assignments or [], keep=not out))
        with edits_explained([record.home.path]):
            messages = write_report(record, place, kinds or [], dpi)
    for message in messages:
        tell(message)
    show(f"Wrote {place / REPORT}" + (f" and {place / FIGURES}" * (place / FIGURES).exists()))


def _labels(folder: RunFolder, assignments: list[str], keep: bool) -> dict[str, str]:
    """Return the folder's labels as the assignments change them, and with `keep` store them."""
    from psodbn_cli.config.loading import parse_assignments
    from psodbn_cli.store.labels import checked_labels, read_labels, write_labels

    changes = parse_assignments(assignments)
    if changes.keys() - {"labels"}:
        raise InputError("Only labels can change in a report, as in --set labels.model=Ours.")
    given = changes.get("labels") or {}
    labels = checked_labels(
        read_labels(folder) | given if isinstance(given, dict) else given, "--set"
    )
    if changes and keep:
        write_labels(folder, labels)
    return labels
