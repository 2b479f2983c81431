"""Weka's ARFF. The libraries for it refuse comments after a row, or trailing commas."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import pandas as pd

from pipeline.errors import InputError
from pipeline.files.layout import Reading, Row, checked_names, chunk_rows, to_frame

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_FIELD = re.compile(rf"\s*({_QUOTED}|[^,%]*)\s*(,|%|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    name: str
    kind: str


def is_arff(text: str) -> bool:
    return bool(re.match(r"(\s*%.*\n)*\s*@relation", text, re.I))


def read_arff(blocks: Iterable[str], reading: Reading) -> Iterator[pd.DataFrame]:
    lines = enumerate((line.strip() for block in blocks for line in block.split("\n")[:-1]), 1)
    attributes = _attributes(lines)
    names = checked_names(attribute.name for attribute in attributes)
    rows, step = _rows(lines), chunk_rows(len(names))
    while True:
        chunk = list(islice(rows, step))
        frame = to_frame(chunk, names, reading)
        for name, attribute in zip(names, attributes, strict=True):
            frame[name] = _typed(frame[name], attribute.kind)
        yield frame
        if len(chunk) < step:
            return


def _attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for _, text in lines:
        if text.lower().startswith("@data") and attributes:
            return attributes
        if found := _ATTRIBUTE.match(text):
            attributes.append(_Attribute(_unquoted(found[1]), found[2].lower()))
    raise InputError("this ARFF file has no @data line. Is it cut short?")


def _rows(lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
    for line, text in lines:
        if text.startswith("{"):
            raise InputError("sparse ARFF is not supported. Save the table in full, or as CSV.")
        fields = []
        for found in _FIELD.finditer(text):
            fields.append(_unquoted(found[1].strip()))
            if found[2] != ",":
                break
        yield line, fields


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _typed(cells: pd.Series, kind: str) -> pd.Series:
    if kind.startswith("{"):
        return cells.astype("category")
    if kind.startswith(("numeric", "real", "integer")):
        with suppress(ValueError):  # stray text is refused later, by its line
            return pd.to_numeric(cells.mask(cells.isin(["?", ""]))).astype(float)
    return cells
