"""`naim predict`: a file of new rows to a file of predictions, in bounded memory."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pipeline.commands.champion import model_folder
from pipeline.commands.new_file import reading_for
from pipeline.errors import InputError
from pipeline.files.layout import Reading
from pipeline.files.reader import is_empty, read_chunks
from pipeline.files.writing import write_chunks
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.storage import load_model
from pipeline.predictor.drift import Drift
from pipeline.predictor.shift import Shift
from pipeline.predictor.suggestions import options_from_texts
from pipeline.table.schema import find_column, locate

_MOST_NUMBERS_A_CHUNK = 5_000_000


def run(arguments: Namespace) -> None:
    source, output = arguments.file, arguments.output.resolve()  # as in nodir/../own.csv
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"The output would overwrite {source}. Name another file.")
    folder = model_folder(arguments.model)
    model = load_model(folder)
    if arguments.times:
        model = replace(model, task=model.task.by_times(arguments.times))
    reading = reading_for(model.schema, arguments)
    drift, shift = Drift(model, model.reference), Shift(model, model.reference)

    rows = write_chunks(output, _predictions(model, reading, drift, shift, arguments))
    for note in reading.notes:
        print(note, file=sys.stderr)
    if findings := shift.findings() + drift.findings():
        print("Compared with the training data:", *findings, sep="\n  ", file=sys.stderr)
    print(f"Wrote {rows:,} prediction(s) of {folder} to {arguments.output}")


def _carried_ids(ids: list[str], names: list[str], reading: Reading) -> list[str]:
    places = locate(ids, names)
    for name in ids:
        note = f"The file has no column {name!r} to copy to the output; --keep names another."
        if name not in places and note not in reading.notes:
            reading.notes.append(note)
    return [names[place] for place in places.values()]


def _predictions(
    model: NAIMPredictor, reading: Reading, drift: Drift, shift: Shift, arguments: Namespace
) -> Iterator[pd.DataFrame]:
    schema = model.schema
    absent = [find_column(name, schema.features, "--absent") for name in arguments.absent]
    explain = arguments.explain or arguments.explain_class is not None
    options = None
    if arguments.suggest or arguments.cost or arguments.panel:
        options = options_from_texts(schema.features, arguments.cost, arguments.panel)
    numbers_a_row = model.head.width * (len(schema.features) if explain or options else 1)
    step = max(1, _MOST_NUMBERS_A_CHUNK // numbers_a_row)
    with reading.explaining(arguments.file):
        for chunk in read_chunks(arguments.file, reading):
            names = list(chunk.columns)
            carried = _carried_ids(schema.ids, names, reading)
            carried += [find_column(name, names, "--keep") for name in arguments.keep]
            # In a file of features alone, bare separators are a row with nothing observed.
            if len(locate(schema.features, names)) < len(names):
                chunk = chunk[~is_empty(chunk)]
            features = schema.parse(chunk, absent)
            drift.count(features)
            for start in range(0, max(1, len(chunk)), step):
                rows = slice(start, start + step)
                table = model.predictions(features.rows(rows), arguments.level, options)
                shift.count(features.rows(rows), table)
                if explain:
                    empty, contributions = model.explain(
                        features.rows(rows), arguments.explain_class
                    )
                    table[f"empty_row_{model.task.explained_name}"] = empty
                    table = table.join(
                        pd.DataFrame(contributions, columns=schema.features).add_prefix(
                            "contribution_"
                        )
                    )
                ids = chunk[list(dict.fromkeys(carried))].iloc[rows].reset_index(drop=True)
                yield ids.rename(columns={name: f"{name}_input" for name in table}).join(table)
