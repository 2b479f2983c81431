"""Working out each column's type, within what the user has declared."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipeline.errors import InputError, suggestion
from pipeline.settings.data import Column, ColumnType
from pipeline.table.cells import (
    DATE,
    distinct_text,
    evident_date_order,
    evident_decimal_mark,
    plain_numbers,
    read_numbers,
)
from pipeline.table.schema import FEATURE_TYPES, Schema, locate

MAX_FEATURES = 2000
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|nbr|mrn|key)$|^id[\W_])|[a-z]I[Dd]$")
_INDEX_NAME = re.compile(r"Unnamed: \d+|__index_level_\d+__|index|column_1", re.I)
_WITH_UNIT = r"[<>~$€£]? ?[-+]?\d[\d.,]* ?(%|[$€£]|[a-zµ°/]{1,6})?"
_MANY = 20  # fewer distinct values than this say nothing about being unique

Finding = tuple[ColumnType, str]  # a type, and for one that is no feature, the reason


def infer_schema(
    frame: pd.DataFrame,
    declared: Mapping[str, Column],
    defaults: Column | None = None,
    find_ids: bool = True,
) -> Schema:
    """Type the columns. `defaults` holds markers and formats that apply to all of them."""
    names, defaults = list(frame.columns), defaults or Column()
    places = locate(list(declared), names)
    if vanished := [name for name in declared if name not in places]:
        raise InputError(
            f"the column {vanished[0]!r} is listed in data.columns, but is not in the table."
            f"{suggestion(vanished[0], set(names) - set(declared))} "
            "To accept that, remove or rename its line there."
        )
    given = {names[place]: declared[name] for name, place in places.items()}
    # A few more may yet turn out to be ids.
    _check_count(len(names) - sum(c.type in ("id", "ignore") for c in given.values()) - 50)

    schema, table_mark = Schema(columns={}), defaults.decimal or evident_decimal_mark(frame)
    for name in names:
        column = given.get(name, Column()).model_copy()
        column.missing = [*defaults.missing, *column.missing]
        reason = "an identifier" if column.type == "id" else "set to ignore"
        if column.type is None:
            column.type, reason = _infer(
                frame[name], column, find_ids and name == names[0] and len(names) > 1
            )
        elif column.cells == "text":
            _check_still_text(frame[name], column)
        if column.type == "numeric":
            column.decimal = column.decimal or table_mark
        elif column.type == "date":
            evident = evident_date_order(distinct_text(frame[name], column)[1])
            column.date_order = evident or column.date_order or defaults.date_order
        elif column.type not in FEATURE_TYPES:
            schema.left_out[name] = reason
        schema.columns[name] = column
    if not schema.features:
        raise InputError(f"no column is left to learn from. Left out: {schema.left_out or 'none'}.")
    _check_count(len(schema.features))
    return schema


def holds_text(cells: pd.Series, column: Column) -> bool | None:
    """Whether any cell is not a number. None if all are missing."""
    text = distinct_text(cells, column)[1]
    return bool(np.isnan(read_numbers(text, ".")).any()) if len(text) else None


def _check_count(features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"the table has more than {MAX_FEATURES:,} features, the limit.")


def _check_still_text(cells: pd.Series, column: Column) -> None:
    if holds_text(cells, column) is False:
        raise InputError(
            f"column {cells.name!r} has changed type: it held text, and now holds only numbers. "
            "To accept that, set its line in data.columns to `numeric` or `categorical`."
        )


def _infer(cells: pd.Series, column: Column, is_first: bool) -> Finding:
    if cells.dtype.kind == "M":
        return "date", ""
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return _infer_text(cells, column, stated=True)
    if (numbers := plain_numbers(cells)) is None:
        return _infer_text(cells, column, stated=False)
    if cells.dtype.kind == "O" and cells.astype("str").str.match(r"\s*0\d+\s*$").any():
        return _infer_text(cells, column, stated=True)
    return _infer_numbers(str(cells.name), numbers[np.isfinite(numbers)], is_first)


def _infer_numbers(name: str, numbers: np.ndarray, is_first: bool) -> Finding:
    if len(numbers) < 2 or (numbers % 1).any():
        return "numeric", ""
    if _ID_NAME.search(name):
        distinct = len(np.unique(numbers))
        is_id = distinct == len(numbers) or _is_mostly_unique(distinct, len(numbers), 20)
        return ("id", "an identifier") if is_id else ("categorical", "")
    if _INDEX_NAME.fullmatch(name) and len(np.unique(numbers)) == len(numbers):
        return "id", "a row number"
    counts_up = len(numbers) >= _MANY and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return ("id", "a row number") if is_first and counts_up else ("numeric", "")


def _is_mostly_unique(distinct: int, cells: int, cells_per_value: int = 2) -> bool:
    return distinct >= _MANY and distinct * cells_per_value > cells


def _infer_text(cells: pd.Series, column: Column, stated: bool) -> Finding:
    """`stated`: the dtype or leading zeros already say that these are no quantities."""
    codes, text = distinct_text(cells, column)
    counts = np.bincount(codes[codes >= 0], minlength=len(text))

    def most(matches: np.ndarray | pd.Series) -> bool:
        return bool(2 * counts[np.asarray(matches)].sum() > counts.sum())

    named_id = bool(_ID_NAME.search(str(cells.name)))
    if named_id and (_is_mostly_unique(len(text), counts.sum(), 20) or len(text) == len(cells) > 1):
        return "id", "an identifier"
    if not stated and not named_id:
        # Mostly numbers means numbers: the other cells are then reported, never read as text.
        is_number = ~(np.isnan(read_numbers(text, ".")) & np.isnan(read_numbers(text, ",")))
        if not len(text) or (most(is_number) and not text.str.fullmatch(r"0\d+").any()):
            return "numeric", ""
        if most(text.str.fullmatch(DATE, case=False)):
            return "date", ""
        if len(text) > _MANY and most(text.str.fullmatch(_WITH_UNIT, case=False) & ~is_number):
            return "numeric", ""
    if _is_mostly_unique(len(text), counts.sum()):
        is_prose = most(text.str.contains(" ")) or len(text) < counts.sum() * 0.9
        return ("ignore", "free text: most cells differ") if is_prose else ("id", "an identifier")
    return "categorical", ""
