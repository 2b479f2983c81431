"""The groups that a column puts rows in, to score each group apart."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from pipeline.settings.data import Column
from pipeline.table.anonymity import pooled
from pipeline.table.cells import to_categories
from pipeline.table.inference import holds_text, read_alone
from pipeline.table.schema import Schema, find_column

_FEW_VALUES = 6  # a numeric column with more is cut in three
_DAY = 86_400
_MISSING = "(missing)"


def find_subgroups(
    cells: pd.DataFrame, names: Sequence[str], schema: Schema, setting: str
) -> dict[str, pd.Categorical]:
    """Each row's group under each of the named columns, which need not be features."""
    found = [find_column(name, list(cells.columns), setting) for name in names]
    return {name: _groups(cells[name], schema.columns.get(name, Column())) for name in found}


def _groups(cells: pd.Series, column: Column) -> pd.Categorical:
    codes, keys = to_categories(cells, column)
    if len(keys) > _FEW_VALUES:
        if column.type == "date":
            return _thirds(read_alone(cells, column, "date"), are_dates=True)
        if column.type in ("numeric", "ignore", None) and not holds_text(cells, column):
            return _thirds(read_alone(cells, column, "numeric"), are_dates=False)
    found, first_rows = np.unique(codes, return_index=True)
    return _named(codes, [str(cell).strip() for cell in cells.iloc[first_rows[found >= 0]]])


def _thirds(values: np.ndarray, are_dates: bool) -> pd.Categorical:
    observed = ~np.isnan(values)
    if are_dates:
        values = values // _DAY
    knots, counts = pooled(*np.unique(values[observed], return_counts=True))
    cuts = knots[np.searchsorted(counts.cumsum() / counts.sum(), [1 / 3, 2 / 3])]
    cuts = np.unique([np.floor(cut) if are_dates else float(f"{cut:.4g}") for cut in cuts])
    ends = [str(np.datetime64(int(cut), "D")) if are_dates else f"{cut:g}" for cut in cuts]
    between = [f"over {low}, up to {high}" for low, high in pairwise(ends)]
    codes = np.where(observed, np.searchsorted(cuts, values), -1)
    return _named(codes, [f"up to {ends[0]}", *between, f"over {ends[-1]}"])


def _named(codes: np.ndarray, names: list[str]) -> pd.Categorical:
    names = [*names, _MISSING]
    return pd.Categorical(np.array(names, object)[codes], list(dict.fromkeys(names)))
