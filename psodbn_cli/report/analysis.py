"""The folders that `explain`, `optimise` and `place` write: their tables and their figures."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from psodbn_cli.analysis.designs import Designs
from psodbn_cli.analysis.explanation import Explanation
from psodbn_cli.data.names import listed
from psodbn_cli.errors import InputError
from psodbn_cli.model.row_warnings import WARNING
from psodbn_cli.report.charts.designs import DesignCharts
from psodbn_cli.report.charts.error_maps import placement_charts
from psodbn_cli.report.charts.shapley import ShapleyCharts
from psodbn_cli.report.page import KINDS, Drawer, FigureFiles
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import RunFolder, require_free_folder

if TYPE_CHECKING:
    from psodbn_cli.analysis.placement import Placement

TABLES = "shap", "importance", "dependence", "background", "designs"
VARYING_FIGURES = {"beeswarm", "waterfall"}, {"outcomes", "pareto"}  # a call draws one of each pair
DRAWN_OUTPUTS = 3  # with more, only the bar chart covers them all


class OutputFolder:
    """Where an analysis is written. Make it before any work, as that refuses what cannot be."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        formats: Sequence[str],
        dpi: int,
        inputs: Iterable[Path] = (),
    ) -> None:
        self.path = Path(path).expanduser()
        self._figures = FigureFiles(self.path, formats, dpi)
        require_free_folder(self.path)
        tables = [table for name in TABLES if (table := self.path / f"{name}.csv").exists()]
        for source in inputs:
            if any(map(source.samefile, tables)):
                raise InputError(f"{source} is an input, and is not replaced. Name another folder.")
        if not set(formats) <= set(KINDS):
            raise InputError(f"formats is a list of some of {listed(KINDS)}.")

    def write_explanation(
        self, explanation: Explanation, labels: Mapping[str, str], top: int
    ) -> list[str]:
        """Write the tables and the figures, and return what the user should be told."""
        self._write_tables(
            shap=explanation.values,
            importance=explanation.importance,
            dependence=explanation.dependence,
            background=pd.DataFrame({"row": explanation.background.numbers}),
        )
        outputs, notes = explanation.outputs, []
        drawn = range(len(outputs) if len(outputs) <= DRAWN_OUTPUTS else 1)
        if len(drawn) < len(outputs):
            notes = [f"The figures but the bars are of {outputs[0]!r}. --target chooses another."]
        names = [*outputs, *labels.values()]
        names += [text for column in explanation.inputs for text in (column.name, *column.levels)]
        return notes + self._draw(ShapleyCharts(explanation, labels, top).drawers(drawn), names)

    def write_designs(self, designs: Designs, labels: Mapping[str, str]) -> list[str]:
        """Write designs.csv and the figures, and return what the user should be told."""
        self._write_tables(designs=designs.table.replace({WARNING: {"": None}}))
        names = [*designs.table.columns, *labels.values()]
        names += [level for column in designs.inputs for level in column.levels]
        return self._draw(DesignCharts(designs, labels).drawers(), names)

    def write_placement(self, placement: "Placement") -> None:
        """Write readers.csv and the figures."""
        self._write_tables(readers=placement.readers)
        self._draw([partial(placement_charts, placement)], [])

    def _write_tables(self, **tables: pd.DataFrame) -> None:
        atomic.make_folder(self.path)
        for name, table in tables.items():
            RunFolder(self.path).write_csv(f"{name}.csv", table)

    def _draw(self, drawers: Sequence[Drawer], names: Iterable[str]) -> list[str]:
        pictures, advice = self._figures.draw(drawers, names)
        drawn = {picture.name for some in pictures for picture in some}
        others = (name for pair in VARYING_FIGURES if pair & drawn for name in pair - drawn)
        stale = [path for name in others if (path := self.path / f"{name}.png").exists()]
        return [*advice, *(f"{path} was there before, and shows another result." for path in stale)]
