"""Identifiers, and the one whose rows must stay on one side of every split."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Column
from pipeline.table.cells import to_categories
from pipeline.table.schema import Schema, find_column, locate

MANY = 20  # fewer distinct values than this say nothing about being unique
FEWEST_PEOPLE = 8  # fewer cannot be dealt to training, validation and test
_PERSON = (
    "(patient|pat|pt|subject|subj|person|participant|respondent|individual|child|mother|donor"
    "|customer|client|user|member|student|employee|animal)"
)
_PERSON_ID = re.compile(
    rf"(.* )?{_PERSON} ?(id|uuid|guid|key|nbr|nr|no|num|number|code|name)|id {_PERSON}"
    r"|id|pid|mrn|eid|usubjid|ssn|nhs (number|no)|(medical record|hospital) (number|no)"
)
_ANY_ID = re.compile(r"(.* )?(id|uuid|guid|nbr|mrn|key)|id .*")
_PLACE_OR_KIND = re.compile(
    r"\b(ward|site|hospital|cent(er|re)|clinic|department|region|country|state|city|type|class"
    r"|category|source|disposition|status|diagnosis|drug|treatment|arm|race|gender|sex)\b"
)

Naming = Literal["person", "identifier", "kind"]


class Group(NamedTuple):
    name: str
    codes: np.ndarray  # each row's group, from 0. A row without a value is a group of its own.

    @property
    def note(self) -> str:
        return (
            f"Rows with the same {self.name!r} stay together wherever rows are held out: "
            f"{len(self.codes):,} rows in {self.codes.max() + 1:,} groups."
        )


def naming(name: str) -> Naming | None:
    """What a column's name says that its values identify: `patient_id`, `unit_id`, `ward_id`."""
    words = _words(name)
    if _PERSON_ID.fullmatch(words):
        return "person"
    if _ANY_ID.fullmatch(words):
        return "kind" if _PLACE_OR_KIND.search(words) else "identifier"
    return None


def is_identifier(name: str, values: int, cells: int) -> bool:
    """Whether a column with this name, and so many different values in its cells, is one."""
    named = naming(name)
    if named is None:
        return bool(re.fullmatch(_PERSON, _words(name))) and values >= MANY
    if values == cells > 1:
        return True
    if named == "person":
        return values >= FEWEST_PEOPLE
    most_cells_a_value = 20 if named == "identifier" else 2
    return values >= MANY and cells < most_cells_a_value * values


def find_group(
    cells: pd.DataFrame, schema: Schema, named: str | None = None, declared: Collection[str] = ()
) -> Group | None:
    """The column that `named` names, or else an identifier that repeats.

    A feature that could be a person or a ward is an error that asks, unless the user has given
    it a type: `declared` lists those columns. Columns that `cells` lacks are passed over.
    """
    if named:
        return _group(cells[find_column(named, list(cells.columns), "split.group")], schema)
    types = {name: column.type for name, column in schema.columns.items() if name in cells}
    ids = [name for name, kind in types.items() if kind == "id"]
    coded = [name for name, kind in types.items() if kind in ("id", "categorical")]
    for names in [name for name in coded if naming(name) == "person"], ids:
        groups = [_group(cells[name], schema) for name in names]
        repeating = [g for g in groups if FEWEST_PEOPLE <= g.codes.max() + 1 < len(cells)]
        if repeating:  # the coarsest, as a patient holds several admissions
            return min(repeating, key=lambda group: group.codes.max())
    typed_by_user = {list(types)[place] for place in locate(list(declared), list(types)).values()}
    for name in coded:
        if name not in typed_by_user and _could_be_people(name, cells, schema):
            raise InputError(
                f"column {name!r} repeats, and could name people or places. If it names people, "
                "set its type to id in data.columns (--id), so that each one's rows stay on one "
                "side of the split. If it names wards or the like, set it to categorical "
                "(--categorical). In Python, `columns` takes these types."
            )
    return None


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _group(cells: pd.Series, schema: Schema) -> Group:
    name = str(cells.name)
    codes, keys = to_categories(cells, schema.columns.get(name, Column()))
    alone = codes < 0
    codes[alone] = len(keys) + np.arange(alone.sum())
    return Group(name, codes)


def _could_be_people(name: str, cells: pd.DataFrame, schema: Schema) -> bool:
    if schema.columns[name].type != "categorical" or _PLACE_OR_KIND.search(_words(name)):
        return False
    codes, keys = to_categories(cells[name], schema.columns[name])
    if naming(name):
        return len(keys) >= FEWEST_PEOPLE
    if len(keys) < MANY:
        return False
    # With no name to go by: people have traits, such as height, that all their rows share.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))  # files come sorted
    rows = rows[np.argsort(codes[rows], kind="stable")][:5000]
    follows_own = np.diff(codes[rows]) == 0
    numeric = [other for other in cells if schema.columns[other].type in ("numeric", "date")]
    return any(_is_trait(cells[other].iloc[rows], follows_own) for other in numeric)


def _is_trait(cells: pd.Series, follows_own: np.ndarray) -> bool:
    """Whether a value nearly always repeats within a group, and seldom from one to the next."""
    codes = to_categories(cells, Column()).codes
    both, same = (codes[1:] >= 0) & (codes[:-1] >= 0), codes[1:] == codes[:-1]
    within, between = same[both & follows_own], same[both & ~follows_own]
    return min(len(within), len(between)) >= 10 and within.mean() > 0.95 and between.mean() < 0.3
