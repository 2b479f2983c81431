"""A column of labels as classes."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column
from pipeline.table.cells import to_categories

MAX_CLASSES = 1000
_SMALLEST_CLASS = 3  # one row each for training, validation and test


def read_classes(cells: pd.Series, column: Column) -> tuple[np.ndarray, list[Cell]]:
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


def check_classes(classes: list[Any], name: str) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labelled rows"
        raise InputError(f"the target {name} has {found}. A classifier needs two classes or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target {name} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "If it is a continuous quantity, cut it into classes first."
        )
