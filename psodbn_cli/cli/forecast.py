"""`forecast`: the steps after the latest reading of each series, with bands and a figure."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psodbn_cli.cli.options import (
    CsvOption,
    FigureFormat,
    ModelOption,
    RunArgument,
    SheetOption,
    level_option,
)
from psodbn_cli.cli.terminal import command, show, tell
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import counted

if TYPE_CHECKING:
    from psodbn_cli.model.series import Outlook


def forecast(
    run: RunArgument,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="The past, and later rows with the inputs known in advance."
        ),
    ],
    output: CsvOption = None,
    interval: Annotated[
        float | None, level_option("The share of values in the band. Default: 0.9.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The figure: png, pdf or svg. Default: OUT.png."),
    ] = None,
    no_plot: Annotated[bool, typer.Option("--no-plot", help="Draw no figure.")] = False,
    sheet: SheetOption = None,
    name: ModelOption = "model",
) -> None:
    """Forecast each step up to the horizon, after the last known value."""
    import pandas as pd

    from psodbn_cli.cli.outputs import is_stdout, output_file, require_csv_name
    from psodbn_cli.data.table import naming
    from psodbn_cli.io.reading import read_chunks, without_advice
    from psodbn_cli.model.conformal import DEFAULT_LEVEL
    from psodbn_cli.model.saved import load_model
    from psodbn_cli.model.series import Forecaster
    from psodbn_cli.store.formats import write_csv

    require_csv_name(output)
    piped = is_stdout(output)
    if plot and (no_plot or _kind(plot) not in [*FigureFormat]):
        raise InputError("--plot takes a .png, .pdf or .svg file, and goes without --no-plot.")
    if output and output.suffix and not (piped or plot or no_plot):
        plot = output.with_suffix(".png")
    if plot and plot == output:
        raise InputError(f"The forecast is CSV: write -o {plot.with_suffix('.csv')}.")
    if not isinstance(model := load_model(run, name), Forecaster):
        raise InputError(
            f"This model is no forecast. Use {command('predict', run, data)}, or train one with "
            "dataset.horizon."
        )
    if interval is None and not model.intervals:
        tell("This model has no intervals, so the forecast has no band.")
    elif interval is None:
        interval = DEFAULT_LEVEL
    chunks = list(read_chunks(data, model.schema, sheet))
    with naming(data):
        outlook = model.outlook(pd.concat([chunk.frame for chunk in chunks]), interval)
    for note in (*map(without_advice, chunks[0].notes), *outlook.notes):
        tell(note)

    say = tell if piped else show
    with output_file(output, [data], [run]) as file:
        write_csv(file, [outlook.forecast], for_excel=not piped)
    if not piped:
        say(f"Wrote {_extent(outlook)} to {output}")
    if plot:
        from psodbn_cli.report.charts.outlook import outlook_chart
        from psodbn_cli.report.style import DPI, styled

        with styled(outlook.texts) as messages, output_file(plot, [data], [run]) as file:
            file.write((chart := outlook_chart(outlook)).render(_kind(plot), DPI))
        for message in messages:
            tell(message)
        say(f"Figure: {plot} {chart.caption}".strip())


def _kind(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _extent(outlook: Outlook) -> str:
    """Return how many steps and series the forecast has, and its times."""
    table = outlook.forecast
    series = table[outlook.series].nunique() if outlook.series else 1
    text = counted(len(table) // series, "step") + f" of {series:,} series" * (series > 1)
    if outlook.time:
        times = table[outlook.time].sort_values().iloc[[0, -1]].astype(str)
        text += f" ({' to '.join(dict.fromkeys(times))})"
    return text
