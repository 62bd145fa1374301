"""`explain`: which inputs make a model's predictions what they are."""

from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import DpiOption, FormatsOption, ModelOption, RunArgument, SheetOption
from psodbn_cli.cli.terminal import show, show_table, tell
from psodbn_cli.formatting import aligned

SHOWN_OUTPUTS = 6


def explain(
    run: RunArgument,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="[DATA]", help="The rows to explain. Default: the run's data."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="Where the tables and figures go.")
    ] = Path("explanation"),
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one target or class to explain.")
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The rows to compare with. Default: the training rows."),
    ] = None,
    rows: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most to explain. Default: 2000.")
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, max=60, help="Inputs in the figures.")
    ] = 12,
    samples: Annotated[
        int | None,
        typer.Option(metavar="N", min=1000, help="Predictions to spend. Default: up to 56000."),
    ] = None,
    sheet: SheetOption = None,
    name: ModelOption = "model",
    formats: FormatsOption = None,
    dpi: DpiOption = 200,
) -> None:
    """Share each prediction among the inputs (SHAP), and draw it."""
    from psodbn_cli.api.explain import explain

    explanation = explain(
        run,
        data,
        background=background,
        target=target,
        name=name,
        rows=rows,
        top=top,
        samples=samples,
        sheet=sheet,
        out=out,
        formats=formats or (),
        dpi=dpi,
    )
    outputs, table = explanation.outputs[:SHOWN_OUTPUTS], explanation.importance.head(top)
    means = table.iloc[:, 1 : 1 + len(outputs)].to_numpy()
    lines = [
        [
            column,
            *(aligned(mean, largest, 3) for mean, largest in zip(row, means.max(0), strict=True)),
        ]
        for column, row in zip(table["input"], means, strict=True)
    ]
    headings = [f"P({output})" if explanation.classifies else output for output in outputs]
    show_table(lines, ["Mean |SHAP value|", *headings], range(1, 1 + len(outputs)))
    show(f"\n{explanation.summary}\nWrote shap.csv, dependence.csv and the figures to {out}")
    for note in explanation.notes:
        tell(note)
