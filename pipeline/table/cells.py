"""Turning one column's cells, however they were typed, into numbers, dates or categories."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import InputError
from pipeline.settings.data import Column, DateOrder, DecimalMark

MISSING_MARKERS = frozenset({"", "?", "na", "n/a", "null", "nan", ".", "#n/a", "<na>", "nat"})
_COMMON_MARKERS = ("", "?", "NA", "N/A", "null", "NULL", "NaN", "nan", ".")
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?|[-+]?\.\d+")
_TIME = r"([ T]+\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)"
_WITH_MONTH_NAME = rf"(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d{{4}}|\d\d)"
DATE = f"({_YEAR_FIRST}|{_YEAR_LAST}|{_WITH_MONTH_NAME}){_TIME}"


class Categories(NamedTuple):
    codes: np.ndarray  # into `keys`; -1 is missing
    keys: list[str]


class BadCells(InputError):
    """Cells that do not fit their column's type."""

    def __init__(self, cells: pd.Series, problem: str, way_out: str) -> None:
        place = cells.index.name if cells.index.name in ("line", "row") else "row"
        shown = ", ".join(f"{str(cell)[:40]!r} ({place} {at})" for at, cell in cells[:3].items())
        more = f" and {len(cells) - 3:,} more" if len(cells) > 3 else ""
        super().__init__(f"column {cells.name!r} {problem}: {shown}{more}. {way_out}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)  # so that it can come back from a worker process


def without_cells(message: str) -> str:
    """A `BadCells` message that keeps the lines and drops what they hold, to be handed on."""
    return re.sub(
        r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*") \(((?:line|row) \d+)\)""", r"\2", message
    )


def name_key(name: str) -> str:
    """What stays of a text when case, padding and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=1 << 16, typed=True)
def category_key(cell: object) -> str:
    """One spelling for a category: `Yes` is `yes`, and 1, 1.0 and "1" are one, but not "01"."""
    text = name_key(str(cell))
    if _PLAIN_NUMBER.fullmatch(number := text.replace(",", ".") if text.endswith(",0") else text):
        plain = format(Decimal(number) + 0, "f") if len(number) < 25 else number
        return plain.rstrip("0").removesuffix(".") if "." in plain else plain
    return text.removesuffix(".") or text


def markers(column: Column) -> frozenset[str]:
    if not column.missing and not column.keep:
        return MISSING_MARKERS
    return MISSING_MARKERS.union(map(category_key, column.missing)) - set(
        map(category_key, column.keep)
    )


def to_categories(cells: pd.Series, column: Column) -> Categories:
    values = cells.array
    try:
        if len(values) == 1:  # one request: factorizing would cost more than the network
            codes, distinct = np.where(values.isna(), -1, 0), values
        else:
            codes, distinct = values.factorize()
        found = [category_key(cell) for cell in distinct.tolist()]
    except TypeError:
        raise BadCells(cells, "holds lists or objects", "Give each cell one value.") from None
    keys = sorted(set(found) - markers(column))
    code_of = {key: code for code, key in enumerate(keys)}
    return Categories(np.array([code_of.get(key, -1) for key in found] + [-1])[codes], keys)


def distinct_text(cells: pd.Series, column: Column) -> tuple[np.ndarray, pd.Series]:
    """Codes into the column's distinct, tidied texts. Missing cells get -1."""
    codes, distinct = cells.astype("str").factorize()
    text = pd.Series(distinct, dtype="str")
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("\u2212", "-")
    text = text.str.strip()
    present = ~text.str.lower().isin(markers(column)).to_numpy()
    new_codes = np.append(np.where(present, present.cumsum() - 1, -1), -1)
    return new_codes[codes], text[present].reset_index(drop=True)


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The fast way, for a numeric dtype or text as programs write it. None for anything else."""
    if cells.dtype.kind in "iufb":
        return cells.to_numpy(np.float64, na_value=np.nan)
    text = pc.ascii_trim_whitespace(pa.array(cells.astype("str")))
    text = pc.if_else(pc.is_in(text, pa.array(_COMMON_MARKERS, text.type)), None, text)
    try:
        text[:20].cast(pa.float64())  # failing is slow on a whole column
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def read_numbers(text: pd.Series, mark: DecimalMark) -> np.ndarray:
    """Numbers written with this decimal mark, with or without thousands; NaN for other text."""
    group = "[, ']" if mark == "." else "[. ']"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    pattern = rf"[-+]?(({whole}(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)"
    valid = text.where(text.str.fullmatch(pattern, case=False))
    plain = valid.str.replace(group, "", regex=True).str.replace(",", ".")
    return np.asarray(pa.array(plain).cast(pa.float64()).to_numpy(zero_copy_only=False))


def evident_decimal_mark(frame: pd.DataFrame) -> DecimalMark | None:
    """The mark that the table's columns of numbers show, if they agree."""
    shown: set[DecimalMark] = set()
    for _, cells in frame[:1000].items():
        if (
            cells.dtype.kind == "O"
            and (text := cells.astype("str")).str.contains(r"\d[.,]\d").any()
        ):
            text = distinct_text(text, Column())[1]
            fits = [mark for mark in (".", ",") if not np.isnan(read_numbers(text, mark)).any()]
            shown.update(fits if len(fits) == 1 else [])  # type: ignore[arg-type]
    return shown.pop() if len(shown) == 1 else None


def to_numbers(
    cells: pd.Series, column: Column, table_mark: Callable[[], DecimalMark | None]
) -> np.ndarray:
    """Float64 with NaN for missing. `table_mark` settles cells such as 1,234."""
    numbers = plain_numbers(cells)
    if numbers is None or (
        cells.dtype.kind == "O" and _may_group_by_points(cells, column, table_mark)
    ):
        numbers = _typed_numbers(cells, column, table_mark)
    if codes := [
        float(key) for key in markers(column) if column.missing and _PLAIN_NUMBER.fullmatch(key)
    ]:
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    if (infinite := np.isinf(numbers)).any():
        raise BadCells(cells[infinite], "holds infinity", "Correct these cells, or empty them.")
    return numbers


def _may_group_by_points(
    cells: pd.Series, column: Column, table_mark: Callable[[], DecimalMark | None]
) -> bool:
    text = pa.array(cells.astype("str"))
    if not pc.any(pc.match_substring(text, ".")).as_py():
        return False
    return (table_mark() or column.decimal) == ","


def _typed_numbers(
    cells: pd.Series, column: Column, table_mark: Callable[[], DecimalMark | None]
) -> np.ndarray:
    codes, text = distinct_text(cells, column)
    with_point, with_comma = read_numbers(text, "."), read_numbers(text, ",")
    point_faults, comma_faults = np.isnan(with_point).sum(), np.isnan(with_comma).sum()
    numbers = with_comma if comma_faults < point_faults else with_point
    if min(point_faults, comma_faults):
        raise BadCells(
            cells[np.append(np.isnan(numbers), False)[codes]],
            "should hold numbers, but has text",
            "Correct these cells; or list them under the column's `missing` in data.columns "
            "(--missing); or set its type there to categorical or ignore "
            "(--categorical, --ignore).",
        )
    if point_faults == comma_faults and (differs := with_point != with_comma).any():
        mark = table_mark() or column.decimal
        if mark is None and text.str.contains(",").any():
            raise BadCells(
                cells[np.append(differs, False)[codes]],
                "has commas that could mark decimals or thousands",
                "Name the decimal mark in data.decimal (--decimal).",
            )
        numbers = with_comma if mark == "," else with_point
    return np.asarray(np.append(numbers, np.nan)[codes])


def evident_date_order(text: pd.Series) -> DateOrder | None:
    parts = text.str.extract(f"^{_YEAR_LAST}").astype(float)
    day_first, month_first = (parts > 12).any()
    return None if day_first == month_first else "day_first" if day_first else "month_first"


def to_dates(cells: pd.Series, column: Column) -> np.ndarray:
    """Seconds since 1970 in UTC, with NaN for missing."""
    if cells.dtype.kind == "M":
        return _seconds(cells)
    codes, text = distinct_text(cells, column)
    order = evident_date_order(text) or column.date_order
    year_last = text.str.match(_YEAR_LAST).to_numpy()
    if year_last.any() and order is None:
        raise BadCells(
            cells[np.append(year_last, False)[codes]],
            "has dates whose day and month could be either way round",
            "Set data.date_order (--date-order) to day_first or month_first.",
        )
    text = text.where(text.str.fullmatch(DATE, case=False))
    seconds = _seconds(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    swap = r"\2/\1/" if order == "day_first" else r"\1/\2/"
    rest = text[np.isnan(seconds)].str.replace(r"^(\d\d?)[-/.](\d\d?)[-/.]", swap, regex=True)
    rest = rest.mask(rest.str.match(r"(1[3-9]|[2-9]\d)/"))  # pandas would swap these back
    seconds[np.isnan(seconds)] = _seconds(
        pd.to_datetime(rest, format="mixed", errors="coerce", utc=True)
    )
    if np.isnan(seconds).any():
        raise BadCells(
            cells[np.append(np.isnan(seconds), False)[codes]],
            "should hold dates such as 2024-01-31, but has other cells",
            "Correct these cells; or list them under the column's `missing` in data.columns; "
            "or change its type there.",
        )
    return np.asarray(np.append(seconds, np.nan)[codes])


def _seconds(dates: pd.Series) -> np.ndarray:
    stamps = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((stamps - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
