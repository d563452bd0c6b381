from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, Json, NonNegativeInt, computed_field, model_validator

from app.schemas import Body, Name, Reply
from core.errors import quote
from core.tables.labels import Label
from core.tables.options import ReadOptions
from core.tables.schema import ColumnType, Format

FileFormat = Literal["csv", "parquet"]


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


class NewOptions(ReadOptions, Body):
    pass


class RevisionRequest(Body):
    """Rows are numbered as the suspects are: from 0, without the header or blank rows."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"labels": {"0": "setosa"}, "drop": [4]}]})

    labels: dict[NonNegativeInt, Label | None] = Field(
        default_factory=dict, description="New labels, by row. Null leaves a row with none."
    )
    drop: list[Annotated[int, Field(ge=0, strict=True)]] = Field(
        default_factory=list, description="Rows to leave out."
    )
    append: Name | None = Field(None, description="A dataset with the same columns, to add at the end.")
    types: dict[str, ColumnType] = Field(default_factory=dict, description="New types, by column.")
    target: Annotated[str, Field(min_length=1)] | None = Field(
        None, description="Another column of labels. `labels` then go into it."
    )
    options: NewOptions | None = Field(
        None, description="Read the uploaded file again, with these options in place of all its own."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError(
                'Nothing would change. Give "labels", "drop", "append", "types", "target" or "options".'
            )
        if self.options and (self.labels or self.drop or self.append):
            raise ValueError('New "options" may number the rows anew. Change rows in a revision of its own.')
        for row, label in self.labels.items():
            if isinstance(label, str) and label.encode(errors="replace").decode() != label:
                raise ValueError(f"The label of row {row} is not valid Unicode.")
        return self


class Change(Reply):
    """What one revision did to its parent."""

    dataset: str
    parent: str
    relabelled: int
    dropped: int
    appended: str | None
    """The id of the dataset whose rows were added."""
    appended_rows: int
    types: dict[str, ColumnType]
    target: str | None
    """The new target, if it changed."""
    reread: bool = False
    """Whether the file was read again, with other options."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        counts = {"Relabelled": self.relabelled, "Dropped": self.dropped, "Appended": self.appended_rows}
        said = [f"{verb} {rows:,} row{'s' * (rows > 1)}." for verb, rows in counts.items() if rows]
        said += ["Read the file again."] * self.reread
        said += [f"Gave {quote(name)} the type {type}." for name, type in self.types.items()]
        said += [f"Made {quote(self.target)} the target."] if self.target else []
        return " ".join(said) or "Changed nothing."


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
    parent: str | None
    """The id of the dataset that this one revises, which may have been deleted since."""
    warnings: list[str]
    created_at: datetime


class Dataset(DatasetSummary):
    file_format: str | None
    """Such as "csv" or "workbook". It may be null for a dataset from release 0.1.0."""
    options: dict[str, Any]
    """What it was read with: the options that were given, and the layout that was found."""
    lineage: list[Change]
    """Each revision since the upload, oldest first."""
    relabelled: int
    """How many of its rows have another label than at their upload."""
    dropped: int
    """How many rows have been dropped since their upload."""
    columns: list[Column]
    preview: list[dict[str, Any]]
    """The first rows, as they were read."""
