"""Cells as numbers: decimal marks, detection limits, and times as seconds."""

import datetime
import math
import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.files.words import name_key
from pipeline.settings.data import Column
from pipeline.table.cells import PLAIN_NUMBER, BadCells, Unreadable, markers, read_each

NOT_A_NUMBER = (
    "should hold numbers, but has text",
    "Correct these cells; or, if they mark gaps, list them under the column's `missing` in "
    "data.columns (--missing); or set its type there to categorical or ignore "
    "(--categorical, --ignore).",
)
UNCLEAR_MARK = (
    "has commas or points that could mark decimals or thousands",
    "Name the decimal mark in data.decimal (--decimal) or under the column in data.columns, or "
    "write the numbers plainly, as in 1250 and 1.25.",
)
LIMIT = re.compile(r"(<=|>=|[<>≤≥]) ?(.+)")
_BEYOND_LIMIT = 1e-3  # as a share of the limit
_COMMON_MARKERS = pa.array(
    ["", "?", "NA", "N/A", "null", "NULL", "NaN", "nan", "."], pa.large_string()
)
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])m)?")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}(?P<group>[{group} '])\d{{3}}((?P=group)\d{{3}})*)"
    return re.compile(rf"[-+]?(({whole}(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)")


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")


def to_numbers(cells: pd.Series, column: Column) -> np.ndarray:
    """Float64 with NaN for missing."""
    if column.cells == "empty":
        return np.full(len(cells), np.nan)
    numbers = plain_numbers(cells, column)
    if numbers is None:
        numbers = read_each(cells, column, _read_number)
    if column.missing:
        numbers = np.where(np.isin(numbers, missing_codes(column)), np.nan, numbers)
    if (infinite := np.isinf(numbers)).any():
        raise BadCells(cells[infinite], "holds infinity", "Correct these cells, or empty them.")
    return numbers


def missing_codes(column: Column) -> list[float]:
    """The numbers that mark a gap, such as -999."""
    return sorted(float(key) for key in markers(column) if PLAIN_NUMBER.fullmatch(key))


def plain_numbers(cells: pd.Series, column: Column) -> np.ndarray | None:
    """The fast way, for a numeric dtype or text as programs write it. None for anything else."""
    if cells.dtype.kind in "iufb":
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    if not isinstance(cells.dtype, pd.StringDtype) or column.cells == "clock":
        return None
    text = pc.ascii_trim_whitespace(pa.array(cells, pa.large_string()))
    text = pc.if_else(pc.is_in(text, _COMMON_MARKERS), None, text)
    if column.decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    if column.cells == "large_whole" and pc.any(pc.match_like(text, "%.___")).as_py():
        return None
    try:
        text[:20].cast(pa.float64())  # failing is slow on a whole column
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def is_typed_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal)


def readings(text: str) -> dict[str, float]:
    """The number that a text spells under each decimal mark that fits it.

    >>> readings("1,250"), readings("0,5"), readings("ND")
    ({'.': 1250.0, ',': 1.25}, {',': 0.5}, {})
    """
    text, found = text.lower().replace("\u2212", "-"), {}
    if _WITH_POINT.fullmatch(text):
        found["."] = float(text.translate(_FROM_POINT))
    if _WITH_COMMA.fullmatch(text):
        found[","] = float(text.translate(_FROM_COMMA))
    return found


def split_limit(text: str) -> tuple[str, str]:
    """The sign of a detection limit such as `<0.5`, if there is one, and the rest."""
    limit = LIMIT.fullmatch(text)
    return (limit[1], limit[2]) if limit else ("", text)


def clock_seconds(cell: Any) -> float | None:
    """A time of day or a duration, in seconds. None for any other cell."""
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if not (parts := _CLOCK.fullmatch(name_key(str(cell)))):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[:4])
    if half := parts[5]:
        hours = hours % 12 + (12 if half == "p" else 0)
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _read_number(cell: Any, column: Column) -> float:
    if is_typed_number(cell):
        return float(cell)
    if column.cells == "clock":
        if (seconds := clock_seconds(cell)) is None:
            raise Unreadable("should hold times such as 10:35, but has others", NOT_A_NUMBER[1])
        return seconds
    text = name_key(str(cell))
    if text in ("true", "false"):  # as a file writes what Python would pass as 1 and 0
        return float(text == "true")
    sign, text = split_limit(text)
    number = _by_decimal_mark(text, column)
    if sign in ("<", ">"):
        step = (abs(number) or 1) * _BEYOND_LIMIT
        number += math.copysign(step, -1 if sign == "<" else 1)
    return number


def _by_decimal_mark(text: str, column: Column) -> float:
    """A text that spells only one number is that number. The stored mark settles the others."""
    found = readings(text)
    if not found:
        raise Unreadable(*NOT_A_NUMBER)
    if len(numbers := set(found.values())) == 1:
        return numbers.pop()
    mark = column.decimal or "."
    expects_thousands = column.decimal is not None and column.thousands is not False
    # Where training had whole numbers such as 45200, a later 45.200 is no likelier to be 45.2.
    is_surprising = mark not in text or column.cells == "large_whole"
    if is_surprising and not expects_thousands:
        raise Unreadable(*UNCLEAR_MARK)
    return found[mark]
