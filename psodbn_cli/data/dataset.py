"""From a dataset config to the numbers that a run learns from."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data.blocks import row_blocks, side_by_side
from psodbn_cli.data.cells import MISSING, cell_error, parse_labels
from psodbn_cli.data.codes import PossibleCodes, check_codes, possible_classes, possible_codes
from psodbn_cli.data.columns import ColumnReader
from psodbn_cli.data.dates import as_datetimes, day_comes_first
from psodbn_cli.data.features import sample
from psodbn_cli.data.forecasting.keys import SeriesKeys, find_keys, time_zone, utc_offset
from psodbn_cli.data.forecasting.order import require_oldest_first
from psodbn_cli.data.forecasting.samples import Samples
from psodbn_cli.data.forecasting.series import Series, as_series
from psodbn_cli.data.groups import group_rows, repeated_test_notes
from psodbn_cli.data.names import column_named, find, fold, listed
from psodbn_cli.data.notes import NO_DATE, Omission, notes_on_dropped, notes_on_test_table
from psodbn_cli.data.parser import CellParser
from psodbn_cli.data.period import RowArrays, in_period
from psodbn_cli.data.roles import ColumnRoles, Role
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.data.table import Table, naming
from psodbn_cli.data.topics import MOST_TEXTS, TextInputs, default_components, fit_topics
from psodbn_cli.data.words import WordCounts, count_words
from psodbn_cli.errors import InputError

TestReader = Callable[[Schema], Table | None]  # reads the test rows, if there are any


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as numbers. Every array has a row per sample, in time order if there is one."""

    config: DatasetConfig  # with target, task and group resolved
    schema: Schema
    x: np.ndarray  # (rows, inputs), as Schema.matrix gives it
    y: np.ndarray  # (rows, targets); NaN where unknown; for classes, an index
    source_rows: np.ndarray  # the data row in its file, from 1
    given_test: np.ndarray | None  # which rows come from the test file or sheet
    times: np.ndarray | None  # datetime64, or float64 if dataset.time holds plain numbers
    groups: np.ndarray  # rows with the same number stay on one side of a split
    roles: tuple[Role, ...]
    dropped: dict[str, int]  # rows by reason
    notes: tuple[str, ...]
    fingerprint: str
    series: Series | None = None  # with dataset.horizon
    samples: Samples | None = None  # of that series, once `as_samples` has made them the rows
    words: tuple[WordCounts, ...] = ()  # of each text input, until `with_topics` makes it numbers
    text: TextInputs | None = None  # how it did
    new_classes: tuple[str, ...] = ()  # those that only test rows have; in `y` they are -1, -2, …

    @property
    def labelled(self) -> np.ndarray:
        """The mask of the rows that have at least one target."""
        return ~np.isnan(self.y).all(axis=1)

    @property
    def omissions(self) -> list[str]:
        """The notes on decisions that left columns or rows out."""
        return [str(note) for note in self.notes if isinstance(note, Omission)]

    @property
    def full_schema(self) -> Schema:
        """The schema whose classes name every code in `y`: negative ones count from the end."""
        return replace(self.schema, classes=self.schema.classes + self.new_classes[::-1])

    @property
    def orientation_hint(self) -> str:
        return self.schema.conventions.orientation_hint(len(self.x))


