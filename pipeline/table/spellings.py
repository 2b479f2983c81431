"""Which spellings of a column are one category, decided once from the training table."""

import re
from collections import defaultdict

import pandas as pd

from pipeline.settings.data import Column
from pipeline.table.cells import PLAIN_NUMBER, category_key, exact_key, observed

_ALLELES = re.compile(r"(([a-z])[/|]?\2 ?)+")


def merged_spellings(cells: pd.Series, column: Column) -> list[list[str]]:
    """The sets of spellings that are one category unless the column is `exact`."""
    spellings = defaultdict(set)
    for cell, _ in observed(cells, column):
        spellings[category_key(cell)].add(exact_key(cell))
    return sorted(sorted(found) for found in spellings.values() if len(found) > 1)


def settle_spelling(cells: pd.Series, column: Column) -> None:
    """Make the column exact if case or final zeros tell its categories apart."""
    if column.exact is None and any(map(_are_distinct, merged_spellings(cells, column))):
        column.exact = True


def _are_distinct(spellings: list[str]) -> bool:
    key = category_key(spellings[0])
    if PLAIN_NUMBER.fullmatch(key):  # 250.1 and 250.10 are two diagnoses; 1 and 1.0 are one code
        return sum("." in text.rstrip(".") for text in spellings) > 1
    cases = {text.removesuffix(".") for text in spellings}
    if _ALLELES.fullmatch(key):
        return len(cases) > 1
    return len(cases - {key, key.upper(), key.title(), key.capitalize()}) > 1
