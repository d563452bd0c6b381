from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, Json

from app.schemas import Body, Name, Reply

ColumnType = Literal["number", "category"]


class UploadOptions(Body):
    name: Annotated[
        Name | None, Field(description="By default, the file's name.", json_schema_extra={"example": "iris"})
    ] = None
    target: Annotated[
        str | None,
        Field(description="The column of labels. By default, the one called class, label, target or y."),
    ] = None
    separator: Annotated[
        str, Field(pattern=r"^[\t -!#-~]$", description="The character between a CSV file's values.")
    ] = ","
    types: Annotated[
        Json[dict[str, ColumnType]] | None,
        Field(description='Types to use in place of the inferred ones, as JSON: `{"zip": "category"}`.'),
    ] = None


class Column(Reply):
    name: str
    type: ColumnType
    missing: int
    distinct: int | None
    """How many categories there are. Null for a number column."""


class Dataset(Reply):
    id: str
    name: str
    rows: int
    target: str | None
    warnings: list[str]
    columns: list[Column]
    created_at: datetime
