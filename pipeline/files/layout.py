"""Finding a table's header among the first rows of a file, and checking the rows below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pandas as pd

from pipeline.errors import InputError
from pipeline.files.words import MISSING_MARKERS, name_key
from pipeline.settings.data import FileOptions

Row = tuple[int, list[str]]  # the line it starts on, and its fields
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass
class Reading:
    """One file's options, and what the reader has to say about it."""

    options: FileOptions
    target: str | None = None  # a file without a header may leave this column out
    separator: str | None = None  # as found, if the file is delimited text
    notes: list[str] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)

    def bad_row(self, line: int, problem: str) -> None:
        if not self.options.skip_bad_rows:
            raise InputError(
                f"line {line} {problem}. Mend it, or leave such rows out: set "
                "data.skip_bad_rows to true (--skip-bad-rows on the command line)."
            )
        self.skipped.append(line)


def locate_header(sample: list[Row], reading: Reading) -> tuple[list[str], int]:
    """The column names, and the first line that may hold data."""
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    if not rows:
        raise InputError("the file is empty: line 1 should hold the column names.")
    width = _usual_width([cells for _, cells in rows])
    start = next((i for i, (_, cells) in enumerate(rows) if not _is_title(cells, width)), 0)
    options, given = reading.options, reading.options.names
    named = given and _shares_names(rows[start][1], given)
    if options.header is False or (given and not named and not options.header):
        line = next((line for line, cells in rows if len(cells) >= width), rows[0][0])
        _note_titles(rows[0][0], line, reading)
        return _given_names(reading, [cells for _, cells in rows]), line

    while start + 1 < len(rows) and _is_better_header(rows[start][1], rows[start + 1 :]):
        start += 1
    (line, header), body = rows[start], [cells for _, cells in rows[start + 1 :]]
    if not options.header and not named and _is_data(header, body):
        raise InputError(
            f"line {line} looks like data, not column names. Give the names in data.names "
            "(--names), or set data.header to false (--no-header) to number the columns. "
            "If these are the names, set data.header to true (--header)."
        )
    _note_titles(rows[0][0], line, reading)
    return _header_names(header, body), line + 1


def checked_names(names: Iterable[object]) -> list[str]:
    """Names as text, with `column_<n>` for an empty one. A repeated name is an error."""
    result = [str(name).strip() or f"column_{i}" for i, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(result).items() if count > 1]:
        raise InputError(f"the column name {repeated[0]!r} is used more than once. Rename one.")
    return result


def to_frame(rows: Iterable[Row], names: list[str], reading: Reading) -> pd.DataFrame:
    """Text cells, indexed by line."""
    whole = dict(_whole_rows(rows, len(names), reading))
    lines = pd.Index(list(whole), name="line", dtype="int64")
    return pd.DataFrame(list(whole.values()), index=lines, columns=names, dtype="str")


def _whole_rows(rows: Iterable[Row], width: int, reading: Reading) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) == width or (len(cells) > width and _used(cells) <= width):
            yield line, cells[:width]
        elif _used(cells):
            hint = ", as if cut short" if len(cells) < width else ""
            reading.bad_row(line, f"has {len(cells)} fields where {width} are expected{hint}")


def _used(cells: list[str]) -> int:
    """The number of fields, not counting empty ones at the end."""
    return max((i for i, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _usual_width(rows: list[list[str]]) -> int:
    usual = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0][0]
    return min(usual, max(map(_used, rows)))


def _is_title(cells: list[str], width: int) -> bool:
    return _filled(cells) * 2 < width or (_filled(cells) == 1 and width > 2)


def _note_titles(first: int, start: int, reading: Reading) -> None:
    if first < start:
        reading.notes.append(f"The table starts on line {start}; the lines above it were skipped.")


def _shares_names(cells: list[str], names: list[str]) -> bool:
    return 2 * len(set(map(name_key, cells)) & set(map(name_key, names))) >= _filled(cells)


def _column(body: list[list[str]], i: int) -> list[str]:
    cells = (row[i] for row in body if i < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING_MARKERS]


def _is_better_header(current: list[str], below: list[Row]) -> bool:
    """Whether the next row holds the names, as it does under export details or group names."""
    candidate, body = below[0][1], [cells for _, cells in below[1:]]
    if _filled(current) < _used(candidate) and _could_be_names(candidate, body):
        return True
    # Several lines of details: look past them.
    return (
        len(below) > 1
        and _filled(current) <= 2
        and _filled(candidate) <= 2
        and any(
            _filled(cells) > 2 and _could_be_names(cells, [row for _, row in below[i + 1 :]])
            for i, (_, cells) in enumerate(below[:10])
        )
    )


def _could_be_names(cells: list[str], body: list[list[str]]) -> bool:
    names = cells[: _used(cells)]
    return bool(body) and not any(
        _NUMBER.fullmatch(name) or name.lower() in MISSING_MARKERS or name in _column(body, i)
        for i, name in enumerate(names)
    )


def _is_data(header: list[str], body: list[list[str]]) -> bool:
    numbers = [name for name in header if _NUMBER.fullmatch(name)]
    if len(numbers) > 2 and numbers == [str(i) for i in range(len(numbers))]:
        return False  # pandas' default names
    votes = []
    for i, name in enumerate(header):
        column = _column(body, i)
        if not column or name.lower() in MISSING_MARKERS:
            continue
        if all(map(_NUMBER.fullmatch, column)):
            votes.append(name in numbers)
        elif 2 * len(set(column)) <= len(column):
            votes.append(name in column)
    return 2 * sum(votes) > len(votes)


def _given_names(reading: Reading, rows: list[list[str]]) -> list[str]:
    width, names = _usual_width(rows), reading.options.names
    if not names:
        return checked_names([""] * width)
    if len(rows[-1]) < len(names) and width == len(names) - 1 and reading.target in names:
        return checked_names(name for name in names if name != reading.target)
    if width > len(names) or max(map(len, rows)) < len(names):
        raise InputError(f"data.names gives {len(names)} names, but the rows have {width} fields.")
    return checked_names(names)


def _header_names(header: list[str], body: list[list[str]]) -> list[str]:
    longer = [cells for cells in body if len(cells) == len(header) + 1]
    has_row_ids = (
        2 * len(longer) > len(body)
        and 2 * sum(bool(cells[-1]) for cells in longer) > len(longer)
        and len({cells[0] for cells in longer}) == len(longer)
    )
    if has_row_ids:  # as R writes a table
        return checked_names(["", *header])
    return checked_names(header[: max(_used(header), _usual_width(body) if body else 0)])
