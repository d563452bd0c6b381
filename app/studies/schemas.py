from typing import Annotated, Any

from pydantic import ConfigDict, Field

from app.jobs.schemas import Job
from app.schemas import Body, Name, Reply
from app.training.schemas import Splitting
from core.evaluation.noise import NoiseKind
from core.evaluation.ranks import Friedman
from core.evaluation.validation import Validation


class Noise(Body):
    kind: NoiseKind = "labels"
    levels: list[Annotated[float, Field(ge=0, le=1)]] = Field([0], min_length=1)


class StudyRequest(Splitting):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "datasets": ["iris"],
                    "algorithms": ["cwtelm", "elm"],
                    "noise": {"kind": "labels", "levels": [0, 0.2]},
                    "folds": 3,
                }
            ]
        }
    )

    datasets: list[Name] = Field(min_length=1, max_length=200)
    algorithms: list[str] = Field(min_length=1)
    noise: Noise = Noise()
    folds: int = Field(5, ge=2, le=20)
    targets: dict[str, str] = Field({}, description="The column of labels, for each dataset that has none.")
    params: dict[str, Any] = Field(
        {}, description="Held for every algorithm that has them. The rest are tuned."
    )
    algorithm_params: dict[str, dict[str, Any]] = Field({}, description="Held for the one algorithm named.")
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, max_length=1, description="One parameter's values. Each algorithm is run with each."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Of the folds and the noise.")


class Cell(Reply):
    dataset: str
    contender: str
    """The algorithm and, in a sweep, its value."""
    algorithm: str
    value: Any
    level: float
    accuracy: float | None = None
    accuracy_sd: float | None = None
    """Over the folds."""
    seconds: float | None = None
    seconds_sd: float | None = None
    error: str | None = None


class Standing(Reply):
    contender: str
    accuracy: float
    seconds: float
    rank: float


class Ranking(Reply):
    """Means at one level of noise, over the datasets on which no cell failed."""

    level: float
    datasets: int
    standings: list[Standing]
    friedman: Friedman | None
    """Needs two datasets and two contenders."""
    left_out: list[str] = Field([])
    """The datasets on which a cell failed."""
    failed: list[str] = Field([])
    """The contenders that failed on every dataset, and so are not ranked."""


class Findings(Reply):
    cells: list[Cell]
    rankings: list[Ranking]
    validations: dict[str, Validation] = Field({})
    """How each dataset was split."""


class Study(Job):
    result: Findings | None  # type: ignore[assignment]
