"""CSV, its relatives and ARFF, read in blocks as text cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pipeline.errors import InputError
from pipeline.files.layout import SAMPLE_ROWS, Reading, Row, checked_names, locate_header, to_frame

BLOCK_SIZE = 8 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_END = "\ue000"  # a line of our own; if it lands inside a field, a quote was left open
_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))""", re.I | re.M)


@dataclass
class _Dialect:
    separator: str
    quote: str = '"'


def read_delimited(file: BinaryIO, reading: Reading) -> Iterator[pd.DataFrame]:
    blocks = _blocks(file, reading)
    text = next(blocks, "")
    is_arff = re.match(r"(\s*%.*\n)*\s*@relation", text, re.I)
    names, dialect, line = _arff_layout(text) if is_arff else _csv_layout(text, reading)
    text = "".join(text.split("\n", line - 1)[line - 1 :])
    while True:
        if is_arff:
            text = re.sub(r"(?m)^%.*$", "", text)
        frame, unfinished = _plain_block(text, line, names, dialect), ""
        if frame is None:
            rows, unfinished = _rows(text, line, dialect)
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
            block = (block + rest).removeprefix("\ufeff").replace("\0", "")
            yield block if block.endswith("\n") else block + "\n"
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"the text is not {encoding} throughout ({error}). Save it as UTF-8, or name its "
            "encoding in data.encoding (--encoding)."
        ) from None


def _encoding(file: BinaryIO) -> str:
    sample = file.read(4 * BLOCK_SIZE)
    if rest := file.readline(BLOCK_SIZE):  # end between two characters, in UTF-16 too
        sample += rest[: len(rest) // 2 * 2]
    file.seek(0)
    match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10).best()
    return match.encoding if match else "utf_8"


def _csv_layout(text: str, reading: Reading) -> tuple[list[str], _Dialect, int]:
    lines = text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    separator = reading.options.separator
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # Excel's convention
        lines[0], separator = "", separator or declared[1]
    dialect = _Dialect(separator or _separator(lines))
    reading.separator = dialect.separator
    if not separator and dialect.separator != ",":
        reading.notes.append(f"Fields are separated by {dialect.separator!r}.")
    names, line = locate_header(_rows("\n".join(lines) + "\n", 1, dialect)[0], reading)
    return names, dialect, line


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines[:40] if line.strip()]
    usual = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(usual) > 1:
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


def _arff_layout(text: str) -> tuple[list[str], _Dialect, int]:
    marker = re.search(r"^[ \t]*@data\b.*\n", text, re.I | re.M)
    if not marker:
        raise InputError("this ARFF file has no @data line. Is it cut short?")
    head, body = text[: marker.end()], text[marker.end() :]
    if body.lstrip().startswith("{"):
        raise InputError("sparse ARFF is not supported. Save the table in full, or as CSV.")
    names = checked_names("".join(groups) for groups in _ATTRIBUTE.findall(head))
    quote = '"' if re.search(r'(?m)(^|,)\s*"', body) else "'"
    return names, _Dialect(",", quote), head.count("\n") + 1


def _plain_block(text: str, line: int, names: list[str], dialect: _Dialect) -> pd.DataFrame | None:
    """The fast way, for a block with exactly one well-formed row on each line."""
    padded_quotes = dialect.separator + " " + dialect.quote in text
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    if dialect.separator == " " or padded_quotes or last_line.count(dialect.quote) % 2:
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK_SIZE // 2),
            arrow_csv.ParseOptions(delimiter=dialect.separator, quote_char=dialect.quote),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != text.count("\n"):
        return None
    frame: pd.DataFrame = table.to_pandas()
    return frame.set_axis(pd.RangeIndex(line, line + len(table), name="line"))


def _rows(text: str, first_line: int, dialect: _Dialect) -> tuple[list[Row], str]:
    """The block's rows, and the text of a last row whose quoted field runs past its end."""
    lines = io.StringIO(text + _END).readlines()
    reader = csv.reader(
        lines, delimiter=dialect.separator, quotechar=dialect.quote, skipinitialspace=True
    )
    rows: list[Row] = []
    start = 0
    try:
        for cells in reader:
            rows.append((first_line + start, cells))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {first_line + start} has a quote left open ({error}).") from None
    return rows[:-1], "".join(lines[rows[-1][0] - first_line : -1])
