"""Reading the columns that the split goes by."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column
from pipeline.settings.params import Split
from pipeline.table.cells import observed, to_categories
from pipeline.table.dates import is_date
from pipeline.table.inference import read_alone
from pipeline.table.people import find_group
from pipeline.table.schema import Schema, find_column
from pipeline.table.splits import Keys

_FEW_GROUPS = 10


def key_columns(split: Split, names: list[str]) -> list[str]:
    """They are no features, unless the user gives them a feature's type."""
    named = [("split.group", split.group), ("split.time", split.time)]
    named += [("split.test_where", name) for name in split.test_where or {}]
    return [find_column(name, names, setting) for setting, name in named if isinstance(name, str)]


def read_keys(
    cells: pd.DataFrame, schema: Schema, split: Split, defaults: Column, typed: Collection[str] = ()
) -> Keys:
    """`typed` lists the columns whose type the user has given."""
    keys, names = Keys(), list(cells.columns)
    if isinstance(split.group, str):
        group = find_group(cells, schema, split.group)
    elif split.group is None:  # a time or a site repeats too, but is no person
        group = find_group(cells.drop(columns=key_columns(split, names)), schema, declared=typed)
    else:
        group = None
    if group:
        keys.group_column, keys.groups = group
        if split.group and group.codes.max() < _FEW_GROUPS:  # sites; people are never named
            first_rows = np.unique(group.codes, return_index=True)[1]
            firsts = cells[group.name].iloc[first_rows]
            if to_categories(firsts, schema.columns[group.name]).codes.min() >= 0:
                keys.group_names = [str(cell).strip() for cell in firsts]
    if split.time:
        name = find_column(split.time, names, "split.time")
        keys.times = _times(cells[name], schema.columns[name], defaults)
    if split.test_where:
        found = {
            find_column(name, names, "split.test_where"): v for name, v in split.test_where.items()
        }
        each = [_matches(cells[name], schema.columns[name], v) for name, v in found.items()]
        keys.named_test = np.all(each, axis=0)
        if not keys.named_test.any():
            raise InputError("no row meets all of split.test_where.")
    return keys


def scoring_keys(cells: pd.DataFrame, schema: Schema, named: str | None = None) -> Keys:
    """For new rows of a fitted model, whose columns' types are settled: their groups alone."""
    group = find_group(cells, schema, named, declared=list(schema.columns))
    return Keys(group.codes, group_column=group.name) if group else Keys()


def _times(cells: pd.Series, column: Column, defaults: Column) -> np.ndarray:
    has_dates = any(is_date(cell) for cell, _ in observed(cells, column)[:100])
    times = read_alone(cells, column, "date" if has_dates else "numeric", defaults)
    if np.isnan(times).any():
        where = f"{cells.index.name} {cells.index[np.isnan(times)][0]}"
        raise InputError(
            f"split.time needs a time in every row; {cells.name!r} has none on {where}."
        )
    return times


def _matches(cells: pd.Series, column: Column, values: list[Cell]) -> np.ndarray:
    """The values are read with the cells, so that they match as categories do."""
    together = pd.concat([cells.astype(object), pd.Series(values, dtype=object)]).rename(cells.name)
    own, wanted = np.split(to_categories(together, column).codes, [len(cells)])
    for value, code in zip(values, wanted, strict=True):
        if code < 0 or code not in own:
            raise InputError(f"split.test_where names {value!r}, which {cells.name!r} never holds.")
    return np.isin(own, wanted)
