"""`place`: where to mount the readers of a simulated room."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import DpiOption, FormatsOption, RoomArgument, SetOption
from psodbn_cli.cli.terminal import show, show_table
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number


def place(
    config: RoomArgument = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT.csv", help="The figures go beside it."),
    ] = Path("readers.csv"),
    readers: Annotated[
        int | None, typer.Option(metavar="N", help="How many. Default: as simulator.readers.")
    ] = None,
    assignments: SetOption = None,
    formats: FormatsOption = None,
    dpi: DpiOption = 200,
) -> None:
    """Find where readers give a simulated room the lowest position error."""
    from psodbn_cli.api.place import place_in
    from psodbn_cli.cli.outputs import is_stdout, output_file, require_csv_name
    from psodbn_cli.config.room import load_room
    from psodbn_cli.report.charts.error_maps import placement_charts
    from psodbn_cli.report.page import FigureFiles
    from psodbn_cli.store.formats import write_csv

    if is_stdout(output):
        raise InputError("The figures go beside the output, so give -o the name of a file.")
    require_csv_name(output)
    loaded = load_room(config, assignments or ())
    inputs = [path for _, path in loaded.dataset if isinstance(path, Path)]
    with output_file(output, inputs) as file:
        found = place_in(loaded, readers)
        write_csv(file, [found.readers])
    drawer = partial(placement_charts, found, f"{output.stem}-")
    (pictures,), _ = FigureFiles(output.parent, formats or (), dpi).draw([drawer])
    figures = [output.with_name(f"{picture.name}.png") for picture in pictures]

    places = found.readers.to_numpy().tolist()
    lines = [[str(at), *(f"{value:g}" for value in row)] for at, row in enumerate(places, 1)]
    show_table(lines, ["Reader", *found.readers], range(1, 1 + len(found.room)))
    given = f", against {number(found.given_error, 3)} m" if found.given_error else ""
    show(
        f"\nUnder the simulator's law the mean error is {number(found.error, 3)} m"
        f"{given}{' with the layout in the config' * bool(given)}."
    )
    show(f"Wrote {', '.join(map(str, [output, *figures]))}")
    show(f"To train on this layout, set simulator.readers: {json.dumps(places)}")
