"""`status`: a row per run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psodbn_cli.cli.options import JsonOption
from psodbn_cli.cli.terminal import command, show_json, show_table, tell
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import aligned, assignment, duration, first_few

if TYPE_CHECKING:
    from psodbn_cli.report.listing import ListedRun

_SETTINGS_SHOWN = 4


def status(
    directory: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A run, or a folder of runs. Default: runs."),
    ] = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
) -> None:
    """List runs with their state, scores and the settings that differ."""
    from psodbn_cli.report.listing import differing_keys, list_runs

    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    if directory is not None and not directory.is_dir():
        raise InputError(f"There is no folder {directory}.")
    directory = directory or Path("runs")
    runs = list_runs(directory)
    keys = differing_keys([run.settings for run in runs])
    if as_json:
        show_json([_record(run, keys) for run in runs])
    elif not runs:
        tell(f"There are no runs in {directory}. `psodbn search CONFIG` starts one.")
    elif as_csv:
        _write_csv([_record(run, keys) for run in runs])
    else:
        _show_runs(runs, keys)


def _record(run: ListedRun, keys: list[str]) -> dict[str, Any]:
    record = {
        "run": str(run.path),
        "state": run.state,
        "mode": run.settings.get("mode"),
        "seconds": run.seconds,
        "problem": run.problem,
        "settings": {key: run.settings[key] for key in keys if key in run.settings},
    }
    parts = ("metric", "winner", "validation", "test", "baselines")
    return record | {part: run.result[part] for part in parts if part in run.result}


def _write_csv(records: list[dict[str, Any]]) -> None:
    from psodbn_cli.cli.outputs import output_file
    from psodbn_cli.report.listing import flat_rows
    from psodbn_cli.store.formats import write_csv

    with output_file(None) as file:
        write_csv(file, [flat_rows(records)], for_excel=False)


def _show_runs(runs: list[ListedRun], keys: list[str]) -> None:
    headings = ["Run", "State", "Time", "Score", "Validation", "Test"]
    rows = [
        [str(run.path), run.state, duration(run.seconds) if run.seconds else "", *_scores(run)]
        for run in runs
    ]
    if keys:
        headings.append("Settings that differ")
        for row, run in zip(rows, runs, strict=True):
            row.append(_settings(run, keys))
    show_table(rows, headings, numeric=(2, 4, 5))
    if any(run.result and not run.result["test"] for run in runs):
        tell("Validation scores are somewhat optimistic, as each model was chosen on them.")
    for run in runs:
        if run.problem:
            tell(f"{run.path}: {run.problem}")
    if stopped := [run for run in runs if run.state in ("interrupted", "searched")]:
        tell(f"Continue a run with: {command('resume', stopped[-1].path)}")


def _scores(run: ListedRun) -> list[str]:
    from psodbn_cli.evaluation.scoreboard import label

    if not run.result:
        return ["", "", ""]
    metric = run.result["metric"]
    values = [(run.result.get(part) or {}).get(metric) for part in ("validation", "test")]
    return [label(metric), *(aligned(value, like=values[-1]) for value in values)]


def _settings(run: ListedRun, keys: list[str]) -> str:
    """Return the settings that differ. Defaults are left out, or they would hide the rest."""
    texts = []
    for key in keys:
        if (value := run.settings.get(key)) is None or key in run.defaulted:
            continue
        if key.endswith("path"):
            value = Path(value).name
        texts.append(assignment(key, value))
    return first_few(texts, _SETTINGS_SHOWN, " ")
