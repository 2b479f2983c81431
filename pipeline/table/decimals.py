"""Working out each numeric column's decimal mark, once, from the training table."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self, cast, get_args

import numpy as np
import pandas as pd

from pipeline.settings.data import Column, DecimalMark
from pipeline.table.cells import BadCells, distinct, observed, texts
from pipeline.table.numbers import UNCLEAR_MARK, plain_numbers, readings, split_limit

_OPTIONS = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")


@dataclass
class Evidence:
    """What one column's text shows. Typed numbers show nothing."""

    shown: Counter[str] = field(default_factory=Counter)  # by mark, the cells that only it fits
    unclear: Counter[str] = field(default_factory=Counter)  # by text, the cells that both fit
    has_thousands: bool = False  # beyond doubt, as in 1,250.5
    has_bare_numbers: bool = False
    could_be_lists: bool = False  # of codes, as `3,1` could; then its commas prove nothing
    could_be_options: bool = False  # as `1,2` could be two ticked boxes

    @classmethod
    def of(cls, cells: pd.Series, column: Column) -> Self:
        if cells.dtype.kind != "O":
            return cls()
        for mark in get_args(DecimalMark):
            if plain_numbers(cells, Column(decimal=mark)) is not None:  # it has no other mark
                start = cls._count(cells.iloc[:500], column)
                is_clear = start.shown and not start.could_be_lists
                if is_clear or not cells.str.contains(mark, regex=False).any():
                    return start
        return cls._count(cells, column)

    @classmethod
    def _count(cls, cells: pd.Series, column: Column) -> Self:
        written = texts(observed(cells, column))
        evidence = cls(could_be_options=could_be_options(written))
        evidence.could_be_lists = all(map(_OPTIONS.fullmatch, written))
        for text, count in written.items():
            found = readings(split_limit(text)[1])
            if len(found) == 1:
                [mark] = found
                evidence.shown[mark] += count
                evidence.has_thousands |= {".": ",", ",": "."}[mark] in text
            elif len(set(found.values())) == 2:
                evidence.unclear[text] = count
            elif found:
                evidence.has_bare_numbers = True
        return evidence

    @property
    def mark(self) -> DecimalMark | None:
        return _only(self.shown)


def could_be_options(written: Iterable[str]) -> bool:
    """Whether there are commas, and only ever between small numbers in rising order."""
    has_commas = False
    for text in written:
        if not _OPTIONS.fullmatch(text):
            return False
        options = list(map(int, text.split(",")))
        if options != sorted(options):
            return False
        has_commas |= len(options) > 1
    return has_commas


def table_mark(columns: Iterable[Evidence]) -> DecimalMark | None:
    """The mark that the numeric columns show, if they agree."""
    return _only({mark for one in columns if not one.could_be_lists for mark in one.shown})


def settle_decimal(
    cells: pd.Series,
    column: Column,
    evidence: Evidence,
    others: DecimalMark | None,
    separator: str | None,
) -> None:
    """Fill in the column's mark, or ask. `others` is the mark of the table's other columns."""
    is_stated = column.decimal is not None
    if others == separator == "," and any("." in text for text in evidence.unclear):
        others = None  # a program that puts commas between fields puts no points between thousands
    column.decimal = column.decimal or evidence.mark or others
    if evidence.unclear and not _is_settled(column.decimal, is_stated, evidence, separator):
        found = distinct(cells)
        is_unclear = [bool(evidence.unclear.keys() & texts([(cell, 1)])) for cell in found.values]
        raise BadCells(cells[found.spread(is_unclear, np.False_)], *UNCLEAR_MARK)
    if column.thousands is None and not is_stated:
        grouped = any((column.decimal or ".") not in text for text in evidence.unclear)
        column.thousands = grouped or evidence.has_thousands


def _is_settled(
    mark: DecimalMark | None, is_stated: bool, evidence: Evidence, separator: str | None
) -> bool:
    """Whether cells such as 1.250 can be read without asking."""
    if mark is None:
        # A program that prints three decimals prints them in every cell, and after a point.
        only_points = not evidence.shown and all("." in text for text in evidence.unclear)
        return only_points and not evidence.has_bare_numbers and separator != ";"
    as_thousands = sum(count for text, count in evidence.unclear.items() if mark not in text)
    if not as_thousands:
        return True
    if set(evidence.shown) - {mark}:  # the column itself speaks against it
        return False
    rests_on_a_few_cells = 0 < evidence.shown[mark] < as_thousands and not evidence.has_thousands
    return is_stated or not rests_on_a_few_cells


def _only(marks: Iterable[str]) -> DecimalMark | None:
    found = list(marks)
    return cast(DecimalMark, found[0]) if len(found) == 1 else None
