"""A study's files: its summary, its tables in each format, its figures and its page."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from psodbn_cli.report import markup, summary
from psodbn_cli.report.study import prose, tables
from psodbn_cli.report.study.contest import Study
from psodbn_cli.report.wording import TextTable
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import FIGURES, REPORT, RunFolder
from psodbn_cli.store.formats import utf8, write_csv
from psodbn_cli.store.study import SUMMARY

TABLES = "tables"


def all_rows(study: Study) -> dict[str, list[tables.Row]]:
    """Return the tables that have every digit, by the name of their files."""
    kinds = {"summary": tables.summary_rows, "scores": tables.score_rows, "tests": tables.duel_rows}
    return {name: [row for c in study.contests for row in of(c)] for name, of in kinds.items()}


def methods_text(study: Study) -> str:
    return "\n\n".join(map(prose.methods, study.contests))


def write_study(
    study: Study,
    place: Path,
    figures: bool = True,
    kinds: Sequence[str] = (),
    dpi: int | None = None,
) -> list[str]:
    """Write the tables and, with `figures`, the report. Return what the user should be told."""
    folder, rows = RunFolder(place), all_rows(study)
    printed = {
        name + _suffix(study, number): table
        for number, contest in enumerate(study.contests, 1)
        for name, table in tables.tables(contest).items()
    }
    atomic.make_folder(place / TABLES)
    for name, table in printed.items():
        write_csv(file := io.BytesIO(), [_records(table)])
        folder.write_bytes(f"{TABLES}/{name}.csv", file.getvalue())
        folder.write_bytes(f"{TABLES}/{name}.md", utf8(markup.markdown([table], [table.caption])))
        folder.write_bytes(f"{TABLES}/{name}.tex", utf8(markup.latex([table], [table.caption])))
    sheets = {name: _records(table) for name, table in printed.items()}
    folder.write_bytes("tables.xlsx", markup.workbook(sheets | rows))
    folder.write_bytes("methods.txt", utf8(methods_text(study) + "\n"))
    for name in ("scores", "tests"):
        folder.write_csv(f"{name}.csv", rows[name])
    folder.write_csv(SUMMARY, rows["summary"])
    if not figures:
        atomic.delete_file(place / REPORT)  # it may be of fewer runs
        return []
    return _write_page(study, place, printed, kinds, dpi)


def _suffix(study: Study, number: int) -> str:
    return f"-{number}" if len(study.contests) > 1 else ""


def _records(table: TextTable) -> list[dict[str, str]]:
    return [dict(zip(table.headings, row, strict=True)) for row in table.rows]


def _write_page(
    study: Study,
    place: Path,
    printed: Mapping[str, TextTable],
    kinds: Sequence[str],
    dpi: int | None,
) -> list[str]:
    from psodbn_cli.report import page  # these import Matplotlib
    from psodbn_cli.report.drawing import DPI, styled
    from psodbn_cli.report.study.charts import charts

    names = [*study.labels.values()]
    for contest in study.contests:
        record = contest.record
        names += [*record.classes, *(column["name"] for column in record.manifest.data.columns)]
        names += [entry.label for entry in contest.shown]
    sections: dict[str, Any] = {}
    with styled(names) as messages:
        for number, contest in enumerate(study.contests, 1):
            suffix = _suffix(study, number)
            sections["Figures" + suffix.replace("-", ", part ")] = [
                page.draw(chart, dpi or DPI, place / FIGURES, ["pdf", *kinds], suffix)
                for chart in charts(contest, study)
            ]
    parts = [prose.findings(contest) for contest in study.contests]
    tasks = [summary.task(contest.record) for contest in study.contests]
    if len(parts) > 1:
        parts = [[f"Part {n}. {tasks[n - 1]}.", *lines] for n, lines in enumerate(parts, 1)]
    leading = [c.split + _suffix(study, n) for n, c in enumerate(study.contests, 1)]
    content = page.html(
        title=study.folder.path.resolve().name,
        subtitle=tasks[0] if len(tasks) == 1 else f"A study in {len(tasks)} parts",
        notes=[line for lines in (*parts, prose.notes(study)) for line in lines],
        leading_tables=[(_title(name), printed[name]) for name in leading],
        further_tables=[(_title(name), printed[name]) for name in printed if name not in leading],
        sections=sections,
        methods=methods_text(study).split("\n\n"),
    )
    atomic.write_file(place / REPORT, content)
    return messages


def _title(name: str) -> str:
    """Return the heading for a table's file name, such as `Test rows, part 2` for `test-2`."""
    stem = name.rstrip("-0123456789")
    title = f"{tables.SPLITS[stem]} rows" if stem in tables.SPLITS else stem.replace("-", " ")
    return title.capitalize() + name[len(stem) :].replace("-", ", part ")
