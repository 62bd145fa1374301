"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Device(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"
    AUTO = "auto"


class FigureFormat(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


def level_option(description: str) -> Any:
    """Return an option for the level of an interval, which is typed as 0.9 or as 90%."""

    def level(text: str) -> float:
        try:
            return float(text[:-1]) / 100 if str(text).endswith("%") else float(text)
        except ValueError:
            raise typer.BadParameter(f"write 0.9 or 90%, not {text}.") from None

    return typer.Option(metavar="LEVEL", parser=level, help=description)


ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.")]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
RoomArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[CONFIG]", help="An rfid config, for its simulator and seed."),
]
CsvOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="OUT.csv", help="Where to write. Default: stdout."),
]
ModelOption = Annotated[
    str,
    typer.Option(
        "--model", metavar="NAME", help="Which one: model, pso-dbn, nets, kernel, trees, ridge, ..."
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, as in pso.particles=10. Repeatable."
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Worker processes. Default: one per available core."),
]
DeviceOption = Annotated[Device, typer.Option(help="Where the nets are trained.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on the workers of a Dask scheduler.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
NoFinalsOption = Annotated[bool, typer.Option("--no-finals", help="Stop before the final round.")]
NoReportOption = Annotated[
    bool,
    typer.Option("--no-report", envvar="PSODBN_NO_REPORT", help="Draw no report at the end."),
]
FormatsOption = Annotated[
    list[FigureFormat] | None,
    typer.Option("--format", help="Also write the figures like this. Repeatable."),
]
DpiOption = Annotated[int, typer.Option(metavar="N", min=50, max=1200, help="Of the PNGs.")]
SheetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet, or MATLAB variables: X,y.")
]
