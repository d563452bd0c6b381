from typing import Annotated, Any

from pydantic import ConfigDict, Field

from app.jobs.schemas import Job
from app.registry.schemas import Version
from app.schemas import Body, Name, Reply
from core.evaluation.metrics import MetricName


class TrainRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "iris"}]})

    dataset: Annotated[Name, Field(description="An id, or a name for its newest upload.")]
    model: Annotated[Name | None, Field(description="By default, the dataset's name.")] = None
    algorithm: Annotated[str, Field(description="One of `GET /algorithms`.")] = "cwtelm"
    target: Annotated[str | None, Field(description="By default, the dataset's target.")] = None
    exclude: list[str] = Field([], description="Columns not to learn from.")
    params: dict[str, Any] = Field({}, description="A parameter left out is tuned.")
    metric: Annotated[MetricName | None, Field(description="What to tune for. By default, accuracy.")] = None
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="Values of parameters. Every combination is cross-validated."
    )
    folds: Annotated[int, Field(ge=3, le=20, description="Of the grid search. The paper uses 10.")] = 5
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
