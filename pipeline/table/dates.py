"""Cells as dates, and working out how a column writes them."""

import datetime
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeline.files.words import name_key
from pipeline.settings.data import Column, DateOrder
from pipeline.table.cells import Unreadable, observed, read_each, texts
from pipeline.table.numbers import clock_seconds

_FIRST_YEAR = 1977  # for models stored without one, which read 77 as 1977 and 76 as 2076
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(,?[ t:](?P<time>\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?)"
    r" ?(z|utc|gmt)?((?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling + _TIME)
    for spelling in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
        r"(?P<year>\d{4})[-/ ]" + _MONTH + r"[-/ ](?P<day>\d\d?)",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}$")
_ORDERS: tuple[DateOrder, ...] = ("day_first", "month_first", "year_first")
_WAY_OUT = (
    "Correct these cells; or list them under the column's `missing` in data.columns (--missing); "
    "or change its type there."
)
_UNCLEAR_ORDER = (
    "has dates whose day, month and year could be in more than one order",
    "Set data.date_order (--date-order) to day_first, month_first or year_first, or write the "
    "dates as in 2024-01-31.",
)


class _Day(NamedTuple):
    year: str  # as written, in two digits or four
    month: int
    day: int


def to_dates(cells: pd.Series, column: Column) -> np.ndarray:
    """Seconds since 1970 in UTC, with NaN for missing."""
    if pd.api.types.is_datetime64_dtype(cells.dtype) and isinstance(cells.dtype, np.dtype):
        since = cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        seconds = np.asarray(since / np.timedelta64(1, "s"))
    else:
        seconds = read_each(cells, column, _read_date)
    for marker in column.missing:  # a date that marks a gap, however the cell spells it
        with suppress(Unreadable):
            seconds[seconds == _read_date(marker, column)] = np.nan
    return seconds


def is_date(cell: Any) -> bool:
    return isinstance(cell, datetime.date) or _parts(str(cell)) is not None


def settle_dates(cells: pd.Series, column: Column) -> None:
    """Fill in the order and the century that the user has not stated."""
    values = []
    if cells.dtype.kind != "M":
        values = observed(cells[~cells.astype("str").str.match(_ISO.pattern)], column)
    dates = [parts for text in texts(values) if (parts := _parts(text))]
    column.date_order = column.date_order or _evident_order([d for d in dates if "first" in d])
    if column.first_year is not None:
        return
    if short := {int(year) for year in _years(dates, column.date_order) if len(year) == 2}:
        column.first_year = _century_around(_likely_years(short))
    elif not np.isnan(seconds := to_dates(cells, column)).all():
        middle = np.datetime64(int(np.nanmedian(seconds)), "s").astype("datetime64[Y]")
        column.first_year = _century_around([1970 + int(middle.astype(int))])


def has_short_years(cells: pd.Series, column: Column) -> bool:
    if cells.dtype.kind == "M":
        return False
    first = texts(observed(cells.iloc[:1000], column))
    dates = [parts for text in first if (parts := _parts(text))]
    return any(len(year) == 2 for year in _years(dates, column.date_order))


def _years(dates: list[dict[str, str]], order: DateOrder | None) -> list[str]:
    return [_day(parts, order or "day_first").year for parts in dates]


def _likely_years(short: Collection[int]) -> list[int]:
    """Records are of the past, unless all of them lie close to the present."""
    today = datetime.date.today().year
    near = [_full_year(year, today - 50) for year in short]
    if all(abs(year - today) <= 15 for year in near):
        return near
    return [_full_year(year, today - 98) for year in short]


def _century_around(years: list[int]) -> int:
    """The first of a hundred years that leave as much room before these as after them."""
    return min(max((min(years) + max(years)) // 2 - 49, 1), 9900)


def _full_year(short: int, first_year: int) -> int:
    return first_year + (short - first_year) % 100


def _evident_order(dates: list[dict[str, str]]) -> DateOrder | None:
    """The one order that fits the most dates. The others are then refused by line."""
    fits = {order: sum(_is_possible(_day(parts, order)) for parts in dates) for order in _ORDERS}
    short = [parts for parts in dates if len(parts["year"]) == 2]
    # Days vary more than years do. Where the first part does, it is no year.
    if len({d["first"] for d in short}) > 2 * len({d["year"] for d in short}) or not short:
        del fits["year_first"]
    best = [order for order, count in fits.items() if count == max(fits.values())]
    return best[0] if len(best) == 1 else None


def _parts(text: str) -> dict[str, str] | None:
    text = name_key(text)
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    return found.groupdict("") if found else None


def _day(parts: dict[str, str], order: DateOrder) -> _Day:
    year = parts["year"]
    if "first" not in parts:
        month = parts["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        return _Day(year, number, int(parts["day"]))
    first, second = int(parts["first"]), int(parts["second"])
    if order == "year_first":
        return _Day(parts["first"], second, int(year))
    return _Day(year, second, first) if order == "day_first" else _Day(year, first, second)


def _is_possible(day: _Day) -> bool:
    return len(day.year) > 1 and 1 <= day.month <= 12 and 1 <= day.day <= 31


def _read_date(cell: Any, column: Column) -> float:
    if isinstance(cell, datetime.datetime):
        return _seconds(cell)
    text = str(cell).strip().removesuffix(".0")
    if _ISO.match(text):
        with suppress(ValueError):
            return _seconds(datetime.datetime.fromisoformat(text))
    if parts := _parts(text):
        with suppress(ValueError):
            return _midnight(parts, column) + _time_of_day(parts)
    if parts and "first" in parts and column.date_order:
        raise Unreadable(
            f"has dates that do not fit its order, {column.date_order}",
            "Correct these cells. If the whole file is in another order, name it (--date-order).",
        )
    raise Unreadable("should hold dates such as 2024-01-31, but has other cells", _WAY_OUT)


def _midnight(parts: dict[str, str], column: Column) -> float:
    orders = [column.date_order] if column.date_order else _ORDERS
    days = set(filter(_is_possible, (_day(parts, order) for order in orders)))
    if len(days) > 1:
        raise Unreadable(*_UNCLEAR_ORDER)
    [(written, month, day)] = days  # a ValueError if no order fits
    year = int(written)
    if len(written) == 2:
        year = _full_year(year, column.first_year or _FIRST_YEAR)
    return _seconds(datetime.datetime(year, month, day))


def _time_of_day(parts: dict[str, str]) -> float:
    seconds = clock_seconds(parts["time"] or "0:00")
    if seconds is None or seconds > 24 * 3600:
        raise ValueError(parts["time"])
    ahead = int(parts["hours"] or 0) * 3600 + int(parts["minutes"] or 0) * 60
    return seconds + (ahead if parts["sign"] == "-" else -ahead)


def _seconds(moment: datetime.datetime) -> float:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)
    return (aware - _EPOCH).total_seconds()
