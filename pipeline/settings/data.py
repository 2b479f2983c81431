"""The section `data`: which file, how it is read, and what its columns are."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from pipeline.settings.checking import Section, setting

Cell = str | bool | int | float
DateOrder = Literal["day_first", "month_first", "year_first"]
DecimalMark = Literal[".", ","]
TaskName = Literal["classification", "regression", "survival"]
ColumnType = Literal["numeric", "categorical", "date", "id", "ignore"]


class Column(Section):
    """How one column is read. In params.yaml, a bare type stands for `{type: ...}`."""

    type: ColumnType | None = setting(None, "numeric, categorical, date, id or ignore")
    cells: Literal["text", "clock", "large_whole", "empty"] | None = setting(
        None, "text: not all numbers. The others are found in training: times, counts, no values"
    )
    missing: list[str] = setting([], "markers of a gap in this column")
    keep: list[str] = setting([], "usual markers, such as NA, that are values here")
    exact: bool | None = setting(
        None, "true keeps AA and Aa, or 250.1 and 250.10, apart; null: find out"
    )
    decimal: DecimalMark | None = setting(None, "a point or a comma; null: find out")
    thousands: bool | None = setting(
        None, "false refuses 1,250 where it would be over a thousand; null: find out"
    )
    date_order: DateOrder | None = setting(None, "as data.date_order, for this column")
    first_year: Annotated[int, Field(ge=1, le=9900)] | None = setting(
        None, "the earliest year that two digits stand for; null: find out"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_bare_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class FileOptions(Section):
    """How a file is read. What is left unset is worked out from the file."""

    names: list[str] | None = setting(None, "column names, for a file without a header")
    header: bool | None = setting(None, "false if the first row is data; null: find out")
    header_line: PositiveInt | None = setting(
        None, "the line that holds the column names; null: find out"
    )
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = setting(
        None, "between fields; null: find out"
    )
    encoding: str | None = setting(None, "of the text; null: find out")
    sheet: str | None = setting(None, "a workbook's sheet, or a file in an archive")
    skip_bad_rows: bool = setting(False, "leave out rows with the wrong number of fields")


class Data(FileOptions):
    path: str = setting(..., "the labelled table")
    target: str = setting(..., "the column to predict")
    task: TaskName | None = setting(None, "classification, regression or survival; null: find out")
    duration: str | None = setting(
        None, "survival: the column of times to the event or to censoring"
    )
    horizons: list[PositiveFloat] | None = setting(None, "survival: the times to give risks by")
    positive: Cell | None = setting(None, "of two classes, the one to detect; null: find out")
    missing: list[str] = setting([], "markers besides empty, ?, NA, N/A, null, NaN, . and #N/A")
    decimal: DecimalMark | None = setting(None, "a point or a comma; null: find out")
    date_order: DateOrder | None = setting(
        None, "day_first, month_first or year_first; null: find out"
    )
    columns: dict[str, Column] = setting(
        {}, "numeric, categorical, date, id or ignore; or {type: numeric, missing: [0]}"
    )