def build_dataset(
    table: Table,
    config: DatasetConfig,
    reads_text: bool = False,
    read_test: TestReader | None = None,
) -> Dataset:
    """Turn a table into numbers, and add the test rows as that table decides to read them."""
    parser, notes, dropped = CellParser.of(table, config), [*table.notes], Counter(table.dropped)
    if table.separator and (hint := parser.conventions.orientation_hint(len(table.frame))):
        notes.append(hint)
    if table.categorical:
        declared = dict.fromkeys([*config.categorical, *table.categorical])
        config = config.model_copy(update={"categorical": tuple(declared)})
    with naming(table.source):
        keys = find_keys(parser, config)
        features = config.features and (*config.features, *config.known)
        read = config.model_copy(
            update={"ignore": (*config.ignore, *keys.names), "features": features}
        )
        columns = ColumnRoles(ColumnReader(parser, read, reads_text and not config.horizon), notes)
        if config.horizon and not columns.time:
            require_oldest_first(parser)
        schema, time = _schema(columns, parser), columns.time.column if columns.time else None
        rows = _other_arrays(table.frame, schema, columns.group, keys, config)
        rows["x"] = side_by_side([typed.values for typed in columns.inputs])
        rows["y"] = side_by_side([typed.values for typed in columns.targets])
        if columns.time:
            rows["time"] = keys.times(table.frame, schema, columns.time.values)
        if config.horizon and time:
            keys = replace(keys, utc_offset=utc_offset(time_zone(table.frame, time, rows["time"])))
    if schema.texts:
        config = config.filled(text_components=default_components(len(table.frame)))
    new_classes: tuple[str, ...] = ()
    if test := read_test and read_test(schema):
        with naming(test.source):
            held_out = _test_arrays(test.frame, schema, time, keys)
            held_out |= _other_arrays(test.frame, schema, columns.group, keys, config)
            if schema.classes:
                new_classes = _number_new_classes(test.frame, schema, held_out["y"][:, 0], notes)
        rows = {key: np.concatenate([rows[key], held_out[key]]) for key in rows}
        rows["test"] = np.arange(len(rows["x"])) >= len(table.frame)
        notes += notes_on_test_table(test, notes)
        dropped.update(test.dropped)
    with naming(table.source):
        notes += check_codes(_possible_codes(rows, schema), config.missing)

    if not config.partial_targets:
        rows["y"][np.isnan(rows["y"]).any(axis=1)] = np.nan
    rows = in_period(_usable_in_order(rows, dropped, bool(config.horizon)), time, config)
    notes += notes_on_dropped(+dropped)
    _add_row_notes(notes, rows, schema)
    roles, named, series = columns.roles(), None, None
    if columns.group:
        named = parse_labels(pd.Series(rows["group"]), schema.conventions.missing)[0]
        config = config.model_copy(update={"group": config.group or columns.group})
    if config.horizon:
        rows, series = as_series(rows, schema, time, keys, config, notes)
        config, roles = series.settings(config), keys.roles(roles, len(series.labels))
        groups = series.history.series[series.rows]
    else:
        categorical = [column.kind == "category" for column in schema.inputs]
        groups, group_notes = group_rows(rows["x"], categorical, named, config.repeated_rows)
        notes += group_notes
    times = rows.get("time")
    if time and time.kind == "date":
        times = as_datetimes(rows["time"])
    task = "classification" if schema.classes else "regression"
    inputs = series.history.x if series else rows["x"]
    return Dataset(
        config=config.model_copy(update={"target": schema.targets, "task": task}),
        schema=schema,
        x=rows["x"],
        y=rows["y"],
        source_rows=rows["source"],
        given_test=rows.get("test"),
        times=times,
        groups=groups,
        roles=roles,
        dropped=dict(+dropped),
        notes=tuple(notes),
        new_classes=new_classes,
        fingerprint=fingerprint_of(schema, inputs, rows["y"], rows.get("test"), times, groups),
        series=series,
        words=tuple(map(count_words, rows["text"].T)) if schema.texts else (),
    )


