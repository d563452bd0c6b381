from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, SkipValidation

from app.outcomes.schemas import Id
from app.schemas import Body, Name, Reply
from core.encoding.screening import Problem
from core.tables.labels import Label
from core.tables.options import ReadOptions

_EXAMPLE: dict[str, Any] = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
_EXPLAIN = "Add `explanations` to the reply, for at most 1,000 rows."


class PredictRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "iris", "rows": [_EXAMPLE]}]})

    model: Annotated[str, Field(description="NAME, NAME:VERSION or NAME@ALIAS.")]
    rows: Annotated[
        list[SkipValidation[dict[str, Any] | list[Any]]],
        Field(description="Objects keyed by column name, or arrays in the order of the model's `features`."),
    ]
    """The model's encoder checks the cells, since only it knows their types."""
    probabilities: Annotated[bool, Field(description="Add `classes` and `probabilities` to the reply.")] = (
        False
    )
    explain: Annotated[bool, Field(description=_EXPLAIN)] = False
    ids: Annotated[
        list[Id] | None,
        Field(description="One for each row. The predictions are then kept, for their outcomes."),
    ] = None


class Explanation(Reply):
    """The baseline and the contributions add up to the probability of the predicted class."""

    baseline: Annotated[float, Field(description="That class's mean probability over usual rows.")]
    contributions: Annotated[dict[str, float], Field(description="Each column's Shapley value.")]


class RowWarning(Reply):
    column: Annotated[str | None, Field(description="Null where the problem is the whole row's.")]
    problem: Problem
    rows: list[int]


class Prediction(Reply):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
    explanations: list[Explanation] | None = None
    warnings: Annotated[list[RowWarning] | None, Field(description="Absent when there are none.")] = None


class FileOptions(ReadOptions, Body):
    model: Annotated[
        str | None, Field(description="With this, the body may be a file: CSV, Arrow or any other.")
    ] = None
    probabilities: bool = False
    explain: Annotated[bool, Field(description=_EXPLAIN)] = False


OutputFormat = Literal["csv", "parquet"]


class BatchRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "iris", "dataset": "iris"}]})

    model: Annotated[str, Field(description="NAME, NAME:VERSION or NAME@ALIAS.")]
    dataset: Annotated[Name, Field(description="An id, or a name for its newest upload.")]
    probabilities: Annotated[bool, Field(description="Add a column for each class.")] = False
    explain: Annotated[bool, Field(description="Add columns with each row's top three reasons.")] = False
    keep: list[str] = Field([], description="Columns to carry into the output, besides the identifiers.")
    format: Annotated[
        OutputFormat, Field(description="Of the output, unless its download says otherwise.")
    ] = "csv"
