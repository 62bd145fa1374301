"""`study`: alternatives over seeds, with the tables and figures of a paper."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.options import (
    ConfigArgument,
    Device,
    DeviceOption,
    JsonOption,
    NoReportOption,
    SchedulerOption,
    SetOption,
    WorkersOption,
)
from psodbn_cli.cli.terminal import show, show_json, show_table
from psodbn_cli.cli.train import launching
from psodbn_cli.errors import PsodbnError
from psodbn_cli.formatting import counted

if TYPE_CHECKING:
    from psodbn_cli.report.study.record import Study


def study(
    config: ConfigArgument,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar='"KEY=[A, B]"',
            help='Try each value, as in "pso.method=[pso, gwo]". Repeatable: all combinations.',
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each alternative.")] = 10,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Also take out each part of the method in turn.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="The study's folder; a study in it is continued. Default: runs/<config>-study.",
        ),
    ] = None,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    device: DeviceOption = Device.CPU,
    scheduler: SchedulerOption = None,
    no_report: NoReportOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compare optimisers or settings over seeds, with tables and figures for a paper.

    Alternatives share their splits, and work that they have in common is done once.
    """
    from psodbn_cli.config.loading import parse_assignments, read_settings
    from psodbn_cli.config.settings import override
    from psodbn_cli.runs.lifecycle import RUNS
    from psodbn_cli.runs.study.design import Design, parse_varied
    from psodbn_cli.runs.study.running import run_study

    settings = override(read_settings(config), parse_assignments(assignments or ()))
    design = Design(settings, str(config), parse_varied(vary or ()), seeds, ablation)
    with launching(workers, device, scheduler, no_finals=False, no_report=no_report) as launch:
        done = run_study(design, launch, out or RUNS / f"{config.stem}-study")
    _show_json(done) if as_json else _show(done)
    if done.missing:
        raise PsodbnError(f"{counted(len(done.missing), 'run')} failed, and the tables lack them.")


def _show_json(done: Study) -> None:
    from psodbn_cli.report.study import writing

    rows = writing.all_rows(done)
    tables = {"summary": rows["summary"], "tests": rows["tests"]}
    show_json({"study": done.folder.path} | tables | writing.sentences(done))


def _show(done: Study) -> None:
    from psodbn_cli.evaluation.metrics import headline
    from psodbn_cli.evaluation.scoreboard import model_scores
    from psodbn_cli.report import summary
    from psodbn_cli.report.study import tables
    from psodbn_cli.report.study.findings import findings, notes
    from psodbn_cli.store.folder import REPORT

    for ranking in done.rankings:
        table = tables.score_table(
            ranking, ranking.split, headline(model_scores(ranking.record.result), ranking.metric)
        )
        show(f"\n{summary.task(ranking.record)}\n")
        show_table(table.rows, table.headings, table.numeric)
        show("\n".join([table.caption, "", *findings(ranking)]))
    show("\n".join([*notes(done), "", f"Saved in {done.folder.path}"]))
    if done.folder.has(REPORT):
        show(f"Report: {done.folder.path / REPORT}")
