"""What the readers of all formats share: a file's options and notes, and rows made into frames."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import FileOptions

Row = tuple[int, list[Any]]  # the line it starts on, and its fields
CHUNK_CELLS = 2_000_000


@dataclass
class Reading:
    """One file's options, and what the reader has to say about it."""

    options: FileOptions
    target: str | None = None  # a file without a header may leave this column out
    separator: str | None = None  # as found, if the file is delimited text
    max_cells: int | None = None
    choice: str = ""  # which sheet was read, where there are several and none was named
    notes: list[str] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)

    def bad_row(self, line: int, problem: str) -> None:
        if not self.options.skip_bad_rows:
            raise InputError(
                f"line {line} {problem}. Mend it, or leave such rows out: set "
                "data.skip_bad_rows to true (--skip-bad-rows on the command line)."
            )
        self.skipped.append(line)

    @contextmanager
    def explaining(self, path: Path) -> Iterator[None]:
        """Errors inside name the file, and the sheet if it may have been the wrong one."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{path}: {error} {self.choice}".rstrip()) from None

    def check_size(self, cells: int) -> None:
        if self.max_cells and cells > self.max_cells:
            raise InputError(
                f"the table has more than {self.max_cells:,} cells, the limit. Train on a sample."
            )

    def choose(self, names: list[str], what: str) -> str:
        """The sheet or the packed file that the options name, or else the first."""
        wanted = self.options.sheet
        if not names:
            raise InputError(f"it holds no {what}.")
        if wanted and wanted not in names:
            raise InputError(f"it holds no {what} named {wanted!r} (data.sheet), only {names}.")
        if wanted not in names and len(names) > 1:
            self.choice = f"Read the {what} {names[0]!r}; data.sheet (--sheet) picks another."
            self.notes.append(self.choice)
        return wanted if wanted in names else names[0]


def chunk_rows(width: int) -> int:
    return max(1, CHUNK_CELLS // max(1, width))


def numbered(frame: pd.DataFrame, names: list[str], rows_before: int) -> pd.DataFrame:
    """A chunk of a file that has rows, but no lines."""
    frame.columns = names
    frame.index = pd.RangeIndex(rows_before + 1, rows_before + 1 + len(frame), name="row")
    return frame


def checked_names(names: Iterable[object]) -> list[str]:
    """Names as text, with `column_<n>` for an empty one. A repeated name is an error."""
    result = [str(name).strip() or f"column_{i}" for i, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(result).items() if count > 1]:
        raise InputError(f"the column name {repeated[0]!r} is used more than once. Rename one.")
    return result


def to_frame(
    rows: Iterable[Row], names: list[str], reading: Reading, typed: bool = False
) -> pd.DataFrame:
    """Cells indexed by line: all text, or each of its own type."""
    whole = dict(_whole_rows(rows, len(names), reading))
    lines = pd.Index(list(whole), name="line", dtype="int64")
    return pd.DataFrame(list(whole.values()), lines, names, dtype=object if typed else "str")


def _whole_rows(rows: Iterable[Row], width: int, reading: Reading) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) == width or (len(cells) > width and used_fields(cells) <= width):
            yield line, cells[:width]
        elif used_fields(cells):
            hint = ", as if cut short" if len(cells) < width else ""
            reading.bad_row(line, f"has {len(cells)} fields where {width} are expected{hint}")


def used_fields(cells: list[str]) -> int:
    """The number of fields, not counting empty ones at the end."""
    return max((i for i, cell in enumerate(cells, 1) if str(cell).strip()), default=0)
