from typing import Annotated

from pydantic import ConfigDict, Field

from app.jobs.schemas import Job
from app.schemas import Body, Name, Reply
from core.evaluation.metrics import Metrics


class EvaluateRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"models": ["iris"], "dataset": "iris"}]})

    models: list[str] = Field(
        min_length=1, max_length=10, description="References. Each is compared with the first."
    )
    dataset: Annotated[Name, Field(description="An id, or a name for its newest upload.")]
    target: str | None = Field(None, description="By default, the first model's, or else the dataset's.")
    group: str | None = Field(
        None, description="A column whose rows count as one. By default, the first model's."
    )
    weight: str | None = Field(None, description="A column of row weights. By default, the first model's.")


class Evaluated(Reply):
    model: str
    version: int
    metrics: Metrics


class Difference(Reply):
    model: str
    version: int
    against: str
    """The first model, as NAME:VERSION."""
    metric: str
    difference: float
    """This version's figure, less the first's."""
    interval: tuple[float, float]
    is_real: bool
    """Whether the 95% interval leaves out 0."""
    verdict: str


class Evaluation(Reply):
    dataset: str
    items: list[Evaluated]
    differences: list[Difference]
    warnings: list[str]


class EvaluateJob(Job):
    result: Evaluation | None  # type: ignore[assignment]
