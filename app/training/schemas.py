from typing import Annotated, Any

from pydantic import ConfigDict, Field

from app.jobs.schemas import Job
from app.registry.schemas import Version
from app.schemas import Body, Name, Reply


class TrainRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "iris"}]})

    dataset: Annotated[Name, Field(description="An id, or a name for its newest upload.")]
    model: Annotated[Name | None, Field(description="By default, the dataset's name.")] = None
    algorithm: Annotated[str, Field(description="One of `GET /algorithms`.")] = "cwtelm"
    target: Annotated[str | None, Field(description="By default, the dataset's target.")] = None
    exclude: list[str] = Field([], description="Columns not to learn from.")
    params: dict[str, Any] = Field({}, description="A parameter left out is tuned.")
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
