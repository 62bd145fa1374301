"""A model that locates tags from their signal strengths."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from psodbn_cli.compute.cores import prediction_threads
from psodbn_cli.config.rfid import checked_window
from psodbn_cli.data.names import listed
from psodbn_cli.data.rfid.logs import TAG, WINDOW, UnreadableTimeError
from psodbn_cli.data.rfid.signals import SignalRange
from psodbn_cli.data.rfid.tables import Reception
from psodbn_cli.data.rfid.zones import Zones
from psodbn_cli.data.schema import Schema
from psodbn_cli.errors import InputError, ReaderWarning, warn
from psodbn_cli.model.conformal import RADIUS
from psodbn_cli.model.domain import Domain, fit_domain
from psodbn_cli.model.ensemble import MAIN, Member, restore_named, store_members
from psodbn_cli.model.plain import from_plain, to_plain
from psodbn_cli.model.row_warnings import BEYOND, WARNING, cell_findings, warning_texts
from psodbn_cli.model.table import Model, target_columns
from psodbn_cli.nets.net import Arrays

NOT_HEARD = "no reader heard the tag"
NO_PLACE = "the signals fit no place"
SILENT = "silent, though it should hear every tag"

NEARLY_ALL, MOST = 0.99, 0.5  # of the survey's fingerprints
BY_CHANCE = 0.001  # a reader's silence that is less likely than this is pointed out
FIRST_ROWS = 1000  # of a file's chunk, which usually show that every reader works
FAR = 1.5  # times the domain's radius, which tags just outside a small survey pass
FAINT = 0.5  # of the total strength that nearly all of the survey's fingerprints exceed
SUPPOSED_STRENGTHS = np.linspace(0.1, 1, 10)  # of a silent reader, as shares of its ceiling


@dataclass(frozen=True, eq=False)
class Audibility:
    """How well the survey's tags were heard."""

    coverage: np.ndarray  # the share of the fingerprints that each reader heard
    faintest: float  # a smaller sum of strengths is too little to place a tag by

    @classmethod
    def of(cls, strengths: np.ndarray) -> Self:
        usual = np.quantile(strengths.sum(axis=1, dtype=float), 1 - NEARLY_ALL)
        return cls((strengths > 0).mean(axis=0), FAINT * float(usual))


