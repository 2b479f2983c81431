"""Rows as a request brings them, where an omitted key is a missing value."""

import difflib
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import InputError, suggestion
from pipeline.files.layout import checked_names
from pipeline.files.words import name_key
from pipeline.table.schema import Features, Schema, locate


def parse_records(records: Any, schema: Schema) -> Features:
    frame = _as_frame(records)
    names = checked_names(frame.columns.tolist())
    known = locate([*schema.columns, str(schema.target)], names)
    features = schema.parse(frame, absent=schema.features)._replace(absent=())  # mere blanks
    for place in set(range(len(names))) - set(known.values()):
        # An unknown key may be extra, unless it could be standing in for a feature.
        given = frame.iloc[:, place].notna().to_numpy()
        unfilled = np.array(schema.features)[np.isnan(features.values[given]).any(0)].tolist()
        absent = [name for name in schema.features if name not in known]
        if absent or difflib.get_close_matches(
            name_key(names[place]), list(map(name_key, unfilled)), cutoff=0.75
        ):
            hint = suggestion(names[place], absent + unfilled)
            raise InputError(
                f"The model has no column {names[place]!r}.{hint} Extra columns are accepted only "
                "beside all of the model's own."
            )
    return features


def _as_frame(records: Any) -> pd.DataFrame:
    """MLflow hands JSON over as a frame, a dict of arrays, or a list of such dicts."""
    if isinstance(records, pd.DataFrame):
        return records
    if isinstance(records, dict):
        columns = {key: list(map(_plain, np.atleast_1d(cells))) for key, cells in records.items()}
        return pd.DataFrame(columns or [{}])
    if not all(isinstance(record, dict) for record in records):
        raise InputError("Send each row as an object with column names, as in dataframe_records.")
    return pd.DataFrame([{key: _plain(cell) for key, cell in record.items()} for record in records])


def _plain(cell: Any) -> Any:
    return np.asarray(cell).tolist()  # a null may come wrapped in an array of no dimensions
