"""The data that a finished run learnt from, read again."""

import numpy as np

from psodbn_cli.config.loading import build_config, read_settings
from psodbn_cli.data.dataset import Dataset
from psodbn_cli.data.rfid.survey import Survey
from psodbn_cli.errors import InputError
from psodbn_cli.evaluation.plan import read_data
from psodbn_cli.report.record import Record
from psodbn_cli.runs.format1 import upgraded, with_pins
from psodbn_cli.runs.identity import is_same_data
from psodbn_cli.store.folder import CONFIG


def read_source(record: Record) -> tuple[Dataset, np.ndarray]:
    """Return the run's dataset, and the mask of the rows that its saved model was trained on."""
    manifest, source = upgraded(record.manifest, record.home), record.home.path / CONFIG
    settings = read_settings(source) if source.exists() else manifest.config
    config = with_pins(build_config(settings, str(source), in_memory=True), manifest)
    if not (config.dataset.path or config.dataset.builtin):
        raise InputError("The run's data was a table in memory.")
    data = read_data(config)
    if not is_same_data(manifest, dataset := data.dataset if isinstance(data, Survey) else data):
        raise InputError(f"{config.dataset.path or record.source} has changed since the run.")
    tested = dataset.given_test
    if tested is None:
        rows = record.rows_of("test")
        tested = np.isin(dataset.source_rows, rows["row"] if len(rows) else [])
    return dataset, dataset.labelled & ~tested
