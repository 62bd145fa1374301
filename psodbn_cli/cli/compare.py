"""`compare`: runs side by side, grouped by their settings."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.options import JsonOption
from psodbn_cli.cli.terminal import printable, show, show_table, tell
from psodbn_cli.errors import InputError

if TYPE_CHECKING:
    from psodbn_cli.report.comparison import RunComparison


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


_BY_SUFFIX = {
    ".csv": Format.CSV,
    ".json": Format.JSON,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".html": Format.HTML,
}


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, or folders of runs.")],
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: by the name after -o, or a table.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Where to write. Default: stdout."),
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Draw box plots and mean convergence, as PNG and PDF."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare settings over seeds: best, mean, SD and a Wilcoxon test.

    Runs that differ only by seed form a group. Groups are ranked by validation score.
    """
    from psodbn_cli.cli.outputs import is_stdout, output_file
    from psodbn_cli.report import comparison, standings
    from psodbn_cli.report.listing import runs_at
    from psodbn_cli.store.checksums import edits_explained
    from psodbn_cli.store.folder import require_free_folder

    form = Format.JSON if as_json else form
    if output and not is_stdout(output) and form in (None, Format.TABLE):
        if form or output.suffix.lower() not in _BY_SUFFIX:
            raise InputError(f"Give -o a name that ends in one of {', '.join(_BY_SUFFIX)}.")
        form = _BY_SUFFIX[output.suffix.lower()]
    if figures:
        require_free_folder(figures)
    listed = runs_at(runs)
    with edits_explained(run.path for run in listed if run.settings):
        found = comparison.compare(listed)
        notes = standings.notes(found)
        page = _draw(found, notes, figures) if figures or form == Format.HTML else b""
    if form in (None, Format.TABLE):
        for table in standings.tables(found):
            show_table(table.rows, table.headings, table.numeric, table.bold)
            show()
        for note in notes:
            show(note)
    else:
        with output_file(output, runs=[run.path for run in listed]) as file:
            file.write(
                page if form == Format.HTML else _text(found, notes, form, is_stdout(output))
            )
        if form == Format.CSV and notes:
            tell("\n".join(notes))
    if written := [str(path) for path in (output, figures) if not is_stdout(path)]:
        tell(f"Wrote {' and '.join(written)}")


def _text(found: RunComparison, notes: list[str], form: Format | None, piped: bool) -> bytes:
    import io

    from psodbn_cli.report import markup, standings
    from psodbn_cli.report.listing import flat_rows
    from psodbn_cli.store.formats import json_text, write_csv

    if form == Format.JSON:
        return json_text({"groups": standings.records(found), "notes": notes}).encode()
    if form == Format.CSV:
        write_csv(file := io.BytesIO(), [flat_rows(standings.records(found))], for_excel=not piped)
        return file.getvalue()
    write = markup.latex if form == Format.LATEX else markup.markdown
    return printable(write(list(standings.tables(found)), notes)).encode()


def _draw(found: RunComparison, notes: list[str], folder: Path | None) -> bytes:
    """Return the page, and write the figures into `folder` if there is one."""
    from psodbn_cli.report import page, standings
    from psodbn_cli.report.charts.groups import charts

    names = [standings.settings_text(group) for group in found.groups]
    names += [name for group in found.groups for name in group.record.targets]
    names += [text for group in found.groups for text in group.record.labels.given.values()]
    (drawn,), messages = page.FigureFiles(folder, ["pdf"]).draw([lambda: charts(found)], names)
    for message in messages:
        tell(message)
    return page.html(
        title="Comparison of runs",
        subtitle="Runs that differ only by seed form a group.",
        notes=notes,
        tables=standings.tables(found),
        sections={"Figures": drawn},
    )
