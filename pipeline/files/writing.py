"""Writing a table as CSV or Parquet: chunk by chunk, and all or nothing."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from pipeline.disk import atomic
from pipeline.errors import InputError


def write_chunks(path: Path, chunks: Iterator[pd.DataFrame]) -> int:
    """Returns the number of rows. There must be a first chunk, though it may be empty."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"The output's name must end in .csv or .parquet, unlike {path}.")
    frames = map(_for_spreadsheets, chunks) if suffix == ".csv" else map(_with_fixed_types, chunks)
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first, rows = next(tables), 0
    writer = csv.CSVWriter if suffix == ".csv" else parquet.ParquetWriter
    with atomic(path) as partial, writer(str(partial), first.schema) as file:
        for table in chain([first], tables):
            file.write_table(table)
            rows += len(table)
    return rows


def _with_fixed_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns whose type Arrow would guess from each chunk's cells become text."""
    loose = [name for name, dtype in frame.dtypes.items() if dtype in (object, "category")]
    return frame.astype(dict.fromkeys(loose, "str"))


def _for_spreadsheets(frame: pd.DataFrame) -> pd.DataFrame:
    text = {
        name: _inert(cells.astype("str"))
        for name, cells in frame.items()
        if cells.dtype.kind in "Ob"
    }
    frame = pd.DataFrame({name: text.get(name, cells) for name, cells in frame.items()}, copy=False)
    return frame.set_axis(_inert(pd.Series(frame.columns, dtype="str")).tolist(), axis=1)


def _inert(text: pd.Series) -> pd.Series:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    risky = text.str.match(r"\s*[=+\-@].")
    if not risky.any():
        return text
    return text.mask(risky & ~text.str.fullmatch(r"\s*[-+]\d+(\.\d*)?"), "'" + text)