def with_topics(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """Turn the text columns into numbers, as learnt from `rows` alone."""
    if not dataset.words:
        return dataset
    components, rows = dataset.config.text_components, sample(rows, MOST_TEXTS)
    assert components
    text = TextInputs(
        dataset.schema, [fit_topics(words, rows, components) for words in dataset.words]
    )
    if not text.schema.inputs:
        raise InputError(
            f"No word of {listed(column.name for column in dataset.schema.texts)} occurs in two "
            "training rows, so there is nothing to learn from. Check dataset.text."
        )
    x = text.matrix(dataset.x, dataset.words)
    return replace(dataset, schema=text.schema, x=x, words=(), text=text)


def _schema(columns: ColumnRoles, parser: CellParser) -> Schema:
    inputs = tuple(typed.column for typed in columns.inputs)
    used = (*inputs, columns.time.column) if columns.time else inputs
    orders = {day_comes_first(parser.frame[c.name]) for c in used if c.kind == "date"} - {None}
    conventions = replace(
        parser.conventions,
        shown_decimal=parser.decimal,
        day_first=orders.pop() if len(orders) == 1 else None,
    )
    targets = tuple(typed.column.name for typed in columns.targets)
    return Schema(inputs, targets, columns.targets[0].column.levels, conventions)


def _possible_codes(rows: RowArrays, schema: Schema) -> list[PossibleCodes]:
    """List the values among the inputs and the targets that may be codes for "no value"."""
    numeric = {column.name for column in schema.inputs if column.kind == "numeric"}
    found = [possible_codes(rows["x"], schema.names[: len(schema.inputs)], numeric)]
    if not schema.classes:
        return [*found, possible_codes(rows["y"], schema.targets, schema.targets, targets=True)]
    return [*found, possible_classes(schema.classes, schema.targets)]


def _test_arrays(
    frame: pd.DataFrame, schema: Schema, time: Column | None, keys: SeriesKeys
) -> RowArrays:
    """Read the inputs, targets and times of the test table as the training table decided."""
    x, y = schema.matrix(frame), schema.target_matrix(frame)
    if y is None or np.isnan(y).all(axis=0).any():
        raise InputError(
            f"test rows need values of {listed(schema.targets)} to be scored. "
            "For rows without them, use psodbn predict after the search."
        )
    rows = {"x": x, "y": y}
    if time:
        rows["time"] = keys.times(frame, schema, schema.values(frame, [time])[:, 0])
    return rows


def _other_arrays(
    frame: pd.DataFrame, schema: Schema, group: str | None, keys: SeriesKeys, config: DatasetConfig
) -> RowArrays:
    """Return each row's number and, where the run has them, its texts, series and group."""
    rows = {"source": np.arange(1, len(frame) + 1)}
    if schema.texts:
        rows["text"] = schema.text_matrix(frame)
    if config.horizon:
        rows["series"] = keys.labels(frame)
    if group:
        if (cells := column_named(frame, group)) is None:  # a test table may lack it
            cells = pd.Series([""] * len(frame))
        rows["group"] = cells.astype("string[pyarrow]").to_numpy()
    return rows


def _number_new_classes(
    frame: pd.DataFrame, schema: Schema, codes: np.ndarray, notes: list[str]
) -> tuple[str, ...]:
    """Return the classes that only the test rows have, and give each its own negative code."""
    if not (new := codes < 0).any():
        return ()
    cells = frame[find(schema.targets[0], list(frame.columns), "dataset.target")]
    if not (codes >= 0).any():  # then the two files name the classes differently
        fix = f"No test row has one of {listed(schema.classes)}. Label both files alike."
        raise cell_error(cells, new, "is a class that no training row has", fix)
    indices, labels = parse_labels(cells[new], real=MISSING)
    codes[new] = -1 - indices
    note = (
        f"No training row has the class {listed(labels)}, so the {new.sum():,} test row(s) with "
        "it count as errors, and are not in the confusion matrix."
    )
    notes.append(Omission(note))
    return tuple(labels)


def _usable_in_order(rows: RowArrays, dropped: Counter[str], steps: bool) -> RowArrays:
    """Return the rows that hold anything, oldest first; the others are counted in `dropped`."""
    keep = np.isfinite(rows["y"]).sum(axis=1) > 0
    keep[~keep] = ~np.isnan(rows["x"][~keep]).all(axis=1)
    keep |= steps  # in a series, a blank row is still a step in time
    dropped["no inputs and no target"] += int((~keep).sum())
    order = np.flatnonzero(keep)
    if "time" in rows:
        order = order[~np.isnan(rows["time"][order])]
        dropped[NO_DATE] += int(keep.sum()) - len(order)
        if (np.diff(rows["time"][order]) <= 0).all():  # newest first, also within a day
            order = order[::-1]
        order = order[np.argsort(rows["time"][order], kind="stable")]
    if not len(order):
        raise InputError("no row has a value in dataset.time. Name another column.")
    if np.array_equal(order, np.arange(len(keep))):
        return rows
    return {key: values[order] for key, values in rows.items()}


def _add_row_notes(notes: list[str], rows: RowArrays, schema: Schema) -> None:
    if unlabelled := int(np.isnan(rows["y"]).all(axis=1).sum()):
        note = (
            f"{unlabelled:,} row(s) have no target, so they count as unlabelled and are not scored."
        )
        notes.append(Omission(note))
    if "none" in map(str.lower, schema.classes):
        notes.append("'None' is read as a class. If it means no label, list it in dataset.missing.")
    if "test" in rows and "series" not in rows:
        notes += repeated_test_notes(rows["x"], rows["test"])


def fingerprint_of(schema: Schema, *arrays: np.ndarray | None) -> str:
    """Return a hash of the names and numbers, by which a run recognises its data."""
    labels = [schema.names, schema.classes, *(column.levels for column in schema.inputs)]
    digest = hashlib.sha256(json.dumps([[*map(fold, names)] for names in labels]).encode())
    for array in (np.empty(0) if array is None else array for array in arrays):
        digest.update(str(array.shape).encode())
        for rows in row_blocks(array.shape):
            part = array[rows].astype("<f8", order="C")
            np.copyto(part, np.nan, where=np.isnan(part))  # one bit pattern
            digest.update(part.data)
    return digest.hexdigest()
