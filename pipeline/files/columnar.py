"""Parquet and Feather."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from pipeline.files.layout import Reading, checked_names, chunk_rows, numbered


def read_parquet(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as table:
        schema = table.schema_arrow
        reading.check_size(table.metadata.num_rows * len(schema))
        yield from _frames(table.iter_batches(chunk_rows(len(schema))), schema)


def read_feather(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    with pa.OSFile(str(path)) as file:
        table = pa.ipc.open_file(file)
        batches = map(table.get_batch, range(table.num_record_batches))
        yield from _frames(batches, table.schema)


def _frames(batches: Iterable[Any], schema: Any) -> Iterator[pd.DataFrame]:
    names, done = checked_names(schema.names), 0
    for batch in batches:
        yield numbered(batch.to_pandas(ignore_metadata=True, types_mapper=_dtype), names, done)
        done += len(batch)
    if not done:
        yield numbered(schema.empty_table().to_pandas(types_mapper=_dtype), names, 0)


def _dtype(kind: Any) -> Any:
    """Arrow's own type where NumPy's would vary with the chunk: integers with gaps are floats."""
    is_a = pa.types
    exact = is_a.is_integer, is_a.is_boolean, is_a.is_decimal, is_a.is_date, is_a.is_time
    return pd.ArrowDtype(kind) if any(test(kind) for test in exact) else None
