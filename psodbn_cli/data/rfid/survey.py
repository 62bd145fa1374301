"""From a dataset config to fingerprints and their positions."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from psodbn_cli.config.rfid import SurveyConfig
from psodbn_cli.data.codes import check_codes, possible_codes
from psodbn_cli.data.dataset import Dataset, TestReader, fingerprint_of
from psodbn_cli.data.groups import number_groups, repeated_test_notes
from psodbn_cli.data.names import column_named, find, listed
from psodbn_cli.data.notes import (
    UNHEARD,
    UNHEARD_TESTS,
    Omission,
    notes_on_dropped,
    notes_on_test_table,
)
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.rfid.headings import Headings
from psodbn_cli.data.rfid.logs import TAG, WINDOW, aggregate, leading_ids, tag_ids
from psodbn_cli.data.rfid.references import References, build_references
from psodbn_cli.data.rfid.roles import (
    NEVER_HEARD,
    NO_SIGNALS,
    choose_axes,
    choose_readers,
    require_lengths,
)
from psodbn_cli.data.rfid.signals import fit_hearing, read_signals
from psodbn_cli.data.rfid.tables import Reception
from psodbn_cli.data.rfid.zones import Zones
from psodbn_cli.data.roles import Role
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.data.table import Table, naming
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import number

FEWEST_POINTS = 4
ZONE = "zone"  # among the labels of the fingerprints, until the survey is complete


@dataclass(frozen=True, eq=False)
class Survey:
    dataset: Dataset  # `x` is NaN where not heard; `groups` are the reference points
    labels: pd.DataFrame  # each row's tag and time window, where there are any
    reception: Reception
    zones: Zones | None
    zone_codes: np.ndarray | None  # of each row, as `Zones.codes` gives them


def build_survey(
    table: Table,
    config: SurveyConfig,
    read_test: TestReader | None = None,
    positions: Table | None = None,
) -> Survey:
    """Turn a table into fingerprints, and add the test rows. `positions` places its tags."""
    with naming(table.source):
        names = Headings.of(list(table.frame.columns), config)
        names = replace(names, tag=names.tag or leading_ids(table.frame, names))
    references = build_references(positions, config, names) if positions else None
    with naming(table.source):
        reading = _SurveyReader(table, config, names, references)
    parts, notes, dropped = [reading.training], reading.notes, Counter(table.dropped)
    if test := read_test and read_test(reading.schema):
        with naming(test.source):
            parts.append(reading.test_rows(test))
        dropped.update(test.dropped)

    x, y = (np.concatenate([getattr(part, key) for part in parts]) for key in ("x", "y"))
    axes = reading.schema.targets
    with naming(table.source):
        notes += check_codes([possible_codes(y, axes, axes, targets=True)], config.missing)
    y[np.isnan(y).any(axis=1)] = np.nan
    labels = pd.concat([part.labels for part in parts])
    given = np.arange(len(x)) >= len(parts[0].x)
    if references and (unheard := references.unheard(labels[TAG])):
        notes.append(
            Omission(f"{len(unheard):,} reference tag(s) have no reads: {listed(unheard)}.")
        )
    heard = ~np.isnan(x).all(axis=1)
    dropped[UNHEARD] = int((~heard & ~given).sum())
    dropped[UNHEARD_TESTS] = int((~heard & given).sum())
    x, y, labels, given = x[heard], y[heard], labels[heard], given[heard]
    groups = _groups(y, labels.pop("group") if config.group else None)
    zone_codes = labels.pop(ZONE).to_numpy() if reading.zones else None
    notes += notes_on_dropped(+dropped)
    given_test = given if test else None
    notes += map(Omission, _position_notes(y, labels, given_test))
    if test:
        notes += repeated_test_notes(x, given)
    contents = [x, y, given_test, groups, *([] if zone_codes is None else [zone_codes])]
    dataset = Dataset(
        config=config.model_copy(update={"target": reading.schema.targets, "task": "regression"}),
        schema=reading.schema,
        x=x,
        y=y,
        source_rows=labels.index.to_numpy() + 1,
        given_test=given_test,
        times=None,
        groups=groups,
        roles=reading.roles(),
        dropped=dict(+dropped),
        notes=tuple(notes),
        fingerprint=fingerprint_of(reading.schema, *contents),
    )
    return Survey(
        dataset, labels.reset_index(drop=True), reading.reception, reading.zones, zone_codes
    )


def count_points(positions: np.ndarray) -> int:
    """Count the different positions."""
    return int((~pd.DataFrame(positions).duplicated()).sum())


@dataclass(frozen=True, eq=False)
class _Fingerprints:
    x: np.ndarray
    y: np.ndarray
    labels: pd.DataFrame


class _SurveyReader:
    """Decides from the training table alone what its columns and codes mean."""

    def __init__(
        self, table: Table, config: SurveyConfig, names: Headings, references: References | None
    ) -> None:
        self.references, self.notes = references, [*table.notes]
        columns = list(table.frame.columns)
        parser = CellParser.of(table, config)
        conventions = replace(parser.conventions, shown_decimal=parser.decimal)
        axes = references.axes if references else choose_axes(columns, config)
        self.group = [find(config.group, columns, "dataset.group")] if config.group else []
        self.kept, self.zones = [*self.group], None  # columns that keep a log's reads apart
        if references and references.zones is not None:
            self.zones = Zones.of(str(references.zones.name), references.zones)
        elif config.zone:
            zone = find(config.zone, columns, "dataset.zone")
            self.kept = [*dict.fromkeys([*self.group, zone])]
            self.zones = Zones.of(zone, table.frame[zone])
        if self.zones and self.zones.name in axes:
            raise InputError(
                f"dataset.zone: {self.zones.name!r} is a coordinate. Name only the others in "
                "dataset.target."
            )
        taken = [*(() if references else axes), *self.kept]

        if names.is_log:
            if config.window and not names.time:
                raise InputError("dataset.window needs the time of each read. Set dataset.time.")
            reads = read_signals(table.frame[names.rssi], parser)
            hearing, said = fit_hearing(reads, config.no_signal)
            wide = aggregate(parser, names, hearing, config.window, taken)
            _require_several_reads(len(reads), len(wide))
            self.notes.append(_log_note(names, len(reads), len(wide), config.window))
            parser = CellParser(wide, conventions)
        keys = [TAG, WINDOW] if names.is_log else [names.tag or "", names.time or ""]
        log = columns if names.is_log else []
        values, self.left_out = choose_readers(parser, config, [*taken, *keys], log)
        x = np.array(list(values.values())).reshape(-1, len(parser.frame)).T
        if not names.is_log:
            hearing, said = fit_hearing(x, config.no_signal)
        x = hearing(x)
        live = ~np.isnan(x).all(axis=0)
        if not live.any():
            raise InputError(
                "no reader heard any tag. Check dataset.no_signal and dataset.features."
            )
        self.left_out |= {
            name: NEVER_HEARD for name, on in zip(values, live, strict=True) if not on
        }
        self.notes += said
        self.notes += map(Omission, _left_out_notes(self.left_out))

        readers = tuple(Column(name, "numeric") for name in values if name not in self.left_out)
        ignored = tuple(name for name, why in self.left_out.items() if why != NEVER_HEARD)
        self.schema = Schema(readers, axes, (), conventions)
        self.reception = Reception(names, hearing, config.window, ignored)
        self.training = self._fingerprints(parser.frame, x[:, live])
        require_lengths(axes, self.training.y)
        self._drop_a_flat_axis(assumed=not config.target)

    def test_rows(self, table: Table) -> _Fingerprints:
        wide = self.reception.widened(table.frame, self.schema, self.kept)
        self.notes += notes_on_test_table(table, self.notes)
        self.notes += [f"Test data: {n}" for n in self.reception.notes(wide, self.schema)]
        return self._fingerprints(wide, self.reception.signals(wide, self.schema))

    def roles(self) -> tuple[Role, ...]:
        x, y, tag = self.training.x, self.training.y, self.reception.headings.tag
        roles = [Role(tag, "left out", "text", "the tag's ID")] if tag else []
        for column, values in zip(self.schema.inputs, x.T, strict=True):
            heard = f"heard in {1 - np.isnan(values).mean():.0%} of rows"
            roles.append(Role(column.name, "input", "numeric", f"{_span(values)}; {heard}"))
        roles += [Role(name, "left out", "", why) for name, why in self.left_out.items()]
        roles += [Role(name, "group", "category", "stays on one side") for name in self.group]
        for name, values in zip(self.schema.targets, y.T, strict=True):
            roles.append(Role(name, "target", "numeric", _span(values)))
        if self.zones:
            roles.append(Role(self.zones.name, "target", "category", listed(self.zones.levels)))
        return tuple(roles)

    def _fingerprints(self, wide: pd.DataFrame, x: np.ndarray) -> _Fingerprints:
        labels = self.reception.labels(wide)
        y: np.ndarray | None
        if self.references:
            y = self.references.of(labels.get(TAG))[:, : len(self.schema.targets)].copy()
        else:
            y = self.schema.target_matrix(wide)
        if y is None or np.isnan(y).any(axis=1).all():
            raise InputError(
                f"no row has values of {listed(self.schema.targets)}. "
                "To locate tags whose positions are unknown, use psodbn predict after the search."
            )
        if self.group and (cells := column_named(wide, self.group[0])) is not None:
            labels["group"] = tag_ids(cells)
        if self.zones and self.references and self.references.zones is not None:
            wide = self.references.zones.reindex(labels[TAG].str.casefold()).to_frame()
        if self.zones:
            labels[ZONE] = self.zones.codes(wide)
        return _Fingerprints(x, y, labels)

    def _drop_a_flat_axis(self, assumed: bool) -> None:
        axes, y = self.schema.targets, self.training.y
        if assumed and len(axes) == 3 and np.nanmin(y[:, 2]) == np.nanmax(y[:, 2]):
            note = (
                f"{axes[2]!r} is the same everywhere, so positions are 2-D. "
                "dataset.target names the coordinates."
            )
            self.notes.append(Omission(note))
            self.left_out[axes[2]] = "constant"
            self.schema = replace(self.schema, targets=axes[:2])
            self.training = replace(self.training, y=y[:, :2])


def _groups(y: np.ndarray, named: pd.Series | None) -> np.ndarray:
    keys = pd.DataFrame(y) if named is None else named.to_frame()
    return number_groups(keys.groupby(list(keys), sort=False).ngroup().to_numpy(float))


def _position_notes(y: np.ndarray, labels: pd.DataFrame, given: np.ndarray | None) -> list[str]:
    known = ~np.isnan(y[:, 0])
    points = count_points(y[known if given is None else known & ~given])
    if points < FEWEST_POINTS:
        raise InputError(
            f"Tags were heard at only {points} reference point(s); at least {FEWEST_POINTS} "
            "are needed. Check dataset.target."
        )
    if given is not None and not (known & given).any():
        raise InputError("No reader heard any test tag that has a position. Check the test data.")
    if known.all():
        return []
    tags = f": {listed(labels[TAG][~known].unique())}" if TAG in labels else ""
    return [f"{(~known).sum():,} fingerprint(s) have no position and serve only pretraining{tags}."]


def _require_several_reads(reads: int, fingerprints: int) -> None:
    if reads < 1.25 * fingerprints:
        raise InputError(
            f"the {reads:,} reads fall into {fingerprints:,} fingerprints, so hardly any has two "
            "readers. Check dataset.tag, lengthen dataset.window, or round the positions."
        )


def _log_note(names: Headings, reads: int, rows: int, window: float | None) -> str:
    per = f"tag, position and {window:g} s" if window else "tag and position"
    return (
        f"Read as a log: {names.rssi!r} of {reads:,} reads is averaged by {listed(names.reader)} "
        f"into {rows:,} fingerprints, one per {per}."
    )


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    reasons = dict.fromkeys(why for why in left_out.values() if "dataset." not in why)
    fixes = {NEVER_HEARD: "", NO_SIGNALS: " dataset.features names the readers."}
    names = {why: [name for name in left_out if left_out[name] == why] for why in reasons}
    return [f"Left out {listed(names[why])}: {why}.{fixes[why]}" for why in reasons]


def _span(values: np.ndarray) -> str:
    return f"{number(np.nanmin(values), 7)} to {number(np.nanmax(values), 7)}"
