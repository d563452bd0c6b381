from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from app.decisions.schemas import DecisionRequest
from app.jobs.schemas import Job
from app.registry.schemas import Version
from app.schemas import Body, Name, Reply
from core.evaluation.held_out import MetricName
from core.evaluation.validation import Roles

ColumnName = Annotated[str, Field(min_length=1)]


class Splitting(Body):
    """How the rows depend on each other, and what each counts for."""

    group: Annotated[
        ColumnName | Literal[False] | None,
        Field(description="A column whose rows stay together. By default it is looked for; false for none."),
    ] = None
    time: Annotated[
        ColumnName | Literal[False] | None,
        Field(description="A column that orders the rows. By default it is looked for; false for none."),
    ] = None
    weight: Annotated[
        ColumnName | None, Field(description="A column of row weights. Only their ratios matter.")
    ] = None

    def roles(self) -> Roles:
        return Roles(self.group, self.time, self.weight)


class TrainRequest(Splitting):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "iris"}]})

    dataset: Annotated[Name, Field(description="An id, or a name for its newest upload.")]
    model: Annotated[Name | None, Field(description="By default, the dataset's name.")] = None
    algorithm: Annotated[str, Field(description="One of `GET /algorithms`.")] = "cwtelm"
    target: Annotated[str | None, Field(description="By default, the dataset's target.")] = None
    exclude: list[str] = Field([], description="Columns not to learn from.")
    test: Annotated[Name | None, Field(description="Another dataset, on which to measure the model.")] = None
    params: dict[str, Any] = Field({}, description="A parameter left out is tuned.")
    metric: Annotated[MetricName | None, Field(description="What to tune for. By default, accuracy.")] = None
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="Values of parameters. Every combination is cross-validated."
    )
    folds: Annotated[int, Field(ge=3, le=20, description="Of the grid search. The paper uses 10.")] = 5
    decision: Annotated[DecisionRequest | None, Field(description="By default, as `metric` asks.")] = None
    promote: Annotated[bool, Field(description="Make the new version live. A first version always is.")] = (
        False
    )


class TrainJob(Job):
    result: Version | None  # type: ignore[assignment]


class Algorithm(Reply):
    name: str
    summary: str
    params: dict[str, Any]
    """A JSON Schema."""
