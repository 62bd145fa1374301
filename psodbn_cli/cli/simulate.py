"""`simulate`: the built-in warehouse's fingerprints as CSV."""

from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import RoomArgument, SetOption
from psodbn_cli.cli.terminal import command, show
from psodbn_cli.errors import InputError


def simulate(
    config: RoomArgument = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT.csv", help="For the reference tags. Default: stdout."
        ),
    ] = None,
    test_output: Annotated[
        Path | None, typer.Option("--test", metavar="TEST.csv", help="For the test tags.")
    ] = None,
    assignments: SetOption = None,
) -> None:
    """Write the fingerprints of a simulated RFID warehouse."""
    from psodbn_cli.cli.outputs import is_stdout, output_file, require_csv_name
    from psodbn_cli.config.room import load_room
    from psodbn_cli.data.rfid.warehouse import Warehouse
    from psodbn_cli.store.formats import write_csv

    loaded = load_room(config, assignments or ())
    paths = [output, test_output] if test_output else [output]
    places = {None if path is None or is_stdout(path) else path.resolve() for path in paths}
    if len(places) < len(paths):
        raise InputError("-o and --test name the same file. Give each its own.")
    for path in paths:
        require_csv_name(path)
    inputs = [path for _, path in loaded.dataset if isinstance(path, Path)]
    tables = Warehouse(loaded.simulator).survey(loaded.seed)
    for path, table, kind in zip(paths, tables, ("reference", "test"), strict=False):
        with output_file(path, inputs) as file:
            write_csv(file, [table])
        if not any(map(is_stdout, paths)):
            show(f"Wrote {len(table):,} fingerprints of {kind} tags to {path}")
    if not any(map(is_stdout, paths)):
        show(f"Next: {command('init', output)}")
