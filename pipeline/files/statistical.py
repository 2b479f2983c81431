"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import InputError
from pipeline.files.layout import Reading, checked_names, chunk_rows, numbered
from pipeline.files.words import Coded

_CHUNKS_AT_ONCE = 5  # each call reads a compressed file from its start


def read_statistical(extension: str, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{extension}")
    options = {"encoding": reading.options.encoding}
    try:
        _, about = read(str(path), metadataonly=True, **options)
        names = checked_names(about.column_names)
        reading.check_size((about.number_rows or 0) * len(names))
        step = _CHUNKS_AT_ONCE * chunk_rows(len(names))
        for done in count(0, step):
            frame, _ = read(str(path), row_offset=done, row_limit=step, **options)
            for name, labels in about.variable_value_labels.items():
                frame[name] = _with_labels(frame[name], labels)
            yield numbered(frame, names, done)
            if len(frame) < step or done + step == about.number_rows:
                return
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"the file is damaged, or its text needs data.encoding (--encoding): {error}."
        ) from None


def _with_labels(cells: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """A labelled number keeps both its faces, as only the schema knows which one counts."""
    labelled = {
        value: label if isinstance(value, str) else Coded(value, label)
        for value, label in labels.items()
    }
    return pd.Series([labelled.get(cell, cell) for cell in cells.tolist()], dtype=object)
