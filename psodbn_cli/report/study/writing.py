"""A study's files: its summary, its tables in each format, its figures and its page."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from psodbn_cli.report import markup, summary
from psodbn_cli.report.study import methods, tables
from psodbn_cli.report.study.findings import findings, notes
from psodbn_cli.report.study.record import Study
from psodbn_cli.report.wording import TextTable
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import FIGURES, REPORT, RunFolder
from psodbn_cli.store.formats import utf8, write_csv
from psodbn_cli.store.study import SUMMARY

TABLES, SCORES, WRITTEN = "tables", "scores.csv", "written.json"
_SUFFIXES = (".csv", ".md", ".tex", ".png", ".pdf", ".svg")


def all_rows(study: Study) -> dict[str, list[tables.Row]]:
    """Return the tables that have every digit, by the name of their files."""
    kinds = {
        "summary": tables.summary_rows,
        "scores": tables.score_rows,
        "tests": tables.contrast_rows,
    }
    return {name: [row for r in study.rankings for row in of(r)] for name, of in kinds.items()}


def sentences(study: Study) -> dict[str, Any]:
    """Return the `findings` and the `notes` as lists, and the `methods` as one text."""
    lines = []
    for number, ranking in enumerate(study.rankings, 1):
        lines += [f"Part {number}. {summary.task(ranking.record)}."] * (len(study.rankings) > 1)
        lines += findings(ranking)
    paragraphs = "\n\n".join(map(methods.paragraph, study.rankings))
    return {"findings": lines, "notes": notes(study), "methods": paragraphs}


def write_study(
    study: Study,
    place: Path,
    figures: bool = True,
    kinds: Sequence[str] = (),
    dpi: int | None = None,
) -> list[str]:
    """Write the tables and, with `figures`, the report. Return what the user should be told.

    Without `figures`, an earlier report stays if it is of the same runs.
    """
    folder, rows, scores = RunFolder(place), all_rows(study), io.BytesIO()
    write_csv(scores, [rows["scores"]])
    if not folder.has(SCORES) or (place / SCORES).read_bytes() != scores.getvalue():
        atomic.delete_file(place / REPORT)
    printed = {
        name + _suffix(study, number): table
        for number, ranking in enumerate(study.rankings, 1)
        for name, table in tables.tables(ranking).items()
    }
    atomic.make_folder(place / TABLES)
    for name, table in printed.items():
        folder.write_csv(f"{TABLES}/{name}.csv", _records(table))
        folder.write_bytes(f"{TABLES}/{name}.md", utf8(markup.markdown([table], [table.caption])))
        folder.write_bytes(f"{TABLES}/{name}.tex", utf8(markup.latex([table], [table.caption])))
    sheets = {name: _records(table) for name, table in printed.items()}
    folder.write_bytes("tables.xlsx", markup.workbook(sheets | rows))
    folder.write_bytes("methods.txt", utf8(sentences(study)["methods"] + "\n"))
    folder.write_bytes(SCORES, scores.getvalue())
    folder.write_csv("tests.csv", rows["tests"])
    folder.write_csv(SUMMARY, rows["summary"])
    written, messages = [f"{TABLES}/{name}" for name in printed], list[str]()
    if figures:
        drawn, messages = _write_page(study, place, printed, kinds, dpi)
        written += [f"{FIGURES}/{name}" for name in drawn]
    if figures or not folder.has(REPORT):
        _delete_stale(folder, written)
    return messages


def _delete_stale(folder: RunFolder, written: list[str]) -> None:
    """Delete the tables and figures of an earlier report that this one has not replaced."""
    stale = set(folder.read_json(WRITTEN) if folder.has(WRITTEN) else ()) - set(written)
    for path in [*folder.path.glob(f"{TABLES}/*"), *folder.path.glob(f"{FIGURES}/*")]:
        if f"{path.parent.name}/{path.stem}" in stale and path.suffix in _SUFFIXES:
            atomic.delete_file(path)
    folder.write_json(WRITTEN, written)


def _suffix(study: Study, number: int) -> str:
    return f"-{number}" if len(study.rankings) > 1 else ""


def _records(table: TextTable) -> list[dict[str, str]]:
    return [dict(zip(table.headings, row, strict=True)) for row in table.rows]


def _write_page(
    study: Study,
    place: Path,
    printed: Mapping[str, TextTable],
    kinds: Sequence[str],
    dpi: int | None,
) -> tuple[list[str], list[str]]:
    """Write the figures and the page. Return the figures' names, and messages for the user."""
    from psodbn_cli.report import page  # these import Matplotlib
    from psodbn_cli.report.study.charts import charts
    from psodbn_cli.report.style import DPI

    names = [*study.labels.values()]
    for ranking in study.rankings:
        record = ranking.record
        names += [*record.classes, *(column["name"] for column in record.manifest.data.columns)]
        names += [entry.label for entry in ranking.shown]
    suffixes = [_suffix(study, number) for number, _ in enumerate(study.rankings, 1)]
    drawers = [partial(charts, study, *part) for part in zip(study.rankings, suffixes, strict=True)]
    files = page.FigureFiles(place / FIGURES, ["pdf", *kinds], dpi or DPI)
    pictures, messages = files.draw(drawers, names, workers=1)
    sections = {_title(f"figures{s}"): some for s, some in zip(suffixes, pictures, strict=True)}
    words, parts = sentences(study), len(study.rankings)
    leading = [r.split + suffix for r, suffix in zip(study.rankings, suffixes, strict=True)]
    content = page.html(
        title=study.folder.path.resolve().name,
        subtitle=f"A study in {parts} parts"
        if parts > 1
        else summary.task(study.rankings[0].record),
        notes=words["findings"] + words["notes"],
        leading_tables=[(_title(name), printed[name]) for name in leading],
        further_tables=[(_title(name), printed[name]) for name in printed if name not in leading],
        sections=sections,
        methods=words["methods"].split("\n\n"),
    )
    atomic.write_file(place / REPORT, content)
    return [picture.name for some in pictures for picture in some], messages


def _title(name: str) -> str:
    """Return the heading for a table's file name, such as `Test rows, part 2` for `test-2`."""
    stem = name.rstrip("-0123456789")
    title = f"{tables.SPLITS[stem]} rows" if stem in tables.SPLITS else stem.replace("-", " ")
    return title.capitalize() + name[len(stem) :].replace("-", ", part ")
