from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, Json

from app.schemas import Body, Name, Reply
from core.tables.options import ReadOptions
from core.tables.schema import ColumnType, Format


class UploadOptions(ReadOptions, Body):
    name: Annotated[
        Name | None, Field(description="By default, the file's name.", json_schema_extra={"example": "iris"})
    ] = None
    target: Annotated[
        str | None,
        Field(description="The column of labels. By default, the one called class, label, target or y."),
    ] = None
    types: Annotated[
        Json[dict[str, ColumnType]] | None,
        Field(description='Types to use in place of the inferred ones, as JSON: `{"zip": "category"}`.'),
    ] = None
    as_written: Annotated[
        bool,
        Field(description="For a dataset that is only to be scored: nothing in it is refused."),
    ] = False


class Frequent(Reply):
    value: str
    rows: int


class Column(Reply):
    name: str
    type: ColumnType
    missing: int
    format: Format | None = None
    """How a number, a time or a date is written."""
    reason: str | None = None
    """Why it is ignored."""
    is_id: bool = False
    """Whether it names the rows, and so is carried into a batch job's output."""
    min: float | datetime | None = None
    mean: float | None = None
    max: float | datetime | None = None
    distinct: int | None = None
    frequent: list[Frequent] | None = None


class DatasetSummary(Reply):
    id: str
    name: str
    rows: int
    target: str | None
    warnings: list[str]
    created_at: datetime


class Dataset(DatasetSummary):
    file_format: str | None
    """Such as "csv" or "workbook". It may be null for a dataset from release 0.1.0."""
    options: dict[str, Any]
    """What it was read with: the options that were given, and the layout that was found."""
    columns: list[Column]
    preview: list[dict[str, Any]]
    """The first rows, as they were read."""
