"""The one reader: any supported file becomes frames of cells as typed, indexed by line."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import pandas as pd
import pyarrow as pa
import python_calamine
from pyarrow import parquet

from pipeline.errors import InputError
from pipeline.files.delimited import read_delimited
from pipeline.files.layout import SAMPLE_ROWS, Reading, checked_names, locate_header, to_frame

MAX_CELLS = 200_000_000
_PARQUET_CHUNK_CELLS = 2_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (
    *(EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile),
    *(pa.ArrowInvalid, python_calamine.CalamineError),
)


def read_table(path: Path, reading: Reading) -> pd.DataFrame:
    """The whole table, without its empty rows."""
    chunks, cells = [], 0
    for chunk in read_chunks(path, reading, MAX_CELLS):
        _check_size(cells := cells + chunk.size, MAX_CELLS)
        chunks.append(chunk[~is_empty(chunk)])
    return pd.concat(chunks)


def read_chunks(
    path: Path, reading: Reading, max_cells: int | None = None
) -> Iterator[pd.DataFrame]:
    """The table in pieces of bounded size. There is always at least one."""
    if not path.is_file():
        raise InputError("there is no such file.")
    try:
        with _open(path, reading) as (file, suffix):
            if suffix in (".parquet", ".pq"):
                yield from _read_parquet(file, max_cells)
                return
            chunks = (_read_workbook if suffix in _WORKBOOKS else read_delimited)(file, reading)
            last = next(chunks)
            for chunk in chunks:
                yield last
                last = chunk
            yield _without_footer(last, reading)
    except _DAMAGE as error:
        raise InputError(f"the file is damaged or cut short ({error}).") from None
    if reading.skipped:
        lines = ", ".join(map(str, reading.skipped[:10]))
        reading.notes.append(f"Bad rows left out: {len(reading.skipped)} (line {lines}).")


def is_empty(frame: pd.DataFrame) -> "pd.Series[bool]":
    """Which rows of a text file hold separators and nothing else."""
    empty = pd.Series(frame.index.name == "line", index=frame.index)
    for name in frame:
        if not empty.any():
            break
        empty &= frame[name].str.strip() == ""
    return empty


def _check_size(cells: int, limit: int | None) -> None:
    if limit and cells > limit:
        raise InputError(f"the table has more than {limit:,} cells, the limit. Train on a sample.")


@contextmanager
def _open(path: Path, reading: Reading) -> Iterator[tuple[BinaryIO, str]]:
    """The bytes after decompression, and the suffix that tells their format."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with _OPENERS.get(suffix, open)(path, "rb") as file:
            yield file, Path(path.stem).suffix.lower() if suffix in _OPENERS else suffix
        return
    with zipfile.ZipFile(path) as archive:
        by_size = sorted(archive.infolist(), key=lambda member: -member.file_size)
        name = _choose([m.filename for m in by_size if not m.is_dir()], "file", reading)
        with archive.open(name) as member:
            yield cast(BinaryIO, member), Path(name).suffix.lower()


def _choose(names: list[str], what: str, reading: Reading) -> str:
    wanted = reading.options.sheet
    if not names or (wanted and wanted not in names):
        raise InputError(f"it holds no {what} named {wanted!r} (data.sheet), only {names}.")
    if not wanted and len(names) > 1:
        reading.notes.append(f"Read the {what} {names[0]!r}; data.sheet (--sheet) picks another.")
    return wanted or names[0]


def _read_parquet(file: BinaryIO, max_cells: int | None) -> Iterator[pd.DataFrame]:
    table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
    names = checked_names(table.schema_arrow.names)
    _check_size(table.metadata.num_rows * len(names), max_cells)
    batches = table.iter_batches(max(1, _PARQUET_CHUNK_CELLS // len(names)))
    first = 1
    for batch in batches if table.metadata.num_rows else [table.schema_arrow.empty_table()]:
        # Integers with gaps would become floats, which cannot hold long ids.
        frame = batch.to_pandas(
            ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get
        )
        frame.columns, frame.index = names, pd.RangeIndex(first, first + len(frame), name="row")
        first += len(frame)
        yield frame


def _read_workbook(file: BinaryIO, reading: Reading) -> Iterator[pd.DataFrame]:
    workbook = python_calamine.CalamineWorkbook.from_filelike(file)
    sheet = workbook.get_sheet_by_name(
        _choose(workbook.sheet_names, "sheet", reading), load_merged_cells=False
    )
    _check_size(sheet.height * sheet.width, MAX_CELLS)
    cells = sheet.to_python(skip_empty_area=False)
    rows = [
        (line, list(map(_as_typed, row[sheet.start[1] :])))
        for line, row in enumerate(cells, 1)
        if sheet.start
    ]
    names, first = locate_header(rows[:SAMPLE_ROWS], reading)
    yield to_frame(rows[first - 1 :], names, reading)


def _as_typed(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _without_footer(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Drop empty rows at the end, and refuse a row of totals."""
    filled = frame.index[~is_empty(frame)]
    if len(filled) == 0:
        return frame
    frame = frame.loc[: filled[-1]]
    totals = frame.iloc[:, 0].str.fullmatch(r"\s*((grand )?totals?|sum):?\s*", case=False)
    if len(frame) > 2 and totals.iloc[-1] and totals.sum() == 1:
        reading.bad_row(filled[-1], "looks like a row of totals")
        return frame.iloc[:-1]
    return frame
