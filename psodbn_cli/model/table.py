"""A model that predicts a table's target row by row."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.data.names import listed
from psodbn_cli.data.schema import Schema
from psodbn_cli.errors import ExtrapolatedIntervalWarning, InputError, WildValueWarning, warn
from psodbn_cli.model.conformal import checked_level
from psodbn_cli.model.domain import Domain
from psodbn_cli.model.ensemble import (
    MAIN,
    Member,
    holds_training_rows,
    prefixed,
    restore_named,
    store_members,
    under,
)
from psodbn_cli.model.files import write_model
from psodbn_cli.model.frames import as_frame
from psodbn_cli.model.intervals import PredictionIntervals
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.model.row_warnings import (
    BEYOND,
    WARNING,
    Findings,
    cell_findings,
    outside,
    table_findings,
    warning_texts,
)
from psodbn_cli.nets.net import Arrays


@dataclass(frozen=True, repr=False)
class Model:
    """Predicts a table's rows. `load_model` returns it, or a subclass for text, series or tags."""

    kind: ClassVar[str] = "table"
    streams: ClassVar[bool] = True  # a file may be predicted piece by piece

    schema: Schema
    ensemble: Member
    _: KW_ONLY
    domain: Domain | None = None  # format 1 had none
    blanked_beyond: np.ndarray | None = None  # (2, inputs): format 1 reads outliers as blanks
    alternatives: Mapping[str, Member] = field(default_factory=dict)  # saved beside it, by name
    intervals: Mapping[str, PredictionIntervals] = field(default_factory=dict)  # by model's name

    def __repr__(self) -> str:
        targets, inputs = listed(self.schema.targets), listed(self._input_names)
        return f"<{type(self).__name__} of {targets} from {inputs}>"

    @property
    def holds_training_rows(self) -> bool:
        """Whether the training rows can be read from it or its alternatives, as from a kernel."""
        return any(map(holds_training_rows, (self.ensemble, *self.alternatives.values())))

    def named(self, name: str) -> Self:
        """Return this `model` or one of its `alternatives`, by itself."""
        members = {MAIN: self.ensemble, **self.alternatives}
        if name not in members:
            raise InputError(f"There is no model {name!r}. Choose from: {', '.join(members)}.")
        intervals = {MAIN: self.intervals[name]} if name in self.intervals else {}
        return replace(self, ensemble=members[name], alternatives={}, intervals=intervals)

    def with_threshold(self, threshold: float) -> Self:
        """Return a model that predicts the positive of two classes from this probability on."""
        if len(self.schema.classes) != 2:
            raise InputError("A threshold needs a model of two classes.")
        if self.schema.positive is None:
            raise InputError(
                "This model has no positive class, as it was saved by an earlier psodbn. Train it "
                "anew, or compare its probabilities with the threshold yourself."
            )
        if not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise InputError(f"A threshold is a probability between 0 and 1, not {threshold!r}.")
        return replace(self, schema=replace(self.schema, threshold=float(threshold)))

    def predict(
        self, frame: Any, *, interval: float | None = None, warnings: bool = False
    ) -> pd.DataFrame:
        """Return `predicted_<target>` and `probability_<class>` columns, on the frame's index.

        Input columns are found by name, and others are ignored; those of an array are taken in the
        order of `schema.inputs`. An `interval` such as 0.9 adds `lower_<target>` and
        `upper_<target>`, between which that share of new rows lie. `warnings` adds a last column,
        `warning`, which says why a row is unlike the training data and is otherwise empty.
        """
        if interval is not None and (caveat := self.check_interval(interval)):
            warn(caveat, ExtrapolatedIntervalWarning)
        return self._predict(as_frame(frame, self.schema), interval, warnings)

    def check_interval(self, level: float) -> str | None:
        """Refuse an interval that the model cannot give. Return a caveat if it is an estimate."""
        level = checked_level(level)
        if self.schema.classes:
            raise InputError("A classifier has no intervals. Its probabilities say how sure it is.")
        if not self.intervals:
            cause = "had no validation rows" if self.domain else "was saved by an earlier psodbn"
            raise InputError(f"This model has no intervals, as it {cause}. Train it anew for them.")
        if level <= (highest := self.intervals[MAIN].highest_level):
            return None
        return (
            f"The model's validation rows or groups are too few for a level above "
            f"{np.floor(1000 * highest) / 1000}, so these intervals are extrapolated."
        )

    def inputs(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the (rows, inputs) matrix that the ensemble takes."""
        return self._member_inputs(frame, self.schema.matrix(frame))

    def pieces(
        self, frames: Iterator[pd.DataFrame], say: Callable[[str], None]
    ) -> Iterator[pd.DataFrame]:
        """Turn a file's chunks into the tables to give `predict`. `say` takes remarks on them."""
        return frames if self.streams else iter([pd.concat(frames)])

    def aggregates(self, frame: pd.DataFrame) -> bool:
        """Return whether several rows of such a table make one prediction."""
        return False

    def save(self, path: str | Path) -> None:
        """Write the model as a folder, for `load_model` and the commands.

        It appears whole or not at all, and replaces nothing but a model that was saved this way.
        A warning says if the folder holds training rows.
        """
        write_model(Path(path), self)
        if self.holds_training_rows:
            advice = 'If the run has it, load_model(run, "nets") holds none.'
            if "nets" in self.alternatives:
                advice = "To pass on none, copy only its subfolder nets."
            warn(f"The folder {path} holds training rows. {advice}")

    def store(self) -> tuple[dict[str, Any], Arrays]:
        """Return a JSON description and named arrays, from which `restore` rebuilds the model."""
        description, arrays = store_members(ensemble=self.ensemble)
        description = {"schema": to_plain(self.schema)} | description
        if self.domain:
            description["domain"], domain_arrays = self.domain.store()
            arrays |= prefixed("domain", domain_arrays)
        if self.intervals:
            description["intervals"], interval_arrays = self.intervals[MAIN].store()
            arrays |= prefixed("intervals", interval_arrays)
        if self.blanked_beyond is not None:
            arrays["blanked_beyond"] = self.blanked_beyond
        return description, arrays

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        """Rebuild a model from what `store` returned."""
        return cls(**cls._restored_fields(description, arrays))

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        domain, intervals = description.get("domain"), {}
        domain = domain and Domain.restore(domain, under("domain", arrays))
        if domain and (stored := description.get("intervals")):
            intervals[MAIN] = PredictionIntervals.restore(
                stored, under("intervals", arrays), domain
            )
        return {
            "schema": from_plain(Schema, description["schema"]),
            "ensemble": restore_named("ensemble", description, arrays),
            "domain": domain,
            "intervals": intervals,
            "blanked_beyond": arrays.get("blanked_beyond"),
        }

    @property
    def _input_names(self) -> list[str]:
        return [column.name for column in self.schema.inputs]

    def _predict(self, frame: pd.DataFrame, level: float | None, warnings: bool) -> pd.DataFrame:
        table = self.schema.matrix(frame)
        x = self._member_inputs(frame, table)
        outputs = self.ensemble(x, prediction_threads())
        columns = predicted_columns(self.schema, outputs)
        if level:
            columns |= bound_columns(self.schema, self.intervals[MAIN].bounds(x, outputs, level))
        if warnings:
            columns[WARNING] = warning_texts(self._findings(table, x), len(x))
        else:
            self._warn_of_outliers(x)
        return pd.DataFrame(columns, index=frame.index)

    def _member_inputs(self, frame: pd.DataFrame, table: np.ndarray) -> np.ndarray:
        return table

    def _findings(self, table: np.ndarray, x: np.ndarray) -> Findings:
        """Return the reasons for warnings, given the `schema.matrix` and the ensemble's inputs."""
        found = table_findings(self.schema, table)
        if self.blanked_beyond is not None:
            found |= cell_findings(BEYOND, self._input_names, outside(x, self.blanked_beyond))
        return found | self.domain.findings(x) if self.domain else found

    def _warn_of_outliers(self, x: np.ndarray) -> None:
        limits = self.domain.outlier_limits if self.domain else self.blanked_beyond
        if limits is not None and (cells := outside(x, limits)).any():
            names = np.array(self.domain.names if self.domain else self._input_names)
            message = (
                f"{cells.any(axis=1).sum():,} row(s) lie far beyond the training range of "
                f"{listed(names[cells.any(axis=0)])}. To mark them, call predict(..., "
                "warnings=True) on the model, which for an estimator is its model_."
            )
            warn(message, WildValueWarning)


def target_columns(schema: Schema, prefix: str, y: np.ndarray) -> dict[str, np.ndarray]:
    """Return `<prefix>_<target>` columns in units or labels, from values or class codes."""
    values = np.array(schema.classes, object)[y.astype(int)] if schema.classes else y
    return {f"{prefix}_{name}": values[:, i] for i, name in enumerate(schema.targets)}


def bound_columns(schema: Schema, bounds: np.ndarray) -> dict[str, np.ndarray]:
    """Return `lower_<target>` and `upper_<target>` columns from (2, rows, targets)."""
    return {
        f"{side}_{name}": values[:, i]
        for i, name in enumerate(schema.targets)
        for side, values in zip(("lower", "upper"), bounds, strict=True)
    }


def output_columns(schema: Schema, prefix: str, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """Return `<prefix>_<target>` columns from a member's outputs, with the class to predict."""
    y = schema.predicted_classes(outputs)[:, None] if schema.classes else outputs
    return target_columns(schema, prefix, y)


def predicted_columns(schema: Schema, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns of `predict` from a member's outputs."""
    probabilities = {f"probability_{name}": outputs[:, i] for i, name in enumerate(schema.classes)}
    return output_columns(schema, "predicted", outputs) | probabilities
