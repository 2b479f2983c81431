"""From the user's file to a typed, labelled table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import InputError, about
from pipeline.files import md5
from pipeline.params import Cell, Column, Data, Split
from pipeline.table.cells import to_categories, to_dates, to_numbers
from pipeline.table.dataset import Dataset, check_classes
from pipeline.table.inference import infer_schema
from pipeline.table.layout import Reading
from pipeline.table.reading import read_table
from pipeline.table.schema import Schema, find_column

_SMALLEST_CLASS = 3  # one row each for training, validation and test


def read_dataset(data: Data, split: Split) -> tuple[Dataset, pd.DataFrame]:
    """The typed table, and its labelled rows' cells as the file has them."""
    path, reading = Path(data.path), Reading(data)
    with about(path):
        raw = read_table(path, reading)
        names = list(raw.columns)
        target = find_column(data.target, names, "data.target")
        declared = dict(data.columns)
        labels, classes = _labels(raw[target], declared.pop(data.target, Column()))
        if unlabelled := int((labels < 0).sum()):
            reading.notes.append(f"Rows left out because they have no label: {unlabelled:,}.")
            raw, labels = raw[labels >= 0], labels[labels >= 0]

        if split.group:
            declared.setdefault(find_column(split.group, names, "split.group"), Column(type="id"))
        defaults = Column(missing=data.missing, decimal=data.decimal, date_order=data.date_order)
        cells = raw.drop(columns=target)
        schema = infer_schema(cells, declared, defaults)
        schema.target, schema.classes = target, classes
        schema.names = names if data.names or data.header is False else None
        key = _split_key(cells, schema, split)
        dataset = Dataset(schema, schema.parse(cells), labels, raw.index.to_numpy(), key, md5(path))
    dataset.notes = reading.notes
    dataset.positive_class(data.positive)  # a misspelt one is refused now, not after training
    return dataset, cells


def _labels(cells: pd.Series, column: Column) -> tuple[np.ndarray, list[Cell]]:
    codes, keys = to_categories(cells, column)
    counts = np.bincount(codes[codes >= 0], minlength=len(keys))
    numbers = pd.to_numeric(pd.Series(keys, dtype="str"), errors="coerce")
    if (
        len(keys) > 20
        and numbers.notna().all()
        and ((numbers % 1).any() or counts.min() < _SMALLEST_CLASS)
    ):
        raise InputError(
            f"the target {cells.name!r} looks continuous: it has {len(keys):,} different numbers. "
            "NAIM classifies, so cut it into classes or name another column in data.target."
        )
    check_classes(keys, repr(cells.name))
    classes: list[Any] = [_usual_spelling(cells[codes == code]) for code in range(len(keys))]
    if all(key.lstrip("-").isdecimal() and key == str(int(key)) for key in keys):
        classes = [int(key) for key in keys]
    if counts.min() < _SMALLEST_CLASS:
        rare = int(counts.argmin())
        raise InputError(
            f"the class {classes[rare]!r} of {cells.name!r} has {counts[rare]} row(s), too few to "
            f"split ({cells.index.name} {cells.index[codes == rare][0]}). Merge it with another, "
            "or list it under the target's `missing` in data.columns to leave its rows out."
        )
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return np.append(np.argsort(order), -1)[codes], [classes[i] for i in order]


def _usual_spelling(cells: pd.Series) -> Cell:
    usual = cells.mode().tolist()[0]
    return usual if isinstance(usual, bool | float) else str(usual).strip()


def _split_key(cells: pd.DataFrame, schema: Schema, split: Split) -> np.ndarray:
    if split.group:
        name = find_column(split.group, list(cells.columns), "split.group")
        codes = to_categories(cells[name], schema.columns[name]).codes
        return np.where(codes < 0, -1.0 - np.arange(len(codes)), codes)  # no group: one of its own
    if split.time:
        name = find_column(split.time, list(cells.columns), "split.time")
        column = schema.columns[name]
        is_date = column.type == "date" or cells[name].astype("str").str.contains(r"\d[-/]\d").any()
        times = (
            to_dates(cells[name], column)
            if is_date
            else to_numbers(cells[name], column, lambda: None)
        )
        if np.isnan(times).any():
            where = f"{cells.index.name} {cells.index[np.isnan(times)][0]}"
            raise InputError(f"split.time needs a time in every row; {name!r} has none on {where}.")
        return times
    return np.zeros(len(cells))
