"""The server's replies. Fields that are not listed here are kept too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Label = bool | int | float | str


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow")


class Column(Reply):
    name: str
    type: str
    missing: int
    reason: str | None = None


class Dataset(Reply):
    id: str
    name: str
    rows: int
    target: str | None
    warnings: list[str]
    columns: list[Column]


class Progress(Reply):
    stage: str
    done: int
    total: int


class Job(Reply):
    id: str
    kind: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: Progress
    error: str | None
    result: dict[str, Any] | None


class Feature(Reply):
    name: str
    type: str


class ClassMetrics(Reply):
    label: Label
    rows: int
    precision: float
    recall: float
    f1: float


class Metrics(Reply):
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    macro_f1: float
    roc_auc: float | None
    log_loss: float
    confusion_matrix: list[list[int]]
    per_class: list[ClassMetrics]


class Source(Reply):
    id: str
    name: str
    target: str
    warnings: list[str]


class Version(Reply):
    model: str
    version: int
    live: bool
    aliases: list[str]
    algorithm: str
    params: dict[str, Any]
    metrics: Metrics
    dataset: Source
    features: list[Feature]
    classes: list[Label]


class Prediction(Reply):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
