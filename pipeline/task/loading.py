"""From the user's file to a typed, labelled table."""

from pathlib import Path

import pandas as pd

from pipeline.disk import md5
from pipeline.files.layout import Reading
from pipeline.files.reader import read_table
from pipeline.settings.data import Column, Data
from pipeline.settings.params import Split
from pipeline.table.inference import infer_schema
from pipeline.table.keys import key_columns, read_keys
from pipeline.table.labels import target_column
from pipeline.table.notes import column_notes, reading_notes
from pipeline.table.schema import find_column
from pipeline.task.catalogue import choose_task
from pipeline.task.dataset import Dataset


def read_dataset(data: Data, split: Split, asking: bool = False) -> tuple[Dataset, pd.DataFrame]:
    """The typed table, and its labelled rows' cells as the file has them.

    `asking`: a target that could be classes or amounts is a question, as when a project starts.
    """
    path, reading = Path(data.path), Reading(data)
    with reading.explaining(path):
        raw = read_table(path, reading)
        names = list(raw.columns)
        target = find_column(data.target, names, "data.target")
        defaults = Column(missing=data.missing, decimal=data.decimal, date_order=data.date_order)
        own = {data.target: target}
        if data.duration:
            own[data.duration] = find_column(data.duration, names, "data.duration")
        columns = [target_column(raw[own[key]], data.columns.get(key), defaults) for key in own]
        kind = choose_task(raw[target], columns[0], data, asking)
        task, labelled, targets = kind.read(raw[list(own.values())], columns, data)
        reading.notes += column_notes(raw[target], columns[0])
        if unlabelled := int((~labelled).sum()):
            reading.notes.append(f"Rows left out because they have no label: {unlabelled:,}.")
        cells = raw[labelled].drop(columns=list(own.values()))

        declared = {name: column for name, column in data.columns.items() if name not in own}
        for name in key_columns(split, list(cells.columns)):
            if (column := declared.get(name, Column())).type is None:
                declared[name] = column.model_copy(update={"type": "id"})
        schema = infer_schema(cells, declared, defaults, separator=reading.separator)
        schema.target = target
        schema.names = names if data.names or data.header is False else None
        typed = [name for name, column in declared.items() if column.type]
        keys, features = read_keys(cells, schema, split, defaults, typed), schema.parse(cells)
    lines, notes = cells.index.to_numpy(), reading.notes + reading_notes(cells, schema)
    return Dataset(schema, task, features, targets, lines, keys, md5(path), notes), cells
