"""The form: a field for each of the model's features, and what was typed into it."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from pipeline.app.wording import amount
from pipeline.errors import InputError
from pipeline.predictor.base import Predictor
from pipeline.predictor.drift import unusual_cells
from pipeline.predictor.encoding import Scale
from pipeline.table.schema import Features

_LONGEST_VALUE = 1000


class Field(NamedTuple):
    key: str  # in the page and the request, where a feature's name could mean something else
    name: str
    kind: str  # numeric, clock, date or categorical
    categories: list[str]
    usual: str  # the training range in words, if it has one


class Doubt(NamedTuple):
    field: Field
    text: str


class Entries(NamedTuple):
    features: Features  # one row; an empty or unreadable field was not asked
    texts: dict[str, str]  # of the fields that were read, by feature
    doubts: list[Doubt]


def fields_of(model: Predictor) -> list[Field]:
    fields = []
    for i, name in enumerate(model.schema.features):
        column, known = model.schema.columns[name], model.encoding.features[i]
        kind = "clock" if column.cells == "clock" else str(column.type)
        ends = model.encoding.ranges[i] if kind == "numeric" else None
        usual = " to ".join(map(amount, ends or ()))
        fields.append(Field(f"f{i}", name, kind, [] if isinstance(known, Scale) else known, usual))
    return fields


def read_form(model: Predictor, fields: list[Field], form: Mapping[str, str]) -> Entries:
    texts, doubts = {}, []
    for field in fields:
        if not (text := form.get(field.key, "").strip()):
            continue
        if _is_readable(model, field, text):
            texts[field.name] = text
        else:
            wanted = {"date": "a date", "clock": "a time such as 10:35"}.get(field.kind, "a number")
            doubts.append(Doubt(field, f"This cannot be read as {wanted}, so it is left out."))
    features = _parse(model, texts)
    for field, is_unusual in zip(fields, unusual_cells(model, features)[0], strict=True):
        if is_unusual:
            doubts.append(Doubt(field, _why_unusual(field)))
    return Entries(features, texts, doubts)


def _parse(model: Predictor, texts: dict[str, str]) -> Features:
    return model.schema.parse(pd.DataFrame([texts]), absent=model.schema.features)


def _is_readable(model: Predictor, field: Field, text: str) -> bool:
    if len(text) > _LONGEST_VALUE:
        return False
    alone = model.schema.model_copy(
        update={"columns": {field.name: model.schema.columns[field.name]}}
    )
    try:
        alone.parse(pd.DataFrame({field.name: [text]}))
    except InputError:
        return False
    return True


def _why_unusual(field: Field) -> str:
    if field.kind == "categorical":
        return "The model does not know this value, so it counts as missing."
    seen = f" ({field.usual})" if field.usual else ""
    return f"This is far outside what the model has seen{seen}. Is it mistyped, or in another unit?"
