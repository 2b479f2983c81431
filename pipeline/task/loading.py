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
from pipeline.table.dates import to_dates
from pipeline.table.inference import infer_schema
from pipeline.table.labels import read_classes, target_column
from pipeline.table.notes import column_notes, reading_notes
from pipeline.table.numbers import to_numbers
from pipeline.table.schema import Schema, find_column
from pipeline.table.splits import Keys
from pipeline.task.classification import Classification
from pipeline.task.dataset import Dataset


def read_dataset(data: Data, split: Split) -> tuple[Dataset, pd.DataFrame]:
    """The typed table, and its labelled rows' cells as the file has them."""
    path, reading = Path(data.path), Reading(data)
    with about(path):
        raw = read_table(path, reading)
        names = list(raw.columns)
        target = find_column(data.target, names, "data.target")
        task, labelled, targets = Classification.read(raw[[target]], data)
        if unlabelled := int((~labelled).sum()):
            reading.notes.append(f"Rows left out because they have no label: {unlabelled:,}.")
        cells = raw[labelled].drop(columns=target)

        declared = {name: column for name, column in data.columns.items() if name != data.target}
        if split.group:
            declared.setdefault(find_column(split.group, names, "split.group"), Column(type="id"))
        defaults = Column(missing=data.missing, decimal=data.decimal, date_order=data.date_order)
        schema = infer_schema(cells, declared, defaults)
        schema.target = target
        schema.names = names if data.names or data.header is False else None
        keys, features = _keys(cells, schema, split), schema.parse(cells)
    lines = cells.index.to_numpy()
    return Dataset(schema, task, features, targets, lines, keys, md5(path), reading.notes), cells


def _keys(cells: pd.DataFrame, schema: Schema, split: Split) -> Keys:
    keys = Keys()
    if split.group:
        name = find_column(split.group, list(cells.columns), "split.group")
        codes = to_categories(cells[name], schema.columns[name]).codes
        keys.groups = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # none: one of its own
    if split.time:
        keys.times = _times(
            cells[find_column(split.time, list(cells.columns), "split.time")], schema
        )
    return keys


def _times(cells: pd.Series, schema: Schema) -> np.ndarray:
    column = schema.columns[str(cells.name)]
    is_date = column.type == "date" or cells.astype("str").str.contains(r"\d[-/]\d").any()
    times = to_dates(cells, column) if is_date else to_numbers(cells, column)
    if np.isnan(times).any():
        where = f"{cells.index.name} {cells.index[np.isnan(times)][0]}"
        raise InputError(
            f"split.time needs a time in every row; {cells.name!r} has none on {where}."
        )
    return times
