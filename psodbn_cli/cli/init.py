"""`init`: a first config, for a data file or from a shipped example."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from psodbn_cli.cli.options import SheetOption
from psodbn_cli.cli.terminal import command, printable, show, tell
from psodbn_cli.errors import InputError

_COLUMNS_LISTED = 12

_TEMPLATE = """\
# Run with: {search}
# `psodbn check` shows each column's role, the split and the work, and trains nothing.

dataset:
{dataset}
  # ignore: [id, "note_*"]  # columns that are not inputs
  # task: classification    # if the target's numbers stand for classes
  # horizon: 1              # for a time series: forecast the target this many rows ahead
  # test_path: test.csv     # a separate test set, instead of a share of the rows
# Columns: {columns}

seed: 0  # every random draw follows from it

# The defaults scale with the table. To change the effort:
# pso: {{particles: 20, iterations: 15}}
# finals: {{top_k: 3, seeds: 3}}
"""


def init(
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="The table to learn from.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="CONFIG",
            help="Where to write; - is stdout. Default: <name of the data or example>.yaml.",
        ),
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a shipped config, such as quickstart.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="What to predict. Repeatable. Default: last column."),
    ] = None,
    sheet: SheetOption = None,
) -> None:
    """Write a commented config for a data file, or a shipped one."""
    from psodbn_cli.cli.outputs import is_stdout, output_file
    from psodbn_cli.config.examples import example_text

    if data is not None and example is not None:
        raise InputError("Give DATA or --example, not both. Set dataset.path in the example.")
    if data is None and (target or sheet):
        raise InputError("--target and --sheet describe a data file. Give DATA too.")
    name = data.name if data else example or "quickstart"
    output = output or Path(f"{name.split('.')[0] or 'config'}.yaml")
    if output.is_file() and not is_stdout(output):
        raise InputError(f"{output} exists, and is not replaced. Give -o another name.")

    text, problem = (
        _draft(data, output, target or [], sheet) if data else (example_text(name), None)
    )
    with output_file(output) as file:
        file.write(text.encode())
    if problem:
        tell(f"The config needs an edit before it runs: {problem}")
    if not is_stdout(output):
        show(f"Wrote {output}. Next: {command('check' if problem else 'search', output)}")


def _draft(
    data: Path, output: Path, targets: list[str], sheet: str | None
) -> tuple[str, InputError | None]:
    """A config for a readable table, and what is wrong with its columns, if anything."""
    import numpy as np

    from psodbn_cli.config.dataset import DatasetConfig
    from psodbn_cli.config.yaml_text import dump_yaml
    from psodbn_cli.data.dataset import build_dataset
    from psodbn_cli.data.leaks import leak_notes
    from psodbn_cli.data.names import listed, select
    from psodbn_cli.data.reading import read_table

    table = read_table(data, sheet, expected=targets)
    columns = list(table.frame.columns)
    targets = select(targets, columns, "--target")
    problem = None
    try:
        config = DatasetConfig(path=data, sheet=sheet, target=tuple(targets))
        dataset = build_dataset(table, config, reads_text=True)
        # Writing a guessed target down would hide the guess from the run's own test for leaks.
        leaks = leak_notes(dataset, np.flatnonzero(dataset.labelled), assumed_target=not targets)
        for note in (*dataset.notes, *leaks):
            tell(note)
        targets = list(dataset.schema.targets)
    except InputError as error:
        problem = error

    location = data.parent.resolve() / data.name
    path = data if data.is_absolute() else os.path.relpath(location, output.parent.resolve())
    settings: dict[str, Any] = {"path": str(path)} | ({"sheet": sheet} if sheet else {})
    settings["target"] = targets[0] if len(targets) == 1 else targets
    text = _TEMPLATE.format(
        search=printable(command("search", output.name if output.name != "-" else "CONFIG")),
        dataset="\n".join(f"  {line}" for line in dump_yaml(settings).splitlines()),
        columns=listed(columns, _COLUMNS_LISTED),
    )
    return text, problem
