from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, Json

from app.reading.sheet import ReadOptions
from app.schemas import Name, Reply

ColumnType = Literal["number", "category", "date", "ignored"]


class UploadOptions(ReadOptions):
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
        Field(description="For a dataset that is only to be scored: leave its text for the model to read."),
    ] = False


class Frequent(Reply):
    value: str
    rows: int


class Column(Reply):
    name: str
    type: ColumnType
    missing: int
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
    columns: list[Column]
    preview: list[dict[str, Any]]
    """The first rows, as they were read."""
