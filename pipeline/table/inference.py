"""Working out each column's type and formats, within what the user has declared.

This is the only place that looks at a column as a whole. What it finds goes into the schema.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pipeline.errors import InputError, suggestion
from pipeline.files.words import Coded
from pipeline.settings.data import Column, ColumnType
from pipeline.table.cells import (
    category_key,
    markers,
    observed,
    read_each,
    sampled,
    texts,
)
from pipeline.table.dates import is_date, settle_dates
from pipeline.table.decimals import Evidence, could_be_options, settle_decimal, table_mark
from pipeline.table.numbers import (
    clock_seconds,
    is_typed_number,
    plain_numbers,
    readings,
    split_limit,
)
from pipeline.table.people import MANY, is_identifier, naming
from pipeline.table.schema import FEATURE_TYPES, Schema, locate
from pipeline.table.spellings import settle_spelling

MAX_FEATURES = 2000
_INDEX_NAME = re.compile(r"Unnamed: \d+|__index_level_\d+__|index|column_1", re.I)
_WITH_UNIT = re.compile(r"[<>~$€£]? ?[-+]?\d[\d.,]* ?(%|[$€£]|[a-zµμ°/]{1,6})?", re.I)
_ZERO_PADDED = r"\s*0\d+\s*"
# How databases, Stata and spreadsheets write a gap. Unlike `ND` or `-`, these mean nothing else.
_PROGRAM_MARKER = r"\\n|\.[a-z]|#(null!|div/0!|ref!|value!|num!|name\?)"
_MOST_TESTED = 5000

Finding = tuple[ColumnType, str]  # a type, and for one that is no feature, the reason
Values = list[tuple[Any, int]]  # each value that is not missing, and its number of cells


def infer_schema(
    frame: pd.DataFrame,
    declared: Mapping[str, Column],
    defaults: Column | None = None,
    find_ids: bool = True,
    separator: str | None = None,
) -> Schema:
    """Type the columns. `defaults` holds markers and formats that apply to all of them.

    `separator` is that of the file, if there was one: it hints at what a comma in a cell means.
    """
    names, defaults = list(frame.columns), defaults or Column()
    given = _by_table_name(declared, names)
    # A few more may yet turn out to be ids.
    _check_count(len(names) - sum(c.type in ("id", "ignore") for c in given.values()) - 50)

    schema = Schema(columns={})
    for name in names:
        cells, column = frame[name], with_markers(frame[name], given.get(name), defaults)
        reason = "an identifier" if column.type == "id" else "set to ignore"
        if column.type is None:
            column.type, reason = _infer(cells, column, find_ids and names[0] == name != names[-1])
        elif column.cells == "text":
            _check_still_text(cells, column)
        if column.type not in FEATURE_TYPES:
            schema.left_out[name] = reason
        schema.columns[name] = column
    if not schema.features:
        raise InputError(f"no column is left to learn from. Left out: {schema.left_out or 'none'}.")
    _check_count(len(schema.features))

    typed_by_user = {name for name, column in given.items() if column.type}
    _settle_numbers(frame, schema, typed_by_user, defaults, separator)
    for name, column in schema.columns.items():
        if column.type == "date":
            column.date_order = column.date_order or defaults.date_order
            settle_dates(frame[name], column)
        elif column.type == "categorical":
            settle_spelling(frame[name], column)
    return schema


def read_alone(
    cells: pd.Series,
    column: Column,
    kind: Literal["numeric", "date"],
    defaults: Column | None = None,
) -> np.ndarray:
    """A column that is no feature as numbers, with NaN for missing, read as a feature would be."""
    frame = cells.to_frame(name := str(cells.name))
    schema = infer_schema(frame, {name: column.model_copy(update={"type": kind})}, defaults)
    return schema.parse(frame).values[:, 0]


def with_markers(cells: pd.Series, declared: Column | None, defaults: Column) -> Column:
    """A copy of a column's settings, with the table's markers and any that a program left in it."""
    column = (declared or Column()).model_copy()
    column.missing = [*defaults.missing, *column.missing]
    may_hold_text = cells.dtype.kind == "O" and column.type != "ignore" and not _holds_lists(cells)
    if may_hold_text and plain_numbers(cells, Column()) is None:
        known = markers(column).union(map(category_key, column.keep))
        written = pd.Series(cells.astype("str").unique(), dtype="str").str.strip()
        left = set(written[written.str.fullmatch(_PROGRAM_MARKER, case=False)])
        column.missing += sorted(text for text in left if category_key(text) not in known)
    return column


def holds_text(cells: pd.Series, column: Column) -> bool | None:
    """Whether any cell is not a number. None if all are missing."""
    values = observed(cells, column)
    return any("." not in readings(str(cell).strip()) for cell, _ in values) if values else None


def are_padded_codes(cells: pd.Series) -> bool:
    """Whether leading zeros mark codes, as in postcodes. One `09` among ages does not."""
    if cells.dtype.kind != "O":
        return False
    text = sampled(cells).astype("str")
    padded = text.str.fullmatch(_ZERO_PADDED)
    if not padded.any():
        return False
    widths = text[text.str.contains(r"\d")].str.strip().str.len()
    is_long_and_even = widths.min() == widths.max() > 3
    return bool(is_long_and_even or padded.sum() >= len(widths) / 5)


def _by_table_name(declared: Mapping[str, Column], names: list[str]) -> dict[str, Column]:
    places = locate(list(declared), names)
    if vanished := [name for name in declared if name not in places]:
        raise InputError(
            f"the column {vanished[0]!r} is listed in data.columns, but is not in the table."
            f"{suggestion(vanished[0], set(names) - set(declared))} "
            "To accept that, remove or rename its line there."
        )
    return {names[place]: declared[name] for name, place in places.items()}


def _check_count(features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"the table has more than {MAX_FEATURES:,} features, the limit.")


def _check_still_text(cells: pd.Series, column: Column) -> None:
    if holds_text(cells, column) is False:
        raise InputError(
            f"column {cells.name!r} has changed type: it held text, and now holds only numbers. "
            "To accept that, set its line in data.columns to `numeric` or `categorical`."
        )


def _settle_numbers(
    frame: pd.DataFrame,
    schema: Schema,
    typed_by_user: set[str],
    defaults: Column,
    separator: str | None,
) -> None:
    numeric = {name: column for name, column in schema.columns.items() if column.type == "numeric"}
    evidence = {name: Evidence.of(frame[name], column) for name, column in numeric.items()}
    others = table_mark(evidence.values())
    for name, column in numeric.items():
        own, stated = evidence[name], column.decimal or defaults.decimal
        commas_are_decimal = "," in (stated, others) or separator == ";"
        are_options = own.could_be_options and (separator == "," or own.has_bare_numbers)
        if are_options and not commas_are_decimal and name not in typed_by_user:
            column.type = "categorical"
            continue
        column.decimal, column.cells = stated, _kind_of_numbers(frame[name], column)
        settle_decimal(frame[name], column, own, others, separator)


def _kind_of_numbers(
    cells: pd.Series, column: Column
) -> Literal["clock", "large_whole", "empty"] | None:
    numbers = plain_numbers(cells, Column(cells="large_whole"))
    if numbers is None:
        values = observed(sampled(cells), column) or observed(cells, column)
        if not all(_is_amount(cell) for cell, _ in values):
            return "clock" if column.cells == "clock" or _share(values, _is_clock) > 0.5 else None
        numbers = np.array([cell for cell, _ in values], np.float64)
    if np.isnan(numbers).all():
        return "empty"
    seen = numbers[np.isfinite(numbers)]
    return "large_whole" if not (seen % 1).any() and (abs(seen) >= 1000).any() else None


def _holds_lists(cells: pd.Series) -> bool:
    first = cells.iloc[:100].dropna().tolist()[:1]
    return any(isinstance(cell, list | dict | set | np.ndarray) for cell in first)


def _infer(cells: pd.Series, column: Column, is_first: bool) -> Finding:
    if cells.dtype.kind in "Mm":
        return ("date" if cells.dtype.kind == "M" else "numeric"), ""
    if cells.dtype.kind == "O" and _holds_lists(cells):
        return "ignore", "its cells hold lists or objects"
    name = str(cells.name)
    if cells.dtype.kind == "b" or cells.dtype == "category" or are_padded_codes(cells):
        return _infer_text(name, observed(cells, column))
    if (numbers := plain_numbers(cells, Column())) is not None:
        return _infer_numbers(name, numbers[np.isfinite(numbers)], is_first)

    values = observed(sampled(cells), column) or observed(cells, column)
    if all(_is_amount(cell) for cell, _ in values):  # typed, as in a workbook
        numbers = read_each(cells, column, lambda cell, _: cell if _is_amount(cell) else np.nan)
        numbers = numbers.astype(np.float64)
        return _infer_numbers(name, numbers[np.isfinite(numbers)], is_first)
    is_coded = all(isinstance(cell, bool | Coded) for cell, _ in values)
    if not is_coded and not naming(name) and (kind := _quantity(values)):
        return kind, ""
    return _infer_text(name, observed(cells, column))


def _infer_numbers(name: str, numbers: np.ndarray, is_first: bool) -> Finding:
    if len(numbers) < 2 or (numbers % 1).any():
        return "numeric", ""
    different = len(pd.unique(numbers))
    if is_identifier(name, different, len(numbers)):
        return "id", "an identifier"
    if naming(name):
        return "categorical", ""
    if _INDEX_NAME.fullmatch(name) and different == len(numbers):
        return "id", "a row number"
    counts_up = len(numbers) >= MANY and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return ("id", "a row number") if is_first and counts_up else ("numeric", "")


def _quantity(values: Values) -> ColumnType | None:
    """The type of a column that is meant to hold numbers or dates.

    Its other cells are then refused by line. They never turn it into categories.
    """
    written = texts(values)
    if could_be_options(written) and any(text.count(",") > 1 for text in written):
        return None
    numbers = [(cell, count) for cell, count in values if _is_number(cell)]
    words = [(cell, count) for cell, count in values if not _is_number(cell, or_limit=True)]
    if words and any(re.fullmatch(r"0\d\d+(\.\d+)?", text) for text in written):
        return None  # codes, such as the diagnoses 042, 250.1 and V45
    if numbers and _outweigh(values, words):
        return "numeric"
    if _outweigh(values, [pair for pair in values if not is_date(pair[0])]):
        return "date"
    if _share(values, _is_clock) > (0.5 if len(values) > MANY else 0.99):
        return "numeric"
    has_units = _share(values, lambda cell: bool(_WITH_UNIT.fullmatch(str(cell).strip()))) > 0.5
    return "numeric" if len(values) > MANY and has_units else None


def _outweigh(values: Values, others: Values) -> bool:
    """Whether the rest are most cells, or are many values beside a marker or two."""
    are_most = 2 * _cells(others) < _cells(values)
    return are_most or (len(others) <= 3 and len(values) - len(others) >= MANY // 2)


def _infer_text(name: str, values: Values) -> Finding:
    different, cells = len({category_key(cell) for cell, _ in values}), _cells(values)
    if is_identifier(name, different, cells):
        return "id", "an identifier"
    if different >= MANY and 2 * different > cells:
        is_prose = _share(values, lambda cell: " " in str(cell).strip()) > 0.5
        are_words = _share(values, lambda cell: str(cell).isalpha()) > 0.5
        if is_prose or (are_words and different < cells):
            return "ignore", "free text: most cells differ"
        return "id", "an identifier"
    return "categorical", ""


def _is_amount(cell: Any) -> bool:
    return is_typed_number(cell) and not isinstance(cell, bool | Coded)


def _is_number(cell: Any, or_limit: bool = False) -> bool:
    if is_typed_number(cell):
        return True
    text = " ".join(str(cell).split())
    return bool(readings(split_limit(text)[1] if or_limit else text))


def _is_clock(cell: Any) -> bool:
    return clock_seconds(cell) is not None


def _cells(values: Values) -> int:
    return sum(count for _, count in values)


def _share(values: Values, test: Callable[[Any], bool]) -> float:
    sample = values[:: len(values) // _MOST_TESTED + 1]
    return _cells([pair for pair in sample if test(pair[0])]) / _cells(sample)
