"""The config that `init` writes for a data file: what it decides from the table, and its text."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from psodbn_cli.cli.terminal import command, printable, tell
from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.config.loading import build_config
from psodbn_cli.config.yaml_text import dump_yaml
from psodbn_cli.data.forecast_suggestion import suggested_forecast
from psodbn_cli.data.names import listed, select
from psodbn_cli.data.rfid.roles import looks_like_a_survey
from psodbn_cli.data.table import Table
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.plan import Plan, make_plan, may_be_classes
from psodbn_cli.io.layout import ReadOptions
from psodbn_cli.io.reading import read_table

_COLUMNS_LISTED = 12
# Advice that can be followed only in a config. A sheet has an option of its own.
_SETTING = re.compile(r" dataset\.(?!sheet|test_sheet)")

_TEMPLATE = """\
# Run with: {search}
# `psodbn check` shows each column's role, the split and the work, and trains nothing.

{mode}dataset:
{dataset}
  # ignore: [id, "note_*"]  # columns that are not inputs
{dataset_hints}
  # test_path: test.csv     # a separate test set, instead of a share of the rows
# Columns: {columns}

seed: 0  # every random draw follows from it

# The defaults scale with the table. To change the effort:
{effort_hints}
"""

# By mode: further keys of `dataset`, and the keys that set the effort.
_HINTS = {
    "structure": (
        "  # task: classification    # if the target's numbers stand for classes\n"
        "  # horizon: 1              # for a time series: forecast up to this many steps ahead",
        "# pso: {particles: 20, iterations: 15}\n# finals: {top_k: 3, seeds: 3}",
    ),
    "rfid": (
        "  # features: [A1, A2]      # the readers; by default, the columns that hold dBm values\n"
        "  # no_signal: -110         # the code for 'not heard', if it is not 100, 0 or a blank\n"
        "  # positions_path: xy.csv  # tag, x, y (and z), if the reads come without positions\n"
        "  # window: 5s              # for a read log: a fingerprint per tag and time window",
        "# pso: {particles: 6, gradient_steps: 200}\n# dbn: {layers: [256, 128, 128]}",
    ),
    "ecbo": (
        "  # text: title             # short free text; longer text is found by itself",
        "# repeats: 100\n# ecbo: {iterations: 400, polish: 200}",
    ),
    "coevolution": (
        "  # horizon: 1              # for a time series: forecast up to this many steps ahead",
        "# network: {hidden: [12, 8]}\n# backprop: {iterations: 1000}\n# compare: [ga_bp, fobs]",
    ),
}


def draft_config(
    data: Path, output: Path, targets: list[str], sheet: str | None, mode: str | None
) -> tuple[str, InputError | None]:
    """Return a config for a data file, and what keeps it from running, if anything."""
    settings: dict[str, Any] = {"path": _path_from(output.parent, data)}
    settings |= ({"sheet": sheet} if sheet else {}) | {"target": targets}
    try:
        table = read_table(data, ReadOptions(sheet=sheet, expected=targets))
    except InputError as error:
        if not _SETTING.search(str(error)):
            raise
        return _text(output, mode or "structure", settings, []), error
    columns = list(table.frame.columns)
    settings["target"] = select(targets, columns, "--target")
    if mode is None and looks_like_a_survey(table.frame, settings["target"]):
        tell("The file holds tags' signal strengths, so the mode is rfid. --mode changes that.")
        mode = "rfid"
    mode = mode or "structure"
    if mode in ("structure", "coevolution"):
        settings |= _forecast_settings(table, settings)
    try:
        settings = _planned_settings(table, mode, settings)
    except InputError as error:  # a guessed target stays unwritten, or it would pass for the user's
        return _text(output, mode, settings, columns), error
    return _text(output, mode, settings, columns), None


def _forecast_settings(table: Table, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of a forecast for a bare series. Other regular rows get a hint."""
    if not (found := suggested_forecast(table, DatasetConfig(**settings))):
        return {}
    keys, series = found
    words = " and ".join(f"dataset.{key}: {value}" for key, value in keys.items())
    if len(series.schema.inputs) == len(series.schema.targets):
        tell(f"The file holds nothing but series, so the config is for a forecast, with {words}.")
        return keys
    if series.clock.regular or series.clock.open_steps:
        tell(f"The rows are {series.clock} apart. For a forecast, set {words}.")
    return {}


def _planned_settings(table: Table, mode: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Plan a run, say what was decided, and return the settings with the target and the task."""
    plan, notes = _plan(table, mode, settings), []
    if _looks_like_classes(plan):
        with suppress(InputError):  # such as a mode that does not classify
            plan = _plan(table, mode, labelled := settings | {"task": "classification"})
            settings = labelled
            notes.append(
                "The target takes a few whole values, which are read as classes. "
                "To predict it as a number, set dataset.task: regression."
            )
    for note in (*plan.notes, *notes):
        tell(note)
    return settings | {"target": list(plan.dataset.schema.targets)}


def _plan(table: Table, mode: str, settings: dict[str, Any]) -> Plan:
    return make_plan(build_config({"mode": mode, "dataset": settings}, "The config"), table)


def _looks_like_classes(plan: Plan) -> bool:
    """Return whether the target looks like class numbers: two values, or a few from 0 or 1 on.

    Grades from 3 to 8 do not.
    """
    if plan.survey or not may_be_classes(plan.first):
        return False
    values = np.unique(plan.first.data.y)
    return len(values) == 2 or values[0] in (0, 1)


def _path_from(folder: Path, data: Path) -> str:
    """Return the data's path for a config in this folder, in a form that every system reads."""
    location = data.parent.resolve() / data.name
    try:
        path = data if data.is_absolute() else Path(os.path.relpath(location, folder.resolve()))
    except ValueError:  # Windows has no relative path to another drive
        path = location
    return path.as_posix()


def _text(output: Path, mode: str, settings: dict[str, Any], columns: list[str]) -> str:
    if len(settings["target"]) == 1:
        settings = settings | {"target": settings["target"][0]}
    dataset_hints, effort_hints = _HINTS[mode]
    # Uncommenting a key that is already set would give it twice.
    if "horizon" in settings:
        dataset_hints = "  # known: [holiday]        # columns whose future values are known"
    unset = [h for h in dataset_hints.split("\n") if h.strip("# ").split(":")[0] not in settings]
    return _TEMPLATE.format(
        search=printable(command("search", output.name if output.name != "-" else "CONFIG")),
        dataset="\n".join(f"  {line}" for line in dump_yaml(settings).splitlines()),
        mode="" if mode == "structure" else f"mode: {mode}\n",
        dataset_hints="\n".join(unset),
        effort_hints=effort_hints,
        columns=listed(columns, _COLUMNS_LISTED) or "not read",
    )
