"""What the user should hear about how their cells were read."""

from collections.abc import Iterator

import pandas as pd

from pipeline.files.words import Coded
from pipeline.settings.data import Column
from pipeline.table.cells import observed, texts
from pipeline.table.dates import has_short_years
from pipeline.table.decimals import could_be_options
from pipeline.table.numbers import LIMIT, plain_numbers
from pipeline.table.schema import Schema
from pipeline.table.spellings import merged_spellings

_MOST_SHOWN = 20


def reading_notes(cells: pd.DataFrame, schema: Schema) -> list[str]:
    """One sentence for each guess that a user might want to overrule."""
    return [
        note for name in schema.features for note in column_notes(cells[name], schema.columns[name])
    ]


def column_notes(cells: pd.Series, column: Column) -> Iterator[str]:
    if column.type == "numeric":
        found = _about_numbers(cells, column)
    elif column.type == "date":
        found = _about_dates(cells, column)
    else:
        found = _about_categories(cells, column)
    return (f"In {cells.name!r}, {note}" for note in found)


def _about_numbers(cells: pd.Series, column: Column) -> Iterator[str]:
    if plain_numbers(cells, column) is not None:
        return
    values = observed(cells, column)
    if limits := sum(count for text, count in texts(values).items() if LIMIT.fullmatch(text)):
        yield f"{limits:,} cell(s) with < or > are read as just beyond their limit."
    if coded := [f"{float(cell):g} ({cell})" for cell, _ in values if isinstance(cell, Coded)]:
        yield (
            f"labelled values are read as numbers: {_listed(sorted(coded))}. "
            "List any that mark a gap under the column's `missing` (--missing)."
        )


def _about_dates(cells: pd.Series, column: Column) -> Iterator[str]:
    if column.first_year and has_short_years(cells, column):
        yield (
            f"two-digit years are read as {column.first_year} to {column.first_year + 99}. "
            "The column's `first_year` moves that."
        )


def _about_categories(cells: pd.Series, column: Column) -> Iterator[str]:
    if cells.dtype.kind != "O":
        return
    if merged := merged_spellings(cells, column):
        if column.exact:
            sets = [" and ".join(map(repr, spellings)) for spellings in merged]
            yield f"these differ: {_listed(sets)}. `exact: false` on the column merges them."
        else:
            sets = [" = ".join(map(repr, spellings)) for spellings in merged]
            yield f"{_listed(sets)}. `exact: true` on the column (--exact) keeps them apart."
    if could_be_options(texts(observed(cells, column))):
        yield "cells such as 1,2 are read as ticked options. If they are numbers, say --numeric."


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_SHOWN:,} more" if len(items) > _MOST_SHOWN else ""
    return "; ".join(items[:_MOST_SHOWN]) + more
