"""The folders that `explain`, `optimise` and `place` write: their tables and their figures."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from psodbn_cli.analysis.designs import Designs
from psodbn_cli.analysis.explanation import Explanation
from psodbn_cli.compute.cores import available_cores
from psodbn_cli.compute.executor import open_executor
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError
from psodbn_cli.model.row_warnings import WARNING
from psodbn_cli.report import page
from psodbn_cli.report.charts.designs import DesignCharts
from psodbn_cli.report.charts.error_maps import errors_by_count, expected_errors
from psodbn_cli.report.charts.shapley import ShapleyCharts
from psodbn_cli.report.drawing import Chart, styled
from psodbn_cli.report.run import MOST_WORKERS
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import require_free_folder
from psodbn_cli.store.formats import write_csv

if TYPE_CHECKING:
    from psodbn_cli.analysis.placement import Placement

Drawer = Callable[[], Chart]

TABLES = "shap", "importance", "dependence", "background", "designs"
VARYING_FIGURES = {"beeswarm", "waterfall"}, {"outcomes", "pareto"}  # a call draws one of each pair
DRAWN_OUTPUTS = 3  # with more, only the bar chart covers them all


def check_output(folder: Path, formats: Sequence[str], inputs: Iterable[Path] = ()) -> Path:
    """Refuse, before any work, a format that cannot be written or a place that must not be."""
    require_free_folder(folder)
    for path in inputs:
        written = (folder / f"{name}.csv" for name in TABLES)
        if path.exists() and any(table.exists() and table.samefile(path) for table in written):
            raise InputError(f"{path} is an input, and is not replaced. Name another folder.")
    if not set(formats) <= set(page.KINDS):
        raise InputError(f"formats is a list of some of {listed(page.KINDS)}.")
    return folder


def write_explanation(
    explanation: Explanation,
    folder: Path,
    labels: Mapping[str, str],
    top: int,
    formats: Sequence[str],
    dpi: int,
) -> list[str]:
    """Write the tables and the figures, and return what the user should be told."""
    tables = {
        "shap": explanation.values,
        "importance": explanation.importance,
        "dependence": explanation.dependence,
        "background": pd.DataFrame({"row": explanation.background.numbers}),
    }
    _write_tables(folder, tables)
    charts, outputs, notes = ShapleyCharts(explanation, labels, top), explanation.outputs, []
    drawn = range(len(outputs) if len(outputs) <= DRAWN_OUTPUTS else 1)
    if len(drawn) < len(outputs):
        notes.append(f"The figures but the bars are of {outputs[0]!r}. --target chooses another.")
    names = [*outputs, *labels.values()]
    names += [text for column in explanation.inputs for text in (column.name, *column.levels)]
    return notes + _draw_all(charts.drawers(drawn), names, folder, formats, dpi)


def write_designs(
    designs: Designs, folder: Path, labels: Mapping[str, str], formats: Sequence[str], dpi: int
) -> list[str]:
    """Write designs.csv and the figures, and return what the user should be told."""
    _write_tables(folder, {"designs": designs.table.replace({WARNING: {"": None}})})
    names = [*designs.table.columns, *labels.values()]
    names += [level for column in designs.inputs for level in column.levels]
    return _draw_all(DesignCharts(designs, labels).drawers(), names, folder, formats, dpi)


def write_placement(placement: "Placement", folder: Path, formats: Sequence[str], dpi: int) -> None:
    """Write readers.csv and the figures."""
    _write_tables(folder, {"readers": placement.readers})
    draw_placement(placement, folder, "", formats, dpi)


def draw_placement(
    placement: "Placement", folder: Path, prefix: str, formats: Sequence[str], dpi: int
) -> list[Path]:
    """Write the figures with a prefix to their names, and return the PNGs."""
    with styled([]):
        charts = [draw(placement) for draw in (expected_errors, errors_by_count)]
        for chart in charts:
            page.draw(replace(chart, name=prefix + chart.name), dpi, folder, formats)
    return [folder / f"{prefix}{chart.name}.png" for chart in charts]


def _write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    atomic.make_folder(folder)
    for name, table in tables.items():
        with atomic.replacing(folder / f"{name}.csv") as file:
            write_csv(file, [table])


def _draw_all(
    drawers: Sequence[Drawer], names: Iterable[str], folder: Path, formats: Sequence[str], dpi: int
) -> list[str]:
    # Only a fork inherits the style, and starts sooner than the figures are drawn.
    workers = min(available_cores(), MOST_WORKERS, len(drawers)) if sys.platform == "linux" else 1
    with styled(names) as messages, open_executor(workers, fork=True) as pool:
        work = pool.map(_draw, (drawers, dpi, folder, formats), range(len(drawers)))
        drawn = {name for _, name in work}
    undrawn = (f"{name}.png" for pair in VARYING_FIGURES if pair & drawn for name in pair - drawn)
    stale = [folder / name for name in undrawn if (folder / name).exists()]
    return [*messages, *(f"{path} was there before, and shows another result." for path in stale)]


def _draw(job: tuple[Sequence[Drawer], int, Path, Sequence[str]], number: int) -> str:
    """Write one figure, and return its name."""
    drawers, dpi, folder, formats = job
    return str(page.draw(drawers[number](), dpi, folder, formats)["name"])
