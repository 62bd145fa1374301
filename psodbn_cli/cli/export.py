"""`export`: a saved model as an ONNX file."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from psodbn_cli.cli.options import ModelOption, RunArgument
from psodbn_cli.cli.terminal import show, tell
from psodbn_cli.errors import InputError

_NAMES_SHOWN = 30


def export(
    run: RunArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="Where to write.")
    ] = Path("model.onnx"),
    name: ModelOption = "model",
    single: Annotated[
        bool, typer.Option("--float32", help="Take and give float32, not float64.")
    ] = False,
) -> None:
    """Write a run's model as ONNX, with its preprocessing."""
    if output.suffix.lower() != ".onnx":
        raise InputError("The output is ONNX: give -o a name that ends in .onnx.")
    if not find_spec("onnx"):
        raise InputError('Export needs the onnx extra. In psodbn\'s folder: pip install ".[onnx]"')
    import numpy as np

    from psodbn_cli.cli.outputs import output_file
    from psodbn_cli.model.export import graph_inputs, to_onnx
    from psodbn_cli.model.saved import load_model

    model, dtype = load_model(run, name), np.float32 if single else np.float64
    content, schema = to_onnx(model, dtype), model.schema
    with output_file(output, runs=[run]) as file:
        file.write(content)
    result = "probabilities" if schema.classes else "predicted"
    show(f"Wrote {output} ({len(content) / 1000:,.0f} kB)")
    for input_name, columns in graph_inputs(schema).items():
        show(f"In:  {_matrix(input_name, dtype if input_name == 'inputs' else str, columns)}")
    if dates := [column.name for column in schema.inputs if column.kind == "date"]:
        show(f"     Dates are days since 1970-01-01: {', '.join(dates)}")
    show(f"Out: {_matrix(result, dtype, list(schema.classes or schema.targets))}")
    if schema.classes:
        show("Out: label, text (rows): the predicted class")
    if model.holds_training_rows:
        tell("The file holds training rows. For one that holds none, export with --model nets.")


def _matrix(name: str, dtype: type, columns: list[str]) -> str:
    more = ", … (all are in the file's metadata)" if len(columns) > _NAMES_SHOWN else ""
    shape = f"{dtype.__name__} (rows, {len(columns)})"
    return f"{name}, {shape}: {', '.join(columns[:_NAMES_SHOWN])}{more}"
