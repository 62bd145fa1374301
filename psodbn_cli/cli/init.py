"""`init`: a first config, for a data file or from a shipped example."""

from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import SheetOption
from psodbn_cli.cli.terminal import command, show, tell
from psodbn_cli.errors import InputError

MODES = ("structure", "rfid", "ecbo", "coevolution")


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
    mode: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The mode for DATA: {' or '.join(MODES)}.")
    ] = None,
) -> None:
    """Write a commented config for a data file, or a shipped one."""
    from psodbn_cli.cli.outputs import is_stdout, output_file
    from psodbn_cli.config.examples import example_text

    if data is not None and example is not None:
        raise InputError("Give DATA or --example, not both. Set dataset.path in the example.")
    if data is None and (target or sheet or mode):
        raise InputError("--target, --sheet and --mode are for a data file. Give DATA too.")
    if mode and mode not in MODES:
        raise InputError(f"--mode is {' or '.join(MODES)}. Other modes start from an --example.")
    name = data.name if data else example or "quickstart"
    output = output or Path(f"{name.split('.')[0] or 'config'}.yaml")
    if output.is_file() and not is_stdout(output):
        raise InputError(f"{output} exists, and is not replaced. Give -o another name.")

    problem = None
    if data:
        from psodbn_cli.cli.drafting import draft_config

        text, problem = draft_config(data, output, target or [], sheet, mode)
        next_command = command("check" if problem else "search", output)
    else:
        text = example_text(name)
        next_command = command(text.split()[2], output)  # from "# psodbn study configs/…"
    with output_file(output) as file:
        file.write(text.encode())
    if problem:
        tell(f"The config needs an edit before it runs: {problem}")
    if not is_stdout(output):
        show(f"Wrote {output}. Next: {next_command}")
