"""`predict`: a saved model applied to a file, a piece at a time."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import CsvOption, ModelOption, RunArgument, SheetOption, level_option
from psodbn_cli.cli.terminal import show, show_json, tell
from psodbn_cli.errors import InputError


def predict(
    run: RunArgument,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The rows to predict.")],
    output: CsvOption = None,
    keep: Annotated[bool, typer.Option("--keep", help="Also write the columns of DATA.")] = False,
    interval: Annotated[
        float | None, level_option("Add bounds that hold this share of rows, such as 0.9.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="Predict the positive class from this probability on."),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Place the tags of a read log this often, such as 5s."),
    ] = None,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Smooth each tag's track over its windows.")
    ] = False,
    sheet: SheetOption = None,
    name: ModelOption = "model",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the row count and scores as JSON. Needs -o.")
    ] = False,
) -> None:
    """Predict each row of a file; score them if it has the target."""
    from psodbn_cli.cli.outputs import is_stdout, output_file, require_csv_name
    from psodbn_cli.cli.prediction import FilePrediction, summarise
    from psodbn_cli.model.locator import Locator
    from psodbn_cli.model.saved import load_model
    from psodbn_cli.model.series import Forecaster
    from psodbn_cli.store.formats import write_csv

    require_csv_name(output)
    piped = is_stdout(output)
    if as_json and piped:
        raise InputError("--json and the predictions cannot share stdout. Add -o OUT.csv.")
    model = load_model(run, name)
    if threshold is not None:
        model = model.with_threshold(threshold)
    if interval is not None and (caveat := model.check_interval(interval)):
        tell(caveat)
    if isinstance(model, Forecaster):
        model = replace(model, dated=True)
    if isinstance(model, Locator):
        model = model.tracking(window, smooth)
    elif window is not None or smooth:
        raise InputError("--window and --smooth are for a model that locates tags.")
    prediction = FilePrediction(model, interval, keep)
    with output_file(output, [data], [run]) as file:
        write_csv(file, prediction.pieces(data, sheet), for_excel=not piped)

    for reason, count in prediction.skipped.items():
        tell(f"Skipped {count:,} row(s), which have no row in the output: {reason}.")
    scored, scores = prediction.scores()
    if as_json:
        counts = {"rows": prediction.rows, "warnings": prediction.flagged, "scored": scored}
        show_json({"output": output, **counts, "scores": scores})
    else:
        if not piped:
            show(f"Wrote {prediction.rows:,} predictions to {output}")
        summarise(scored, scores, prediction.ahead, tell if piped else show)
    if prediction.flagged:
        tell(
            f"{prediction.flagged:,} of {prediction.rows:,} row(s) are unlike the training "
            "data. The last column, warning, says why."
        )
