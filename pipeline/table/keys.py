"""Reading the columns that the split goes by."""

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column
from pipeline.settings.params import Split
from pipeline.table.cells import to_categories
from pipeline.table.inference import infer_schema
from pipeline.table.schema import Schema, find_column
from pipeline.table.splits import Keys

_FEW_GROUPS = 10


def key_columns(split: Split, names: list[str]) -> list[str]:
    """They are no features, unless the user gives them a feature's type."""
    named = [("split.group", split.group), ("split.time", split.time)]
    named += [("split.test_where", name) for name in split.test_where or {}]
    return [find_column(name, names, setting) for setting, name in named if isinstance(name, str)]


def read_keys(cells: pd.DataFrame, schema: Schema, split: Split, defaults: Column) -> Keys:
    keys, names = Keys(), list(cells.columns)
    if split.group:
        name = keys.group_column = find_column(split.group, names, "split.group")
        codes = to_categories(cells[name], schema.columns[name]).codes
        keys.groups = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
        if codes.min() >= 0 and codes.max() < _FEW_GROUPS:
            first_rows = np.unique(codes, return_index=True)[1]
            keys.group_names = [str(cell).strip() for cell in cells[name].iloc[first_rows]]
    if split.time:
        name = find_column(split.time, names, "split.time")
        keys.times = _times(cells[[name]], schema.columns[name], defaults)
    if split.test_where:
        found = {
            find_column(name, names, "split.test_where"): v for name, v in split.test_where.items()
        }
        each = [_matches(cells[name], schema.columns[name], v) for name, v in found.items()]
        keys.named_test = np.all(each, axis=0)
        if not keys.named_test.any():
            raise InputError("no row meets all of split.test_where.")
    return keys


def _times(cells: pd.DataFrame, column: Column, defaults: Column) -> np.ndarray:
    (name,) = cells.columns
    is_date = (
        cells[name].dtype.kind == "M"
        or cells[name].astype("str").str.contains(r"\d[-/.]\d+[-/.]\d|[a-zA-Z]{3}.?\d").any()
    )
    as_time = column.model_copy(update={"type": "date" if is_date else "numeric"})
    times = infer_schema(cells, {name: as_time}, defaults).parse(cells).values[:, 0]
    if np.isnan(times).any():
        where = f"{cells.index.name} {cells.index[np.isnan(times)][0]}"
        raise InputError(f"split.time needs a time in every row; {name!r} has none on {where}.")
    return times


def _matches(cells: pd.Series, column: Column, values: list[Cell]) -> np.ndarray:
    """The values are read with the cells, so that they match as categories do."""
    together = pd.concat([cells.astype(object), pd.Series(values, dtype=object)]).rename(cells.name)
    own, wanted = np.split(to_categories(together, column).codes, [len(cells)])
    for value, code in zip(values, wanted, strict=True):
        if code < 0 or code not in own:
            raise InputError(f"split.test_where names {value!r}, which {cells.name!r} never holds.")
    return np.isin(own, wanted)
