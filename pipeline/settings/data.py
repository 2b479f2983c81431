"""The section `data`: which file, how it is read, and what its columns are."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, model_validator

from pipeline.settings.checking import Section

Cell = str | bool | int | float
DateOrder = Literal["day_first", "month_first", "year_first"]
DecimalMark = Literal[".", ","]
ColumnType = Literal["numeric", "categorical", "date", "id", "ignore"]


class Column(Section):
    """How one column is read. In params.yaml, a bare type stands for `{type: ...}`."""

    type: ColumnType | None = None
    cells: Literal["text", "clock", "empty"] | None = Field(
        default=None,
        description="text: not all numbers; clock: times such as 10:35; empty: no value to learn",
    )
    missing: list[str] = []
    keep: list[str] = []
    exact: bool | None = Field(
        default=None, description="true keeps AA and Aa, or 250.1 and 250.10, apart; null: find out"
    )
    decimal: DecimalMark | None = None
    thousands: bool | None = Field(
        default=None, description="false refuses 1,250 where it would be a thousand; null: find out"
    )
    date_order: DateOrder | None = None
    first_year: Annotated[int, Field(ge=1, le=9900)] | None = Field(
        default=None, description="the earliest year that two digits stand for; null: find out"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_bare_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class FileOptions(Section):
    """How a file is read. What is left unset is worked out from the file."""

    names: list[str] | None = None
    header: bool | None = None
    header_line: PositiveInt | None = Field(
        default=None, description="the line that holds the column names; null: find out"
    )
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
