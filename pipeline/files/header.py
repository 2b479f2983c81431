"""Finding a table's header among the first rows of a file."""

import re
from collections import Counter
from itertools import zip_longest

from pipeline.errors import InputError
from pipeline.files.layout import Reading, Row, checked_names, used_fields
from pipeline.files.words import MISSING_MARKERS, name_key

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")


def locate_header(sample: list[Row], reading: Reading) -> tuple[list[str], int]:
    """The column names, and the first line that may hold data."""
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    if not rows:
        raise InputError("the file is empty: line 1 should hold the column names.")
    if reading.options.header_line:
        return _stated_header(rows, reading.options.header_line)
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
            "If these are the names, set data.header to true (--header); if the names are "
            "further down, give their line in data.header_line (--header-line)."
        )
    _note_titles(rows[0][0], line, reading)
    if len(body) > 1 and _completes(header, body[0], body[1:]):
        start, header, body = start + 1, _joined(header, body[0]), body[1:]
        reading.notes.append(f"Lines {line} and {rows[start][0]} together hold the column names.")
    elif start and _has_repeats(header):
        header = _joined(rows[start - 1][1], header)
    if len(body) > 1 and any(cell.startswith('{"ImportId"') for cell in body[1]):  # Qualtrics
        start += 2
        reading.notes.append("The survey's two extra header rows were skipped.")
        return _header_names(header, body[2:]), _next_line(rows, start)
    return _header_names(header, body), _next_line(rows, start)


def _next_line(rows: list[Row], place: int) -> int:
    """The line after a row, whose cells may hold line breaks."""
    line, cells = rows[place]
    return rows[place + 1][0] if place + 1 < len(rows) else line + 1 + "".join(cells).count("\n")


def _stated_header(rows: list[Row], line: int) -> tuple[list[str], int]:
    lines = [at for at, _ in rows]
    if line not in lines:
        raise InputError(
            f"data.header_line is {line}, but that line is empty, or not among the first "
            f"{SAMPLE_ROWS}."
        )
    place = lines.index(line)
    body = [cells for _, cells in rows[place + 1 :]]
    return _header_names(rows[place][1], body), _next_line(rows, place)


def _completes(upper: list[str], lower: list[str], body: list[list[str]]) -> bool:
    """Whether a second row of names fills the gaps of the first, as under merged cells."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    fills_gaps = any(below and not above for above, below in pairs[1:])
    return fills_gaps and all(map(any, pairs[: used_fields(lower)])) and _names_numbers(lower, body)


def _names_numbers(cells: list[str], body: list[list[str]]) -> bool:
    """Whether these are words, and one at least stands over a column of numbers."""
    words = {i: cell for i, cell in enumerate(cells) if cell}
    if any(_NUMBER.search(word[:2]) or word.lower() in MISSING_MARKERS for word in words.values()):
        return False
    columns = {i: _column(body, i) for i in words}
    return not any(words[i] in column for i, column in columns.items()) and any(
        column and all(map(_NUMBER.fullmatch, column)) for column in columns.values()
    )


def _has_repeats(names: list[str]) -> bool:
    return len(set(filter(None, names))) < _filled(names)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """The lower names, or the upper where they lack; and both where the lower ones repeat."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    names, group = [], ""
    for above, below in pairs:
        group = above or group
        repeats = below and lower.count(below) > 1
        names.append(f"{group} {below}".strip() if repeats else below or above)
    return names


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _usual_width(rows: list[list[str]]) -> int:
    usual = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0][0]
    return min(usual, max(map(used_fields, rows)))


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
    if _filled(current) < used_fields(candidate) and _could_be_names(candidate, body):
        return True
    # Several lines of notes: look past them, to a fuller row of names over numbers.
    for i, (_, cells) in enumerate(below[:10]):
        rest = [row for _, row in below[i + 1 :]]
        if (
            i
            and _filled(current) < _filled(cells) == used_fields(cells)
            and _names_numbers(cells, rest)
        ):
            return True
        if any(map(_NUMBER.fullmatch, cells)):
            break
    # Several lines of details, such as `Exported,2024`.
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
    names = cells[: used_fields(cells)]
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
    return checked_names(header[: max(used_fields(header), _usual_width(body) if body else 0)])
