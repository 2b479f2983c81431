"""The section `data`: which file, how it is read, and what its columns are."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from pipeline.settings.checking import Section

Cell = str | bool | int | float
DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal[".", ","]
ColumnType = Literal["numeric", "categorical", "date", "id", "ignore"]


class Column(Section):
    """How one column is read. In params.yaml, a bare type stands for `{type: ...}`."""

    type: ColumnType | None = None
    cells: Literal["text"] | None = None
    missing: list[str] = []
    keep: list[str] = []
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class FileOptions(Section):
    """How a file is read. What is left unset is worked out from the file."""

    names: list[str] | None = None
    header: bool | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False


class Data(FileOptions):
    path: str
    target: str
    positive: Cell | None = None
    missing: list[str] = []
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    columns: dict[str, Column] = {}
