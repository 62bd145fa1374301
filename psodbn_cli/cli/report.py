"""`report`: a run's page and figures, drawn again from its folder."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import RunArgument
from psodbn_cli.cli.terminal import show, tell


class FigureFormat(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


def report(
    run: RunArgument,
    kinds: Annotated[
        list[FigureFormat] | None,
        typer.Option("--format", help="Also write the figures like this. Repeatable."),
    ] = None,
    dpi: Annotated[int, typer.Option(metavar="N", min=50, max=1200, help="Of the PNGs.")] = 200,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write here, not into the run folder."),
    ] = None,
) -> None:
    """Draw a run's report.html and figures/, finished or not."""
    from psodbn_cli.cli.outputs import require_free_folder
    from psodbn_cli.report.record import Record, edits_explained
    from psodbn_cli.report.run import write_report
    from psodbn_cli.store.folder import FIGURES, REPORT

    record, place = Record.read(run), out or run
    if out and out.resolve() != run.resolve():
        require_free_folder(out, "--out")
    with edits_explained([record.home.path]):
        messages = write_report(record, place, kinds or [], dpi)
    for message in messages:
        tell(message)
    show(f"Wrote {place / REPORT}" + (f" and {place / FIGURES}" * (place / FIGURES).exists()))
