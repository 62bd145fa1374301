"""`optimise`: the inputs that best meet a goal."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.options import (
    DpiOption,
    FormatsOption,
    ModelOption,
    RunArgument,
    SheetOption,
    level_option,
)
from psodbn_cli.cli.terminal import show, show_table, tell
from psodbn_cli.formatting import counted, number

if TYPE_CHECKING:
    from psodbn_cli.analysis.designs import Designs

SHOWN_DESIGNS, SHOWN_INPUTS = 3, 20


def optimise(
    run: RunArgument,
    goal: Annotated[
        Path, typer.Argument(metavar="GOAL", help="A YAML file, such as: goal: {Strength: max}")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="Where designs.csv and figures go.")
    ] = Path("designs"),
    designs: Annotated[
        int | None, typer.Option(metavar="N", help="How many. Default: 10, or 30 of a front.")
    ] = None,
    interval: Annotated[float, level_option("Of the intervals.")] = 0.9,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The training rows. Default: the run's.")
    ] = None,
    sheet: SheetOption = None,
    name: ModelOption = "model",
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the swarms.")] = 0,
    formats: FormatsOption = None,
    dpi: DpiOption = 200,
) -> None:
    """Search a model's inputs for the designs that best meet a goal."""
    from psodbn_cli.api.optimise import optimise

    found = optimise(
        run,
        goal,
        data=data,
        name=name,
        designs=designs,
        interval=interval,
        random_state=seed,
        sheet=sheet,
        out=out,
        formats=formats or (),
        dpi=dpi,
    )
    _show_designs(found)
    front = " of the Pareto front" * (len(found.objectives) > 1)
    show(f"\nWrote {counted(len(found.table), 'design')}{front} and the figures to {out}")
    for note in found.notes:
        tell(note)


def _show_designs(found: Designs) -> None:
    """Print the best designs beside the first's nearest row, or the ends and middle of a front."""
    import numpy as np

    from psodbn_cli.analysis.rows import shown_cell
    from psodbn_cli.model.row_warnings import WARNING

    count, single = len(found.table), len(found.objectives) == 1
    last = min(count, SHOWN_DESIGNS) - 1 if single else count - 1
    shown = np.unique(np.linspace(0, last, SHOWN_DESIGNS).astype(int))
    headings, rows = ["", *(f"Design {design + 1}" for design in shown)], found.x[shown]
    if beside := found.nearest if single else None:
        headings.append(f"Nearest row ({beside.numbers[0]})")
        rows = np.vstack([rows, beside.x[0]])
    lines = [
        [found.inputs[index].name, *(shown_cell(found.inputs[index], v) for v in rows[:, index])]
        for index in found.leading_inputs(SHOWN_INPUTS)
    ]
    if rest := len(found.inputs) - len(lines):
        lines.append([f"… and {rest:,} more"])

    results, aims = found.table.iloc[:, len(found.inputs) :], [a.column for a in found.objectives]
    for name, cells in results.items():
        if name == WARNING:  # its text is in designs.csv, and would make every column as wide
            cells = cells.mask(cells != "", "yes")
        hidden = name.startswith(("probability_", "nearest_")) or (cells == "").all()
        if name in aims or not hidden:
            lines.append([name, *map(_text, cells.iloc[shown]), *[""] * bool(beside)])
    for name, cells in results.items() if beside else ():
        if name.startswith("nearest_") and name != "nearest_row":
            actual = name.replace("nearest_", "actual_", 1)
            lines.append([actual, *[""] * len(shown), _text(cells.iloc[0])])
    bold = [place for place, line in enumerate(lines) if line[0] in aims]
    show_table(lines, headings, range(1, len(headings)), bold)


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else number(cell)
