"""A model that locates tags from their signal strengths."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar
from warnings import warn

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import available_cores
from psodbn_cli.data.rfid.signals import SignalRange
from psodbn_cli.data.rfid.tables import Reception
from psodbn_cli.data.schema import Schema
from psodbn_cli.model.conformal import RADIUS
from psodbn_cli.model.domain import Domain, fit_domain
from psodbn_cli.model.ensemble import MAIN
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.model.row_warnings import BEYOND, WARNING, cell_findings, warning_texts
from psodbn_cli.model.table import Model, target_columns
from psodbn_cli.nets.net import Arrays

NOT_HEARD = "no reader heard the tag"


@dataclass(frozen=True, repr=False)
class Locator(Model):
    """Raw values pass through `reception.hearing`, `signal_range` and the ensemble."""

    kind: ClassVar[str] = "positions"

    reception: Reception
    signal_range: SignalRange

    def _predict(self, frame: pd.DataFrame, level: float | None, warnings: bool) -> pd.DataFrame:
        """Return a row per row of a wide table, or per tag (and time window) of a read log.

        Beside `predicted_<axis>` stand `tag`, `readers_heard` and `status`. A tag that no reader
        heard has the status `not heard` and no position. With a `level`, that share of tags lie
        within `radius` of their predicted position.
        """
        wide = self.reception.widened(frame, self.schema)
        if self.reception.absent(wide, self.schema):
            warn(" ".join(self.reception.notes(wide, self.schema)), stacklevel=3)
        signals = self.reception.signals(wide, self.schema)
        known_readers = self.signal_range.ceiling > 0
        heard = (~np.isnan(signals) & known_readers).sum(axis=1)
        strengths = self.signal_range.strengths(signals)
        positions = np.where(
            heard[:, None] > 0, self.ensemble(strengths, available_cores()), np.nan
        )
        columns = target_columns(self.schema, "predicted", positions)
        if level:
            radius = self.intervals[MAIN].radius(strengths, positions, level)
            columns[RADIUS] = np.where(heard > 0, radius, np.nan)
        predicted = self.reception.labels(wide).assign(
            **columns,
            readers_heard=heard,
            status=np.where(heard > 0, "placed", "not heard"),
        )
        if warnings:
            predicted[WARNING] = np.where(heard > 0, self._warnings(strengths), NOT_HEARD)
        return predicted

    def _warnings(self, strengths: np.ndarray) -> np.ndarray:
        clipped = (strengths >= self.signal_range.ceiling) & (self.signal_range.ceiling > 0)
        found = self.domain.findings(strengths) if self.domain else {}
        found |= cell_findings(BEYOND, self._input_names, clipped)
        return warning_texts(found, len(strengths))

    def pieces(
        self, frames: Iterator[pd.DataFrame], say: Callable[[str], None]
    ) -> Iterator[pd.DataFrame]:
        first = next(frames)
        frames, said = chain([first], frames), set()
        if self.reception.is_log(first):
            frames = iter([self.reception.widened(pd.concat(frames), self.schema)])
        for wide in frames:
            for note in self.reception.notes(wide, self.schema):
                if note not in said:
                    say(note)
                said.add(note)
            absent = self.reception.absent(wide, self.schema)
            yield wide.reindex(columns=[*wide.columns, *absent]) if absent else wide

    def aggregates(self, frame: pd.DataFrame) -> bool:
        return self.reception.is_log(frame)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().store()
        parts = {name: to_plain(getattr(self, name)) for name in ("reception", "signal_range")}
        return description | parts, arrays

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        return super()._restored_fields(description, arrays) | {
            "reception": from_plain(Reception, description["reception"]),
            "signal_range": from_plain(SignalRange, description["signal_range"]),
        }


def fit_signal_domain(strengths: np.ndarray, schema: Schema) -> Domain:
    """Describe the training fingerprints of a `Locator`, given as `SignalRange.strengths`.

    No reader gets a range of its own, since a survey hears most readers only a few times. The
    signal range's ceiling serves for all of them.
    """
    domain = fit_domain(strengths, schema)
    return replace(domain, limits=np.full_like(domain.limits, [[-np.inf], [np.inf]]))
