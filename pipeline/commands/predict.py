"""`naim predict`: a file of new rows to a file of predictions, in bounded memory."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline import paths
from pipeline.disk import read_json
from pipeline.errors import InputError, about
from pipeline.evaluation.drift import Drift
from pipeline.files.layout import Reading
from pipeline.files.reader import is_empty, read_chunks
from pipeline.files.writing import write_chunks
from pipeline.model.storage import load_model
from pipeline.model.trained import TrainedModel
from pipeline.settings.checking import checked
from pipeline.settings.data import FileOptions
from pipeline.table.cells import category_key
from pipeline.table.schema import find_column, locate

_MOST_NUMBERS_A_CHUNK = 5_000_000


def run(arguments: Namespace) -> None:
    source: Path = arguments.file
    if arguments.output.exists() and source.exists() and arguments.output.samefile(source):
        raise InputError(f"The output would overwrite {source}. Name another file.")
    folder = arguments.model or _champion()
    model = load_model(folder)
    for column in model.schema.columns.values():
        column.decimal = arguments.decimal or column.decimal
        column.date_order = arguments.date_order or column.date_order
        column.missing = [*column.missing, *arguments.missing]
    given = {
        name: value for name, value in vars(arguments).items() if name in FileOptions.model_fields
    }
    options = checked(FileOptions, given | {"names": arguments.names or model.schema.names})
    reading, drift = Reading(options, model.schema.target), Drift(model)

    rows = write_chunks(arguments.output, _predictions(model, reading, drift, arguments))
    for note in reading.notes:
        print(note, file=sys.stderr)
    if findings := drift.findings():
        print("Compared with the training data:", *findings, sep="\n  ", file=sys.stderr)
    print(f"Wrote {rows:,} prediction(s) of {folder} to {arguments.output}")


def _champion() -> Path:
    if not paths.CHAMPION.is_file():
        raise InputError(
            f"There is no champion here ({paths.CHAMPION}). In a project, run `dvc repro` or "
            "`dvc pull` first; elsewhere, name a model's folder with --model."
        )
    return paths.MODELS / str(read_json(paths.CHAMPION)["model"])


def _predictions(
    model: TrainedModel, reading: Reading, drift: Drift, arguments: Namespace
) -> Iterator[pd.DataFrame]:
    schema = model.schema
    absent = [find_column(name, schema.features, "--absent") for name in arguments.absent]
    explain = arguments.explain or arguments.explain_class is not None
    label = _class(model, arguments.explain_class)
    step = max(
        1, _MOST_NUMBERS_A_CHUNK // (len(model.classes) * (len(schema.features) if explain else 1))
    )
    with about(arguments.file):
        for chunk in read_chunks(arguments.file, reading):
            names = list(chunk.columns)
            carried = [names[place] for place in locate(schema.ids, names).values()]
            carried += [find_column(name, names, "--keep") for name in arguments.keep]
            # In a file of features alone, bare separators are a row with nothing observed.
            if len(locate(schema.features, names)) < len(names):
                chunk = chunk[~is_empty(chunk)]
            features = schema.parse(chunk, absent)
            drift.count(features)
            for start in range(0, max(1, len(chunk)), step):
                rows = slice(start, start + step)
                table = model.predictions(features.rows(rows))
                if explain:
                    empty, contributions = model.explain(features.rows(rows), label)
                    table["empty_row_probability"] = empty
                    table = table.join(
                        pd.DataFrame(contributions, columns=schema.features).add_prefix(
                            "contribution_"
                        )
                    )
                ids = chunk[list(dict.fromkeys(carried))].iloc[rows].reset_index(drop=True)
                yield ids.rename(columns={name: f"{name}_input" for name in table}).join(table)


def _class(model: TrainedModel, label: str | None) -> int | None:
    if label is None:
        return None
    matches = np.flatnonzero(
        [category_key(name) == category_key(label) for name in model.classes.tolist()]
    )
    if not len(matches):
        raise InputError(
            f"--explain-class is {label!r}, but the classes are {model.classes.tolist()}."
        )
    return int(matches[0])
