"""`search`, `finals` and `resume`: the commands that train."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.check import plan_text
from psodbn_cli.cli.options import (
    ConfigArgument,
    Device,
    DeviceOption,
    JsonOption,
    NoFinalsOption,
    NoReportOption,
    RunArgument,
    SchedulerOption,
    SetOption,
    WorkersOption,
)
from psodbn_cli.cli.terminal import command, show, show_json

if TYPE_CHECKING:
    from psodbn_cli.evaluation.launch import Launch
    from psodbn_cli.runs.attempt import Outcome


def search(
    config: ConfigArgument,
    assignments: SetOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="The run folder; the same run in it is continued. Default: runs/<config>-<time>.",
        ),
    ] = None,
    workers: WorkersOption = None,
    device: DeviceOption = Device.CPU,
    scheduler: SchedulerOption = None,
    no_finals: NoFinalsOption = False,
    no_report: NoReportOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a config to the end: search, final round, scores and model."""
    from psodbn_cli.config.loading import load_config

    loaded = load_config(config, assignments or ())
    from psodbn_cli.runs import lifecycle  # only now, so that a bad config is refused sooner

    with launching(workers, device, scheduler, no_finals, no_report) as launch:
        outcome = lifecycle.search(loaded, launch, out, name=config.stem)
    _show(outcome, as_json)


def finals(
    run: RunArgument,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    device: DeviceOption = Device.CPU,
    scheduler: SchedulerOption = None,
    no_report: NoReportOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run the final round, or a new one with --set finals.KEY=VALUE.

    A new round trains only what is missing and becomes the run's result and model. Earlier rounds
    are kept in RUN/rounds/.
    """
    from psodbn_cli.runs import lifecycle

    with launching(workers, device, scheduler, no_finals=False, no_report=no_report) as launch:
        outcome = lifecycle.finals(run, launch, assignments or ())
    _show(outcome, as_json)


def resume(
    run: RunArgument,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    device: DeviceOption = Device.CPU,
    scheduler: SchedulerOption = None,
    no_finals: NoFinalsOption = False,
    no_report: NoReportOption = False,
    as_json: JsonOption = False,
) -> None:
    """Continue an interrupted run.

    If its data has moved, add --set dataset.path=FILE.
    """
    from psodbn_cli.runs import lifecycle

    with launching(workers, device, scheduler, no_finals, no_report) as launch:
        outcome = lifecycle.resume(run, launch, assignments or ())
    _show(outcome, as_json)


@contextmanager
def launching(
    workers: int | None, device: Device, scheduler: str | None, no_finals: bool, no_report: bool
) -> Iterator[Launch]:
    from psodbn_cli.cli.progress import showing_progress
    from psodbn_cli.evaluation.launch import Launch

    with showing_progress() as progress:
        yield Launch(
            progress,
            workers,
            device.value,
            scheduler,
            not no_finals,
            not no_report,
            lambda plan: progress.say(plan_text(plan, stderr=True)),
            fork=True,  # the only other threads are the display's and the clock's
        )


def _show(outcome: Outcome, as_json: bool) -> None:
    from psodbn_cli.cli.results import show_result

    run, result = outcome.folder.path, outcome.result
    if as_json:
        state = "searched" if result is None else "finished"
        show_json({"run": run, "state": state} | (result or {}))
    elif result is None:
        show(f"The search is done. Next: {command('finals', run)}")
    else:
        show_result(run, result)
