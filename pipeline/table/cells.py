"""A column's cells, one distinct value at a time, and cells as categories.

Every reader of cells takes one cell and the column's stored settings, and nothing else. So what a
cell means cannot depend on the rows or the columns beside it.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.files.words import MISSING_MARKERS, name_key, tidy
from pipeline.settings.data import Column

PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?|[-+]?\.\d+")
_SAMPLE = 20_000
TRUTH = dict.fromkeys(("1", "true", "yes", "y", "t"), True)
TRUTH |= dict.fromkeys(("0", "false", "no", "n", "f"), False)


class BadCells(InputError):
    """Cells that do not fit their column's type."""

    def __init__(self, cells: pd.Series, problem: str, way_out: str) -> None:
        place = cells.index.name if cells.index.name in ("line", "row") else "row"
        first = cells.iloc[:3].items()
        shown = ", ".join(f"{str(cell)[:40]!r} ({place} {at})" for at, cell in first)
        more = f" and {len(cells) - 3:,} more" if len(cells) > 3 else ""
        super().__init__(f"column {cells.name!r} {problem}: {shown}{more}. {way_out}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)  # so that it can come back from a worker process


class Unreadable(Exception):
    """Raised for one cell, with the problem and the way out that `BadCells` will give."""


def without_cells(message: str) -> str:
    """A `BadCells` message that keeps the lines and drops what they hold, to be handed on."""
    return re.sub(
        r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*") \(((?:line|row) \d+)\)""", r"\2", message
    )


class Distinct(NamedTuple):
    codes: np.ndarray  # each row's place in `values`; -1 is a gap
    values: list[Any]

    def spread(self, results: Sequence[Any], gap: Any) -> np.ndarray:
        """One result for each row, from one for each value."""
        return np.asarray(np.array([*results, gap])[self.codes])


def distinct(cells: pd.Series) -> Distinct:
    """The different values, each with the type it came in. Bytes become text."""
    array = cells.array
    try:
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
            codes, values = _factorize_mixed(cells)
        elif len(array) == 1:  # one request: factorizing would cost more than the network
            codes, values = (np.array([-1]), []) if array.isna()[0] else (np.array([0]), [*array])
        else:
            codes, found = array.factorize()
            values = found.tolist()
    except (TypeError, NotImplementedError):
        raise BadCells(cells, "holds lists or objects", "Give each cell one value.") from None
    return Distinct(codes, list(map(_plain, values)))


def _factorize_mixed(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """pandas takes True for 1, so whichever came first would stand for both."""
    places: dict[tuple[type, Any], int] = {}
    codes = [
        -1 if is_gap else places.setdefault((type(cell), cell), len(places))
        for cell, is_gap in zip(cells.tolist(), cells.array.isna().tolist(), strict=True)
    ]
    return np.array(codes, np.intp), [cell for _, cell in places]


def _plain(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell


def observed(cells: pd.Series, column: Column) -> list[tuple[Any, int]]:
    """Each value that is not missing, with the number of cells that hold it."""
    found, missing = distinct(cells), markers(column)
    counts = np.bincount(found.codes + 1, minlength=len(found.values) + 1)[1:].tolist()
    pairs = zip(found.values, counts, strict=True)
    return [(cell, count) for cell, count in pairs if category_key(cell) not in missing]


def sampled(cells: pd.Series) -> pd.Series:
    """Enough cells, from all over a long column, to tell what most of it is like."""
    return cells if len(cells) <= _SAMPLE else cells.sample(_SAMPLE, random_state=0)


def texts(values: list[tuple[Any, int]]) -> Counter[str]:
    """Of `observed` values, those that came as text, tidied."""
    counts: Counter[str] = Counter()
    for cell, count in values:
        if isinstance(cell, str):
            counts[tidy(cell)] += count
    return counts


def read_each(cells: pd.Series, column: Column, read: Callable[[Any, Column], float]) -> np.ndarray:
    """Float64 with NaN for missing, from a reader of one cell."""
    found, missing = distinct(cells), markers(column)
    numbers = [np.nan] * len(found.values)
    faults: dict[tuple[str, str], list[int]] = {}
    for code, cell in enumerate(found.values):
        if column.missing and category_key(cell) in missing:
            continue
        try:
            numbers[code] = read(cell, column)
        except Unreadable as fault:
            if category_key(cell) not in missing:
                faults.setdefault(fault.args, []).append(code)
    for (problem, way_out), codes in faults.items():
        raise BadCells(cells[np.isin(found.codes, codes)], problem, way_out)
    return found.spread(numbers, np.nan)


@lru_cache(maxsize=1 << 16)
def _loose_key(cell: str) -> str:
    text = name_key(cell)
    if PLAIN_NUMBER.fullmatch(number := text.replace(",", ".") if text.endswith(",0") else text):
        plain = format(Decimal(number) + 0, "f") if len(number) < 25 else number
        return plain.rstrip("0").removesuffix(".") if "." in plain else plain
    return text.removesuffix(".") or text


def category_key(cell: object) -> str:
    """One spelling for a category: `Yes` is `yes`, and 1, 1.0 and "1" are one, but not "01"."""
    return _loose_key(str(cell))


def exact_key(cell: object) -> str:
    """A category as it is spelt, less its padding. A typed number has no spelling of its own."""
    return category_key(cell) if type(cell) in (int, float) else tidy(str(cell))


def markers(column: Column) -> frozenset[str]:
    """The keys of the cells that count as missing."""
    if not column.missing and not column.keep:
        return MISSING_MARKERS
    added, kept = map(category_key, column.missing), map(category_key, column.keep)
    return MISSING_MARKERS.union(added).difference(kept)


class Categories(NamedTuple):
    codes: np.ndarray  # into `keys`; -1 is missing
    keys: list[str]


def to_categories(cells: pd.Series, column: Column) -> Categories:
    found, missing = distinct(cells), markers(column)
    key_of = exact_key if column.exact else category_key
    spelt = [None if category_key(cell) in missing else key_of(cell) for cell in found.values]
    keys = sorted({key for key in spelt if key is not None})
    code_of: dict[str | None, int] = {key: code for code, key in enumerate(keys)}
    return Categories(found.spread([code_of.get(key, -1) for key in spelt], -1), keys)


def match_categories(keys: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each key's place among the known ones, or -1.

    A new spelling counts as a known category if it can only be that one: `aa` beside `AA` and `Bb`,
    or `false` in a column of `yes` and `no`.
    """
    place_of = {key: place for place, key in enumerate(known)}
    if all(key in place_of for key in keys):
        return [place_of[key] for key in keys]
    loose = list(map(category_key, known))
    says_yes_or_no = _is_yes_or_no(loose)

    def meaning(key: str) -> str | bool:
        return TRUTH.get(key, key) if says_yes_or_no else key

    only: dict[str | bool, int] = {}
    for place, key in enumerate(map(meaning, loose)):
        only[key] = -1 if key in only else place
    return [place_of.get(key, only.get(meaning(category_key(key)), -1)) for key in keys]


def _is_yes_or_no(keys: list[str]) -> bool:
    """Words may stand beside `unknown`. Digits and letters may not: 1 of 0, 1, 2 is no yes."""
    answers = [key for key in keys if key in TRUTH]
    return any(len(key) > 1 for key in answers) or len(answers) == len(keys) == 2
