"""From a config to the data that it names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.config.rfid import RfidConfig
from psodbn_cli.data.dataset import Dataset, build_dataset
from psodbn_cli.data.rfid.point_files import file_column, joined_files
from psodbn_cli.data.rfid.survey import Survey, build_survey
from psodbn_cli.data.rfid.warehouse import Warehouse
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.table import Table
from psodbn_cli.errors import InputError
from psodbn_cli.io.builtin import read_builtin
from psodbn_cli.io.layout import ReadOptions
from psodbn_cli.io.reading import read_frame, read_sibling, read_table

Loaded: TypeAlias = pd.DataFrame | Table  # a table in memory, or a file that was already read

_LOG_SUFFIXES = {".csv", ".tsv", ".txt", ".log", ".dat", ".gz", ".xlsx", ".xls", ".parquet", ".mat"}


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
    positions = None
    if settings.positions_path:
        options = ReadOptions(encoding=settings.encoding, expected=settings.target)
        positions = read_table(settings.positions_path, options)
    of_files = positions if positions and file_column(positions) else None

    def joined(path: Path | None, read: Callable[[Path], Table]) -> Table | None:
        """Return the table of a folder or a pattern, or None if the path is one file's."""
        if path is None or (files := survey_files(path)) == [path]:
            return None
        files = [file for file in files if file != settings.positions_path]
        if not files:
            raise InputError(f"There are no data files at {path}.")
        return joined_files({file: read(file) for file in files}, of_files, str(path))

    def read_test(schema: Schema) -> Table | None:
        tests = joined(settings.test_path, partial(read_sibling, schema=schema))
        return tests or _test_table(settings, schema)

    path = settings.path if frame is None else None
    files = joined(path, partial(read_table, options=_read_options(settings)))
    by_tag = None if files and of_files else positions
    return build_survey(files or _training_table(settings, frame), settings, read_test, by_tag)


def survey_files(path: Path) -> list[Path]:
    """Return the data files in a folder or matching a pattern, or else the path itself."""
    if path.is_dir():
        found = [file for file in path.iterdir() if file.suffix.lower() in _LOG_SUFFIXES]
    elif not path.exists() and set("*?") & set(str(path)):
        found = [*Path(path.anchor).glob(str(path.relative_to(path.anchor)).replace("[", "[[]"))]
    else:
        return [path]
    return sorted(
        file for file in found if file.is_file() and not file.name.startswith((".", "~$"))
    )


def _training_table(config: DatasetConfig, frame: Loaded | None) -> Table:
    if isinstance(frame, Table):
        return frame
    if frame is not None:
        return read_frame(frame, config.footer_rows)
    assert config.path is not None
    return read_table(config.path, _read_options(config))


def _read_options(config: DatasetConfig) -> ReadOptions:
    return ReadOptions(
        sheet=config.sheet,
        encoding=config.encoding,
        header=config.header,
        expected=config.target,
        title_rows=config.title_rows,
        unit_rows=config.unit_rows,
        footer_rows=config.footer_rows,
    )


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
