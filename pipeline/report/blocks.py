"""What a section of a page is made of. Blocks hold plain text, which the template escapes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

_MOST_COLUMNS = 8  # that fit on paper


class Scored(NamedTuple):
    """A cell with a number, and its interval below it."""

    value: str
    interval: str = ""


class Bar(NamedTuple):
    share: float


Cell = str | Scored | Bar


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "aside", "warning", "answer"] = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Facts:
    """Terms, each with what there is to say about it."""

    facts: Mapping[str, str]


@dataclass(frozen=True)
class Plot:
    name: str  # of its file under reports/plots
    title: str
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """The first column names the rows. `marked` is the name of a row to stress."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    marked: str | None = None
    text_columns: Sequence[int] = ()

    def parts(self) -> Iterator["Table"]:
        """A wide table as several, each with the first column."""
        others = len(self.header) - 1
        width = math.ceil(others / math.ceil(others / (_MOST_COLUMNS - 1)))
        for start in range(1, len(self.header), width):
            kept = [0, *range(start, min(start + width, len(self.header)))]
            rows = [[row[i] for i in kept] for row in self.rows]
            text = [place for place, i in enumerate(kept) if i in self.text_columns]
            yield Table([self.header[i] for i in kept], rows, self.marked, text)


@dataclass(frozen=True)
class Included:
    """A template of its own, and what it is given."""

    template: str
    data: Any


Block = Text | Heading | Facts | Plot | Table | Included


@dataclass(frozen=True)
class Section:
    """Plots that follow each other stand side by side, as far as the page is wide."""

    title: str
    blocks: Sequence[Block] = field(default_factory=list)

    def runs(self) -> list[Any]:
        """The blocks, with each run of plots as one list."""
        runs: list[Any] = []
        for block in self.blocks:
            if not isinstance(block, Plot):
                runs.append(block)
            elif runs and isinstance(runs[-1], list):
                runs[-1].append(block)
            else:
                runs.append([block])
        return runs