@dataclass(frozen=True, repr=False)
class Locator(Model):
    """Locates tags. Raw values pass `reception.hearing`, `signal_range` and the ensemble."""

    kind: ClassVar[str] = "positions"

    reception: Reception
    signal_range: SignalRange
    _: KW_ONLY
    audibility: Audibility | None = None  # format 1 had none, and knew no stays
    zones: Zones | None = None
    zone_classifier: Member | None = None
    # These two are set by `tracking`, and are not saved.
    window: float | None = None
    smooth: bool = False

    def predict(
        self,
        frame: Any,
        *,
        interval: float | None = None,
        warnings: bool = False,
        window: float | str | None = None,
        smooth: bool = False,
    ) -> pd.DataFrame:
        """Return a row for each row of a wide table, or for each tag and stay in a read log.

        Beside `predicted_<axis>` stand `tag`, `readers_heard` and `status`. A tag that no reader
        heard has the status `not heard` and no position. With an `interval` such as 0.9, that share
        of tags lie within `radius` of their position. `warnings` adds a last column, `warning`.
        A `window`, in seconds or such as "5s", gives a row for each tag and window of a log, and
        `smooth` then smooths each tag's track.
        """
        tracker = self.tracking(window, smooth)
        return Model.predict(tracker, frame, interval=interval, warnings=warnings)

    def tracking(self, window: float | str | None, smooth: bool) -> Self:
        """Return the model with these arguments of `predict` as its defaults."""
        seconds = self.window if window is None else checked_window(window)
        return replace(self, window=seconds, smooth=smooth or self.smooth)

    def _predict(self, frame: pd.DataFrame, level: float | None, warnings: bool) -> pd.DataFrame:
        notes: list[str] = []
        wide = self._widened(frame, notes.append)
        signals = self.reception.signals(wide, self.schema)
        if absent := self.reception.absent(wide, self.schema):
            notes += self.reception.notes(wide, self.schema)
        if notes := notes + self._failure_notes(signals, absent):
            warn(" ".join(notes), ReaderWarning)
        known_readers = self.signal_range.ceiling > 0
        heard = (~np.isnan(signals) & known_readers).sum(axis=1)
        strengths, placed = self.signal_range.strengths(signals), heard > 0
        positions = np.where(
            placed[:, None], self.ensemble(strengths, prediction_threads()), np.nan
        )
        labels = self.reception.labels(wide)
        shown = self._smoothed(wide, labels, positions) if self.smooth else positions
        columns = target_columns(self.schema, "predicted", shown)
        if level:
            radius = self.intervals[MAIN].radius(strengths, positions, level)
            columns[RADIUS] = np.where(placed, radius, np.nan)
        if self.zones and self.zone_classifier:
            probabilities = self.zone_classifier(strengths, prediction_threads())
            columns |= self.zones.columns(np.where(placed[:, None], probabilities, np.nan))
        status = np.where(placed, "placed", "not heard")
        predicted = labels.assign(**columns, readers_heard=heard, status=status)
        if warnings:
            predicted[WARNING] = np.where(placed, self._warnings(signals, strengths), NOT_HEARD)
        return predicted

    def _widened(self, frame: pd.DataFrame, say: Callable[[str], None]) -> pd.DataFrame:
        """Return a log as a wide table, by windows or else by stays."""
        reception = replace(self.reception, window=self.window or self.reception.window)
        kept = [self.zones.name] if self.zones else []
        try:
            wide = reception.widened(frame, self.schema, kept, by_stay=bool(self.audibility))
        except UnreadableTimeError as error:
            say(f"Each tag's reads make one position, even if it has moved, since {error}")
            wide = reception.widened(frame, self.schema, kept)
        if self.window and WINDOW not in wide:
            raise InputError(
                "a window needs a read log with the time of each read, in a column such as "
                f"timestamp. There are: {listed(frame.columns)}."
            )
        return wide

    def _smoothed(
        self, wide: pd.DataFrame, labels: pd.DataFrame, positions: np.ndarray
    ) -> np.ndarray:
        from psodbn_cli.model.tracks import smoothed  # imports SciPy

        times = self.reception.seconds(wide, self.schema)
        if times is None or TAG not in labels:
            raise InputError(
                "smoothing needs each row's tag and time. Give a read log and a window, such as "
                "5s, or a wide table with the columns tag and timestamp."
            )
        return smoothed(labels[TAG].to_numpy(), times, positions)

    def _failure_notes(self, signals: np.ndarray, absent: list[str]) -> list[str]:
        """Name the readers that heard most of the survey, and none of these tags."""
        heard = ~np.isnan(signals)
        if not self.audibility or not (tags := int(heard.any(axis=1).sum())):
            return []
        coverage = np.minimum(self.audibility.coverage, NEARLY_ALL)  # any reader may miss a tag
        failed = ~heard.any(axis=0) & (coverage > MOST) & ((1 - coverage) ** tags < BY_CHANCE)
        if not (names := [n for n in np.array(self._input_names)[failed] if n not in absent]):
            return []
        return [f"{listed(names)} may have failed: heard most tags in the survey, and none here."]

    def _warnings(self, signals: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        names, ceiling = self._input_names, self.signal_range.ceiling
        found = cell_findings(BEYOND, names, (strengths >= ceiling) & (ceiling > 0))
        if not (self.domain and self.audibility):
            return warning_texts(found, len(strengths))
        silent = np.isnan(signals) & (self.audibility.coverage >= NEARLY_ALL)
        texts = warning_texts(found | cell_findings(SILENT, names, silent), len(strengths))
        unfit = self._fit_no_place(strengths)
        # The nets can do without one reader, so it is enough that some signal of its would fit.
        lacks_one = silent.sum(axis=1) == 1
        for share in SUPPOSED_STRENGTHS:
            rows = np.flatnonzero(unfit & lacks_one)
            unfit[rows] = self._fit_no_place(strengths[rows] + share * ceiling * silent[rows])
        texts[unfit] = np.where(texts[unfit] == "", NO_PLACE, f"{NO_PLACE}; " + texts[unfit])
        return texts

    def _fit_no_place(self, strengths: np.ndarray) -> np.ndarray:
        """Mask the fingerprints that are far from all of the survey's, or too faint."""
        assert self.domain and self.audibility
        far = self.domain.distances(strengths) > FAR * self.domain.radius
        return far | (strengths.sum(axis=1) < self.audibility.faintest)

    def pieces(
        self, frames: Iterator[pd.DataFrame], say: Callable[[str], None]
    ) -> Iterator[pd.DataFrame]:
        first = next(frames)
        frames, said = chain([first], frames), set()
        if self.reception.is_log(first) or self.smooth:
            frames = iter([self._widened(pd.concat(frames), say)])
        for wide in frames:
            absent = self.reception.absent(wide, self.schema)
            notes = self.reception.notes(wide, self.schema)
            for rows in (wide[:FIRST_ROWS], wide):
                failed = self._failure_notes(self.reception.signals(rows, self.schema), absent)
                if not failed:
                    break
            for note in notes + failed:
                if note not in said:
                    say(note)
                said.add(note)
            yield wide.reindex(columns=[*wide.columns, *absent]) if absent else wide

    def aggregates(self, frame: pd.DataFrame) -> bool:
        return self.reception.is_log(frame)

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().store()
        description |= {name: to_plain(getattr(self, name)) for name in _PLAIN_PARTS}
        if self.zone_classifier:
            entry, zone_arrays = store_members(zone_classifier=self.zone_classifier)
            description, arrays = description | entry, arrays | zone_arrays
        return description, arrays

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        fields = super()._restored_fields(description, arrays)
        for name, kind in _PLAIN_PARTS.items():
            if plain := description.get(name):
                fields[name] = from_plain(kind, plain)
        if "zone_classifier" in description:
            fields["zone_classifier"] = restore_named("zone_classifier", description, arrays)
        return fields


_PLAIN_PARTS: dict[str, type] = {
    "reception": Reception,
    "signal_range": SignalRange,
    "audibility": Audibility,
    "zones": Zones,
}


def fit_signal_domain(strengths: np.ndarray, schema: Schema) -> Domain:
    """Describe the training fingerprints of a `Locator`, given as `SignalRange.strengths`.

    No reader gets a range of its own, since a survey hears most readers only a few times. The
    signal range's ceiling serves for all of them.
    """
    domain = fit_domain(strengths, schema)
    return replace(domain, limits=np.full_like(domain.limits, [[-np.inf], [np.inf]]))
