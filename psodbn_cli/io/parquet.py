"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from psodbn_cli.data.limits import check_size
from psodbn_cli.data.names import listed
from psodbn_cli.data.notes import Omission
from psodbn_cli.data.table import Table, plain_frame

BATCH_ROWS = 2**16


def read_parquet(path: Path) -> Iterator[Table]:
    """Read a Parquet file in pieces. A pandas index comes first, as in the frame's CSV file."""
    import pyarrow.parquet

    with (
        path.open("rb") as stream,  # Arrow cannot itself open a path that is not UTF-8
        # In nanoseconds, the default, Spark's dates wrap around after the year 2262.
        pyarrow.parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us") as file,
    ):
        schema = file.schema_arrow
        check_size(file.metadata.num_rows, len(schema))
        unread = [
            column.name
            for column in schema
            if pa.types.is_nested(column.type) or "binary" in str(column.type)
        ]
        names = [name for name in schema.names if name not in unread]
        notes = (Omission(f"Skipped {listed(unread)}: lists or bytes."),) if unread else ()
        whole = {pa.int64(): pd.Int64Dtype()}  # or one blank would round long IDs
        batches = file.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
        index, start = (schema.pandas_metadata or {}).get("index_columns", []), 0
        for batch in batches if file.metadata.num_rows else [schema.empty_table().select(names)]:
            frame = batch.to_pandas(ignore_metadata=True, types_mapper=whole.get, use_threads=False)
            frame = plain_frame(_with_index(frame, index, start))
            yield Table(frame, notes=notes, size=batch.nbytes)
            start += len(frame)


def _with_index(frame: pd.DataFrame, index: list[Any], start: int) -> pd.DataFrame:
    """Restore the index that pandas describes in a Parquet file, for the rows from `start` on."""
    if index and isinstance(span := index[0], dict):  # a range is stored as its ends alone
        values = span["start"] + span["step"] * np.arange(start, start + len(frame))
        return frame.set_axis(pd.Index(values, name=span["name"]))
    if not (stored := [name for name in index if name in frame]):
        return frame
    names = [None if name.startswith("__index_level_") else name for name in stored]
    return frame.set_index(stored).rename_axis(names)
