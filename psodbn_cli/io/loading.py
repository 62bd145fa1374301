"""From a config to the data that it names."""

from dataclasses import replace
from functools import partial
from typing import TypeAlias

import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.data.dataset import Dataset, build_dataset
from psodbn_cli.data.layout import ReadOptions
from psodbn_cli.data.rfid.survey import Survey, build_survey
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.table import Table
from psodbn_cli.io.builtin import read_builtin
from psodbn_cli.io.reading import read_frame, read_sibling, read_table

Loaded: TypeAlias = pd.DataFrame | Table  # a table in memory, or a file that was already read


def load_dataset(
    config: DatasetConfig, reads_text: bool = False, *, frame: Loaded | None = None
) -> Dataset:
    """Read and type the table that a config names, or `frame` in its place.

    With `reads_text`, free text is an input, and the caller must use `with_topics` on each split.
    """
    if frame is None and config.builtin is not None:
        table, targets, classes = read_builtin(config.builtin)
        table = replace(table, source=config.builtin)
        config = config.model_copy(update={"target": config.target or targets})
        if classes and config.target == targets and config.task is None:
            config = config.model_copy(update={"task": "classification"})
    else:
        table = _training_table(config, frame)
    return build_dataset(table, config, reads_text, partial(_test_table, config))


def load_survey(config: RfidConfig, *, frame: Loaded | None = None) -> Survey:
    """Read or simulate the survey that a config names, or type `frame` in its place."""
    settings = config.dataset
    if frame is None and settings.builtin is not None:
        references, tags = Warehouse(config.simulator).survey(config.seed)
        table = Table(references, source=settings.builtin)
        return build_survey(table, settings, lambda _: Table(tags))
    table, positions = _training_table(settings, frame), None
    if settings.positions_path:
        options = ReadOptions(encoding=settings.encoding, expected=settings.target)
        positions = read_table(settings.positions_path, options)
    return build_survey(table, settings, partial(_test_table, settings), positions)


def _training_table(config: DatasetConfig, frame: Loaded | None) -> Table:
    if isinstance(frame, Table):
        return frame
    if frame is not None:
        return read_frame(frame, config.footer_rows)
    assert config.path is not None
    options = ReadOptions(
        sheet=config.sheet,
        encoding=config.encoding,
        header=config.header,
        expected=config.target,
        title_rows=config.title_rows,
        unit_rows=config.unit_rows,
        footer_rows=config.footer_rows,
    )
    return read_table(config.path, options)


def _test_table(config: DatasetConfig, schema: Schema) -> Table | None:
    path = config.test_path or (config.test_sheet and config.path)
    if not path:
        return None
    if path == config.path:  # the training sheet is the last one to test on
        schema = replace(schema, conventions=replace(schema.conventions, sheet=None))
    table = read_sibling(path, schema, config.test_sheet)
    if config.test_path:
        return table
    return replace(table, source=f"{path}, sheet {config.test_sheet!r}")
