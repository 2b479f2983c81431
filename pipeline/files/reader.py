"""The one reader: any supported file becomes frames of cells as typed, indexed by line or row."""

import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine

from pipeline.errors import InputError
from pipeline.files.archives import first_bytes, on_disk, unpacked
from pipeline.files.columnar import read_feather, read_parquet
from pipeline.files.delimited import read_text
from pipeline.files.json_rows import read_json_lines, read_json_list
from pipeline.files.layout import Reading
from pipeline.files.statistical import read_statistical
from pipeline.files.workbook import read_workbook

MAX_CELLS = 200_000_000
MAX_LONG_TEXT = 400 << 20  # bytes, beyond what ordinary cells take
_ORDINARY_CELL = 64
_JSON_START = rb"(\xef\xbb\xbf)?\s*"
# By a file's first bytes, as names often lie. Any other file is delimited text, or is refused.
_READERS: dict[bytes, Callable[[Path, Reading], Iterator[pd.DataFrame]]] = {
    rb"PAR1[\x00-\x08\x15\x19]": read_parquet,
    rb"ARROW1\0": read_feather,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_workbook,
    rb"\$FL[23]": partial(read_statistical, "sav"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": partial(read_statistical, "dta"),
    rb"\0{12}\xc2\xea\x81\x60": partial(read_statistical, "sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": partial(read_statistical, "xport"),
    _JSON_START + rb"\[\s*[\[\]{]": read_json_list,
    _JSON_START + rb'\{\s*["}]': read_json_lines,
}
_DAMAGE = (
    *(EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError),
    *(pa.ArrowInvalid, python_calamine.CalamineError),
)


def read_table(path: Path, reading: Reading) -> pd.DataFrame:
    """The whole table, without its empty rows."""
    reading.max_cells = MAX_CELLS
    chunks, cells, size = [], 0, 0
    for chunk in read_chunks(path, reading):
        reading.check_size(cells := cells + chunk.size)
        size += chunk.memory_usage().sum()
        if size - _ORDINARY_CELL * cells > MAX_LONG_TEXT:
            raise InputError(
                f"the table holds more than {MAX_LONG_TEXT >> 20} MB of long text, the limit. "
                "Save it without its columns of free text."
            )
        chunks.append(chunk[~is_empty(chunk)])
    table = pd.concat(chunks)
    # Joining chunks whose categories differ forgets that the file declared them.
    return table.astype(dict.fromkeys(chunks[0].select_dtypes("category"), "category"))


def read_chunks(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """The table in pieces of bounded size. There is always at least one."""
    if not path.is_file():
        raise InputError("there is no such file.")
    try:
        chunks = _chunks(path, reading)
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


def is_empty(frame: pd.DataFrame) -> np.ndarray:
    """Which rows of a text file or a sheet hold nothing at all."""
    empty = np.full(len(frame), frame.index.name == "line")
    for name in frame:
        if not empty.any():
            break
        empty[empty] = frame[name][empty].astype("str").str.strip() == ""
    return empty


def _chunks(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    with unpacked(path, reading) as file:
        head = first_bytes(file)
        for magic, read in _READERS.items():
            if re.match(magic, head):
                with on_disk(file, path) as whole:
                    yield from read(whole, reading)
                return
        yield from read_text(file, reading)


def _without_footer(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Drop empty rows at the end, and refuse a row of totals."""
    filled = frame.index[~is_empty(frame)]
    if len(filled) == 0 or frame.index.name != "line":
        return frame
    frame = frame.loc[: filled[-1]]
    first_cells = frame.iloc[:, 0].astype("str")
    totals = first_cells.str.fullmatch(r"\s*((grand )?totals?|sum):?\s*", case=False)
    if len(frame) > 2 and totals.iloc[-1] and totals.sum() == 1:
        reading.bad_row(filled[-1], "looks like a row of totals")
        return frame.iloc[:-1]
    return frame
