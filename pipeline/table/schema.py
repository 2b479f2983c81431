"""The schema: what each column is. It is decided once, saved, and replayed on new data."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from pipeline.errors import InputError, suggestion
from pipeline.files.layout import checked_names
from pipeline.files.words import name_key
from pipeline.settings.checking import Section
from pipeline.settings.data import Column
from pipeline.table.cells import to_categories
from pipeline.table.dates import to_dates
from pipeline.table.numbers import to_numbers

FEATURE_TYPES = ("numeric", "categorical", "date")


class Features(NamedTuple):
    """A table's features as one matrix, with NaN for every missing cell."""

    values: np.ndarray  # [rows, features], float64; a categorical column holds codes
    categories: dict[int, list[str]]  # for each categorical column, what its codes stand for
    absent: tuple[int, ...] = ()  # the columns that were left out on purpose

    def rows(self, rows: np.ndarray | slice, hidden: np.ndarray | None = None) -> "Features":
        """Some rows, less the cells that `hidden` [all rows, features] marks."""
        values = self.values[rows]
        return self._replace(
            values=values if hidden is None else np.where(hidden[rows], np.nan, values)
        )


class Schema(Section):
    columns: dict[str, Column]
    left_out: dict[str, str] = Field(default_factory=dict)  # why a column is no feature
    target: str | None = None
    names: list[str] | None = None  # all columns in order, if the file had no header

    @property
    def features(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.type in FEATURE_TYPES]

    @property
    def ids(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.type == "id"]

    def parse(self, frame: pd.DataFrame, absent: Collection[str] = ()) -> Features:
        """Read the features, matched by name. Those in `absent` need not be there."""
        features, names = self.features, checked_names(frame.columns.tolist())
        places = locate(features, names)
        if lacking := [name for name in features if name not in places and name not in absent]:
            raise InputError(self._lacks(lacking, names))
        values = np.full((len(frame), len(features)), np.nan, order="F")
        if self._is_plain(frame, places):
            values[:] = frame.to_numpy(np.float64)[:, [places[name] for name in features]]
            if not np.isinf(values).any():
                return Features(values, {})

        categories: dict[int, list[str]] = {}
        for i, name in enumerate(features):
            column = self.columns[name]
            if column.type == "categorical":
                categories[i] = []
            if name not in places:
                continue
            cells = frame[frame.columns[places[name]]]
            if column.type == "categorical":
                codes, categories[i] = to_categories(cells, column)
                values[:, i] = np.where(codes < 0, np.nan, codes)
            elif column.type == "date":
                values[:, i] = to_dates(cells, column)
            else:
                values[:, i] = to_numbers(cells, column)
        left_out = tuple(i for i, name in enumerate(features) if name not in places)
        return Features(values, categories, left_out)

    def _is_plain(self, frame: pd.DataFrame, places: dict[str, int]) -> bool:
        """Whether the frame is all numbers that need no look, so one conversion will do."""
        return (
            len(places) == len(self.columns)
            and all(column.type == "numeric" for column in self.columns.values())
            and not any(
                column.missing or column.cells == "empty" for column in self.columns.values()
            )
            and all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in set(frame.dtypes))
        )

    def _lacks(self, lacking: list[str], names: list[str]) -> str:
        unknown = [name for name in names if name not in self.columns and name != self.target]
        near = suggestion(lacking[0], unknown).replace("Did you mean", "Is it misspelt as")
        others = f" Also absent: {', '.join(map(repr, lacking[1:10]))}." if lacking[1:] else ""
        return (
            f"the feature column {lacking[0]!r} is absent.{near}{others} If it is absent on "
            "purpose, say so: --absent on the command line, absent=[...] in Python."
        )


def locate(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where each wanted name stands among `names`: as spelt, or else spelt much alike."""
    exact = {name: i for i, name in enumerate(names)}
    places = {name: exact[name] for name in wanted if name in exact}
    if len(places) < len(wanted):
        unplaced = _by_loose_name(name for name in wanted if name not in places)
        spare = _by_loose_name(name for name in exact if name not in places)
        for key, (name, *rivals) in unplaced.items():
            if not rivals and len(spare.get(key, ())) == 1:
                places[name] = exact[spare[key][0]]
    return {name: places[name] for name in wanted if name in places}


def _by_loose_name(names: Iterable[str]) -> dict[str, list[str]]:
    """`Patient Id` and `patient_id` come together."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[re.sub(r"(?<=\w)[ _.-]+(?=\w)", " ", name_key(name))].append(name)
    return alike


def find_column(name: str, names: Sequence[str], setting: str) -> str:
    """The table's own spelling of a column that a setting names."""
    if places := locate([name], names):
        return names[places[name]]
    hint = suggestion(name, names) or f" The columns are: {', '.join(names[:30])}."
    raise InputError(f"{setting} names the column {name!r}, which the table does not have.{hint}")
