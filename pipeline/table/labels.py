"""A column of labels: whether it holds classes, which they are, and which is the event."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.files.words import Coded
from pipeline.settings.data import Cell, Column
from pipeline.table.cells import (
    PLAIN_NUMBER,
    TRUTH,
    BadCells,
    category_key,
    exact_key,
    match_categories,
    observed,
    to_categories,
)
from pipeline.table.inference import are_padded_codes, with_markers
from pipeline.table.numbers import is_typed_number, readings, split_limit
from pipeline.table.spellings import settle_spelling

MAX_CLASSES = 1000
_SMALLEST_CLASS = 3  # one row each for training, validation and test
_MOST_NUMBERED_CLASSES = 20
_MOST_FRACTIONAL_CLASSES = 6  # as on a scale of 0, 0.5, 1, 2, 3
_NEGATION = re.compile(r"(no|not|non|never|without)\b.*|.*\bfree")
_EVENT = re.compile(
    r"(died|dead|death|deceased|expired|fatal|case|fraud|positive|pos|ill|sick|disease|malignant"
    r"|abnormal|event|relapse|recur|readmit|fail|default|churn|spam|bad|present|infected)\w{0,6}"
)
_NO_EVENT = re.compile(
    r"(surviv|alive|lived|living|control|legit|genuine|negative|neg|well|healthy|benign|normal"
    r"|censored|none|ham|good|absent|ok)\w{0,6}"
)

TargetKind = Literal["classes", "amounts", "either"]


def target_column(cells: pd.Series, declared: Column | None, defaults: Column) -> Column:
    """How the target is read: with the table's markers, and with its spellings settled."""
    column = with_markers(cells, declared, defaults)
    settle_spelling(cells, column)
    return column


def target_kind(cells: pd.Series, column: Column) -> TargetKind:
    """What the labels look like. `either` is for a few numbers, such as grades from 0 to 4."""
    if column.type == "categorical" or cells.dtype == "category" or are_padded_codes(cells):
        return "classes"
    values = [cell for cell, _ in observed(cells, column)]
    numbers = {number for cell in values if (number := _as_number(cell)) is not None}
    words = sum(_as_number(cell) is None for cell in values)
    if len(numbers) > max(_MOST_NUMBERED_CLASSES, 3 * words):
        return "amounts"
    if words or len(numbers) <= 2:
        return "classes"
    has_fractions = any(number % 1 for number in numbers)
    return "amounts" if has_fractions and len(numbers) > _MOST_FRACTIONAL_CLASSES else "either"


def _as_number(cell: Any) -> float | None:
    if is_typed_number(cell):
        return None if isinstance(cell, Coded) else float(cell)
    return next(iter(readings(split_limit(str(cell).strip())[1]).values()), None)


def read_classes(
    cells: pd.Series, column: Column, stated: bool = False
) -> tuple[np.ndarray, list[Cell]]:
    """Each row's place among the classes, or -1 for no label; and the classes, in order.

    `stated`: the user has said that these are classes, however much they look like amounts.
    """
    codes, keys = to_categories(cells, column)
    if not stated and target_kind(cells, column) == "amounts":
        raise InputError(
            f"the target {cells.name!r} looks continuous: it has {len(keys):,} different numbers. "
            "If they are classes, set data.task to classification (--task)."
        )
    check_classes(keys, repr(cells.name))
    counts = np.bincount(codes[codes >= 0], minlength=len(keys))
    if len(rare := np.flatnonzero(counts < _SMALLEST_CLASS)):
        raise BadCells(
            cells[np.isin(codes, rare)],
            f"has classes of under {_SMALLEST_CLASS} rows, too few to split",
            "Correct these cells; or merge each class with another; or list them under the "
            "target's `missing` in data.columns (--missing) to leave their rows out.",
        )
    classes: list[Any]
    if all(key.lstrip("-").isdecimal() and key == str(int(key)) for key in keys):
        classes = [int(key) for key in keys]
    else:
        classes = [_usual_spelling(cells[codes == code], column) for code in range(len(keys))]
        if len(set(map(type, classes))) > 1:
            classes = list(map(str, classes))
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return np.append(np.argsort(order), -1)[codes], [classes[i] for i in order]


def _usual_spelling(cells: pd.Series, column: Column) -> Cell:
    usual, _ = min(observed(cells, column), key=lambda pair: (-pair[1], str(pair[0])))
    return usual if type(usual) in (bool, float) else str(usual).strip()


def check_classes(classes: list[Any], name: str) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labelled rows"
        raise InputError(f"the target {name} has {found}. A classifier needs two classes or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target {name} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "If it is a continuous quantity, cut it into classes first."
        )


def find_class(label: object, classes: Sequence[Any], setting: str) -> int:
    """The place of the class that a setting names, in any spelling that can only be that class."""
    [place] = match_categories([exact_key(label)], list(map(exact_key, classes)))
    if place < 0:
        raise InputError(f"{setting} names {label!r}, but the classes are {list(classes)}.")
    return place


def event_class(classes: Sequence[Any], counts: Sequence[int] | np.ndarray) -> int:
    """Of two classes, the place of the one to detect: by its meaning, or else the rarer.

    >>> event_class(["died", "survived"], [60, 40]), event_class(["a", "b"], [90, 10])
    (0, 1)
    """
    first, second = (category_key(name).replace("_", " ") for name in classes[:2])
    if lean := _eventfulness(second, first) - _eventfulness(first, second):
        return int(lean > 0)
    if PLAIN_NUMBER.fullmatch(first) and PLAIN_NUMBER.fullmatch(second):
        return int(float(second) > float(first))
    return int(counts[1] <= counts[0])


def is_event(label: str) -> bool:
    """Whether a label that stands alone reads as an event."""
    key = category_key(label)
    return TRUTH[key] if key in TRUTH else _eventfulness(key, "") > 0


def _eventfulness(key: str, other: str) -> int:
    if key in TRUTH and other in TRUTH:
        return int(TRUTH[key])
    if _NO_EVENT.fullmatch(key):
        return -2
    if _NEGATION.fullmatch(key) or re.fullmatch(rf"(no|not|non|un){re.escape(other)}", key):
        return -1
    return int(key == "yes" or bool(_EVENT.fullmatch(key)))
