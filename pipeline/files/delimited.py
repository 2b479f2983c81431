"""CSV and its relatives, read in blocks as text cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import chardet
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pipeline.errors import InputError
from pipeline.files.arff import is_arff, read_arff
from pipeline.files.header import SAMPLE_ROWS, locate_header
from pipeline.files.layout import Reading, Row, to_frame

BLOCK_SIZE = 8 << 20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_MOST_BLANK = 1 << 20
_SEPARATORS = [",", ";", "\t", "|"]
_END = "\ue000"  # a line of our own; if it lands inside a field, a quote was left open


def read_text(file: BinaryIO, reading: Reading) -> Iterator[pd.DataFrame]:
    blocks = _blocks(file, reading)
    start = next(blocks, "")
    if re.match(r"\s*<(\?xml|!doctype|html|table)", start, re.I):
        raise InputError("this is HTML or XML, whatever its name. Save the table as CSV or .xlsx.")
    read = read_arff if is_arff(start) else _read_delimited
    return read(chain([start], blocks), reading)


def _read_delimited(blocks: Iterator[str], reading: Reading) -> Iterator[pd.DataFrame]:
    text = next(blocks)
    names, separator, line = _layout(text, reading)
    text = "".join(text.split("\n", line - 1)[line - 1 :])
    while True:
        frame, unfinished = _plain_block(text, line, names, separator), ""
        if frame is None:
            rows, unfinished = _rows(text, line, separator)
            frame = to_frame(rows, names, reading)
        yield frame
        line += text.count("\n") - unfinished.count("\n")
        if not (text := next(blocks, "")):
            break
        text = unfinished + text
    if unfinished:
        raise InputError(f"line {line} opens a quote that is never closed. Is the file cut short?")


def _blocks(file: BinaryIO, reading: Reading) -> Iterator[str]:
    """The text in runs of whole lines, each ending in \\n."""
    encoding = reading.options.encoding or _encoding(file)
    try:
        text = io.TextIOWrapper(file, encoding)
        while block := text.read(BLOCK_SIZE):
            rest = text.readline(BLOCK_SIZE)
            if len(rest) == BLOCK_SIZE:
                raise InputError("a line is longer than 8 MB, so this is not a table.")
            if len(block) > _MOST_BLANK and block[-_MOST_BLANK:].isspace():
                raise InputError("it has megabytes of blank lines, so this is not a table.")
            block = (block + rest).removeprefix("\ufeff").replace("\0", "")
            yield block if block.endswith("\n") else block + "\n"
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"the text is not {encoding} throughout ({error}). Save it as UTF-8, or name its "
            "encoding in data.encoding (--encoding)."
        ) from None


def _encoding(file: BinaryIO) -> str:
    sample = file.read(4 * BLOCK_SIZE)
    file.seek(0)
    found = chardet.detect(sample, max_bytes=4 * BLOCK_SIZE, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(
            f"this is a binary file ({found['mime_type']}), not a table in a format that is read "
            "here. Save the table as CSV, Parquet or .xlsx."
        )
    return found["encoding"].replace("ascii", "utf-8")


def _layout(text: str, reading: Reading) -> tuple[list[str], str, int]:
    """The column names, the separator, and the first line that may hold data."""
    lines = text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    separator = reading.options.separator
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # Excel's convention
        lines[0], separator = "", separator or declared[1]
    if not separator:
        separator = _separator(lines)
        if separator != ",":
            reading.notes.append(f"Fields are separated by {separator!r}.")
    reading.separator = separator
    names, line = locate_header(_rows("\n".join(lines) + "\n", 1, separator)[0], reading)
    return names, separator, line


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines[:40] if line.strip()]
    usual = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(usual) > 1:
        import clevercsv  # slow to import, and most files leave no doubt

        # Detection is slow on long samples.
        sample = "\n".join(lines[: max(3, 20_000 // max(map(len, lines)))])
        dialect = clevercsv.Detector().detect(sample, delimiters=usual)
        if dialect is None or dialect.delimiter not in usual:
            raise InputError(
                f"the separator could be any of {usual}. Name it in data.separator (--separator)."
            )
        return str(dialect.delimiter)
    if usual:
        return usual[0]
    return " " if lines and all(len(line.split()) > 2 for line in lines[-10:]) else ","


def _plain_block(text: str, line: int, names: list[str], separator: str) -> pd.DataFrame | None:
    """The fast way, for a block with exactly one well-formed row on each line."""
    if separator == " " or not separator.isascii() or separator + ' "' in text:
        return None
    if text[text.rfind("\n", 0, -1) + 1 :].count('"') % 2:  # the last row may go on
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK_SIZE // 2),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != text.count("\n"):
        return None
    frame: pd.DataFrame = table.to_pandas()
    return frame.set_axis(pd.RangeIndex(line, line + len(table), name="line"))


def _rows(text: str, first_line: int, separator: str) -> tuple[list[Row], str]:
    """The block's rows, and the text of a last row whose quoted field runs past its end."""
    reader = csv.reader(io.StringIO(text + _END), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    start = 0
    try:
        for cells in reader:
            if cells:
                rows.append((first_line + start, cells))
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f"line {first_line + start} has a quote left open, or a cell of more than "
            f"{csv.field_size_limit():,} characters."
        ) from None
    last_row_lines = start - (rows[-1][0] - first_line)
    return rows[:-1], "\n".join(text.rsplit("\n", last_row_lines)[-last_row_lines:])
