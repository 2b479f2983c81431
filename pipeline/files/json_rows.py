"""JSON records: a list of objects, or one object on each line."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import InputError
from pipeline.files.layout import Reading, checked_names, chunk_rows, numbered

_LARGEST_LIST = 128 << 20  # a list is read whole, and takes several times its size in memory


def read_json_list(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    if path.stat().st_size > _LARGEST_LIST:
        raise InputError("a JSON list may be 128 MB at most. Save it as JSON Lines or Parquet.")
    records = list(map(_record, _parse(path.read_bytes(), 1)))
    yield from _frames(records, _keys(records, reading))


def read_json_lines(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    # Every chunk must have every column, so the keys are gathered first.
    yield from _frames(_lines(path), _keys(_lines(path), reading))


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line, text in enumerate(file, 1):
            if text.strip():
                yield _record(_parse(text.rstrip(), line))


def _parse(text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"line {line} is not valid JSON here. A JSON table is a list of objects, or one "
            "object on each line, in UTF-8."
        ) from None


def _record(value: Any) -> dict[str, Any]:
    is_nested = isinstance(value, dict) and bool(value)
    is_nested = is_nested and all(isinstance(cell, dict | list) for cell in value.values())
    if not isinstance(value, dict) or is_nested:
        raise InputError(
            'this JSON holds no records, as in [{"age": 70, "sex": "f"}, ...]. '
            'pandas writes them with orient="records".'
        )
    return value


def _keys(records: Iterable[dict[str, Any]], reading: Reading) -> list[str]:
    keys: dict[str, None] = {}
    for rows, record in enumerate(records, 1):
        keys |= dict.fromkeys(record)
        reading.check_size(rows * len(keys))
    if not keys:
        raise InputError("the file is empty: it holds no records.")
    return list(keys)


def _frames(records: Iterable[dict[str, Any]], keys: list[str]) -> Iterator[pd.DataFrame]:
    remaining, names, done = iter(records), checked_names(keys), 0
    while chunk := list(islice(remaining, chunk_rows(len(keys)))):
        cells = [[record.get(key) for key in keys] for record in chunk]
        yield numbered(pd.DataFrame(cells, dtype=object), names, done)
        done += len(chunk)
