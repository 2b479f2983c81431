"""Excel and OpenDocument workbooks. Numbers, dates and times stay as the workbook typed them."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import pandas as pd
import python_calamine as calamine

from pipeline.errors import InputError
from pipeline.files.archives import check_growth
from pipeline.files.header import SAMPLE_ROWS, locate_header
from pipeline.files.layout import Reading, Row, to_frame

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>/]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_ALWAYS_READ = 5_000_000  # cells in the rectangle, filled or not
_MOST_CELLS_FOR_EACH_FILLED = 50


def read_workbook(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
    except calamine.CalamineError as error:
        raise InputError(
            f"this is an Office file, but no workbook that opens ({error}). "
            "If it has a password, save it without one."
        ) from None
    name = reading.choose(_sheet_names(workbook), "sheet")
    _inspect_xlsx(path, name, reading)
    rows = _rows(workbook, name, reading)
    sample = [(line, list(map(str, cells))) for line, cells in rows[:SAMPLE_ROWS]]
    names, first = locate_header(sample, reading)
    yield to_frame((row for row in rows if row[0] >= first), names, reading, typed=True)


def _sheet_names(workbook: calamine.CalamineWorkbook) -> list[str]:
    """The visible ones first."""
    sheets = [
        one for one in workbook.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    sheets.sort(key=lambda sheet: sheet.visible != calamine.SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def _rows(workbook: calamine.CalamineWorkbook, name: str, reading: Reading) -> list[Row]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    if not sheet.start:
        return []
    reading.check_size(sheet.height * sheet.width)
    grid: list[list[Any]] = sheet.to_python(preserve_errors=True)
    above, before = sheet.start
    errors = [
        (line, cell.value)
        for line, cells in enumerate(grid, above + 1)
        for cell in cells
        if isinstance(cell, calamine.CellError)
    ]
    if errors:
        reading.notes.append(
            f"Cells that hold an error count as missing: {len(errors):,}, such as {errors[0][1]} "
            f"on line {errors[0][0]}."
        )
    cells = [list(map(_plain, row)) for row in grid]
    for (top, left), (bottom, _) in merged:  # a cell merged downwards belongs to each of its rows
        if top >= above and 0 <= (column := left - before) < sheet.width:
            for row in cells[top - above + 1 : bottom - above + 1]:
                row[column] = cells[top - above][column]
    return list(enumerate(cells, above + 1))


def _plain(cell: Any) -> Any:
    if isinstance(cell, calamine.CellError):
        return "#N/A"
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole else cell


def _inspect_xlsx(path: Path, sheet: str, reading: Reading) -> None:
    """Find what calamine hides: formulas never calculated, and a rectangle too large to hold."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_growth(sum(member.file_size for member in archive.infolist()), path)
        if (part := _sheet_part(archive, sheet)) is None:
            return
        filled, last_row, last_column, uncalculated = 0, 0, b"A", []
        for block in _runs_of_rows(archive.open(part)):
            places = _FILLED_CELL.findall(block)
            filled += len(places)
            last_row = max(last_row, int(places[-1][1]) if places else 0)
            last_column = max({last_column, *(column for column, _ in places)}, key=_column_number)
            uncalculated += _UNCALCULATED.findall(block)
    area = last_row * _column_number(last_column)
    if area > max(_ALWAYS_READ, _MOST_CELLS_FOR_EACH_FILLED * filled):
        raise InputError(
            f"the sheet has {filled:,} cells, but they reach as far as {last_column.decode()}"
            f"{last_row}. Delete the stray cells outside the table, or save it as CSV."
        )
    reading.check_size(area)
    if uncalculated:
        reading.notes.append(
            f"Formulas with no stored value count as missing: {len(uncalculated):,}, such as "
            f"{uncalculated[0].decode()}. Opening and saving the workbook calculates them."
        )


def _sheet_part(archive: zipfile.ZipFile, sheet: str) -> str | None:
    if "xl/workbook.xml" not in archive.namelist():
        return None
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _runs_of_rows(file: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := file.read(8 << 20):
        rows, _, rest = (rest + block).rpartition(b"row>")
        yield rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
