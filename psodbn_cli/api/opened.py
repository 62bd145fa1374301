"""What `explain` and `optimise` work on: a model, however it is given, and its run if any."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from psodbn_cli.analysis.rows import Rows
from psodbn_cli.data.table import naming
from psodbn_cli.errors import InputError
from psodbn_cli.io.reading import read_sibling
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.files import DESCRIPTION
from psodbn_cli.model.frames import as_frame
from psodbn_cli.model.saved import load_model
from psodbn_cli.model.table import Model
from psodbn_cli.report.record import Record
from psodbn_cli.runs.inputs import input_files
from psodbn_cli.runs.source import read_source
from psodbn_cli.store.folder import MANIFEST
from psodbn_cli.store.labels import checked_labels, read_labels


@dataclass(frozen=True, eq=False)
class OpenedModel:
    """A model, with the run that it was loaded from if there is one."""

    model: Model
    run: Path | None  # the run or round that holds it

    @classmethod
    def of(cls, given: Any, name: str = MAIN) -> Self:
        """Open a folder, or take a model, a fitted estimator or the result of `search`."""
        given = getattr(given, "folder", None) or given
        if isinstance(given, str | os.PathLike):
            place = Path(given).expanduser()
            return cls(load_model(place, name), _run_around(place))
        model = getattr(given, "model_", None) or getattr(given, "model", given)
        if not isinstance(model, Model):
            raise InputError(
                "Give a run's folder, a model, a fitted estimator or the result of search, not "
                f"this {type(given).__name__}."
            )
        return cls(model.named(name), None)

    def labels(self, given: Mapping[str, str] | None) -> dict[str, str]:
        """Return the run's `labels`, with the given ones over them."""
        recorded = read_labels(self._record.home) if self._record else {}
        return recorded | checked_labels(dict(given or {}), "The call")

    def files(self, *given: Any) -> Iterator[Path]:
        """Yield the run's data files, and those of the given tables that are files."""
        paths = [Path(data).expanduser() for data in given if isinstance(data, str | os.PathLike)]
        return input_files(paths, [self.run] if self.run else [])

    def source(self) -> tuple[Rows, Rows]:
        """Return the run's data file and its training rows. An error says why they are gone."""
        if self._record is None:
            raise InputError("A model by itself keeps no training data.")
        dataset, trained = read_source(self._record)
        rows, places = Rows.of_dataset(self.model, dataset)
        in_file = rows if dataset.given_test is None else rows.take(~dataset.given_test[places])
        return in_file.take(in_file.numbers.argsort(kind="stable")), rows.take(trained[places])

    def rows(self, data: Any, sheet: str | None = None) -> Rows:
        """Return a file's rows, or the rows in any container that `predict` takes."""
        if not isinstance(data, str | os.PathLike):
            return Rows.of_frame(self.model, as_frame(data, self.model.schema))
        frame = read_sibling(Path(data).expanduser(), self.model.schema, sheet).frame
        with naming(data):
            return Rows.of_frame(self.model, frame)

    @cached_property
    def _record(self) -> Record | None:
        return Record.read(self.run) if self.run else None


def _run_around(place: Path) -> Path | None:
    """Return the run or round that a model was loaded from, given it or a folder of its models."""
    place = place.resolve()
    while (place / DESCRIPTION).exists() and "model" in (place.name, place.parent.name):
        place = place.parent
    home = place.parents[1] if place.parent.name == "rounds" else place
    return place if (home / MANIFEST).exists() and not (place / DESCRIPTION).exists() else None
