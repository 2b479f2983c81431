"""From the user's file to a typed, labelled table."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.disk import md5
from pipeline.errors import InputError, about
from pipeline.files.layout import Reading
from pipeline.files.reader import read_table
from pipeline.settings.data import Column, Data
from pipeline.settings.params import Split
from pipeline.table.cells import to_categories
from pipeline.table.dataset import Dataset
from pipeline.table.dates import to_dates
from pipeline.table.inference import infer_schema
from pipeline.table.labels import read_classes, target_column
from pipeline.table.notes import column_notes, reading_notes
from pipeline.table.numbers import to_numbers
from pipeline.table.schema import Schema, find_column


def read_dataset(data: Data, split: Split) -> tuple[Dataset, pd.DataFrame]:
    """The typed table, and its labelled rows' cells as the file has them."""
    path, reading = Path(data.path), Reading(data)
    with about(path):
        raw = read_table(path, reading)
        names = list(raw.columns)
        target = find_column(data.target, names, "data.target")
        declared = dict(data.columns)
        defaults = Column(missing=data.missing, decimal=data.decimal, date_order=data.date_order)
        column = target_column(raw[target], declared.pop(data.target, None), defaults)
        labels, classes = read_classes(raw[target], column)
        reading.notes += column_notes(raw[target], column)
        if unlabelled := int((labels < 0).sum()):
            reading.notes.append(f"Rows left out because they have no label: {unlabelled:,}.")
            raw, labels = raw[labels >= 0], labels[labels >= 0]

        if split.group:
            declared.setdefault(find_column(split.group, names, "split.group"), Column(type="id"))
        cells = raw.drop(columns=target)
        schema = infer_schema(cells, declared, defaults, separator=reading.separator)
        schema.target, schema.classes = target, classes
        schema.names = names if data.names or data.header is False else None
        key = _split_key(cells, schema, split)
        dataset = Dataset(schema, schema.parse(cells), labels, raw.index.to_numpy(), key, md5(path))
    dataset.notes = reading.notes + reading_notes(cells, schema)
    dataset.positive_class(data.positive)  # a misspelt one is refused now, not after training
    return dataset, cells


def _split_key(cells: pd.DataFrame, schema: Schema, split: Split) -> np.ndarray:
    if split.group:
        name = find_column(split.group, list(cells.columns), "split.group")
        codes = to_categories(cells[name], schema.columns[name]).codes
        return np.where(codes < 0, -1.0 - np.arange(len(codes)), codes)  # no group: one of its own
    if split.time:
        name = find_column(split.time, list(cells.columns), "split.time")
        column = schema.columns[name]
        is_date = column.type == "date" or cells[name].astype("str").str.contains(r"\d[-/]\d").any()
        times = to_dates(cells[name], column) if is_date else to_numbers(cells[name], column)
        if np.isnan(times).any():
            where = f"{cells.index.name} {cells.index[np.isnan(times)][0]}"
            raise InputError(f"split.time needs a time in every row; {name!r} has none on {where}.")
        return times
    return np.zeros(len(cells))
