"""The server's replies. Fields that are not listed here are kept too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Label = bool | int | float | str
Interval = tuple[float, float]


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", serialize_by_alias=True)


class Column(Reply):
    name: str
    type: str
    missing: int
    reason: str | None = None


class Change(Reply):
    dataset: str
    parent: str
    summary: str


class Dataset(Reply):
    id: str
    name: str
    rows: int
    target: str | None
    warnings: list[str]
    columns: list[Column]
    parent: str | None = None
    lineage: list[Change] = []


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
    accuracy_interval: Interval
    balanced_accuracy: float
    macro_f1: float
    roc_auc: float | None
    log_loss: float
    confusion_matrix: list[list[int]]
    per_class: list[ClassMetrics]
    average_precision: float | None = None
    baseline_accuracy: float | None = None
    intervals: dict[str, Interval] = {}


class Validation(Reply):
    kind: str
    column: str | None
    rows: int
    reason: str


class Decision(Reply):
    label: Label | None = Field(None, alias="class")
    threshold: float | None = None
    costs: dict[str, float] | None = None
    recall: float | None = None
    precision: float | None = None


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
    validation: Validation | None = None
    decision: Decision | None = None
    warnings: list[str] = []


class Canary(Reply):
    version: int
    share: float


class Alias(Reply):
    alias: str
    version: int
    canary: Canary | None


class Explanation(Reply):
    baseline: float
    contributions: dict[str, float]


class RowWarning(Reply):
    column: str | None = None
    problem: str
    rows: list[int]
    count: int | None = None
    """Of a batch job, whose `rows` are only the first."""

    def __str__(self) -> str:
        column = "" if self.column is None else f' in the column "{self.column}"'
        count = self.count or len(self.rows)
        return f"{self.problem.capitalize()}{column}, first in row {self.rows[0]}. Rows: {count:,}."


class Prediction(Reply):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
    explanations: list[Explanation] | None = None
    warnings: list[RowWarning] | None = None


class Threshold(Reply):
    threshold: float
    precision: float
    recall: float
    share_flagged: float
    lift: float


class Thresholds(Reply):
    label: Label = Field(alias="class")
    items: list[Threshold]


class Suspect(Reply):
    row: int
    line: int | None = None
    label: Label
    suggested: Label | None
    score: float
    columns: list[str]
    ids: dict[str, Any]
    values: dict[str, Any] | None = None


class Suspects(Reply):
    estimated_wrong: int | None = None
    items: list[Suspect]


class Importance(Reply):
    name: str
    importance: float
    standard_error: float


class Shift(Reply):
    score: float
    level: str


class FeatureDrift(Shift):
    name: str


class Drift(Reply):
    rows: int
    features: list[FeatureDrift]
    predictions: Shift | None


class Outcomes(Reply):
    matched: int
    duplicate: int
    unknown: int


class Performance(Reply):
    version: int
    day: str
    rows: int
    metrics: Metrics


class Evaluated(Reply):
    model: str
    version: int
    metrics: Metrics


class Difference(Reply):
    model: str
    version: int
    metric: str
    difference: float
    interval: Interval
    is_real: bool
    verdict: str


class Evaluation(Reply):
    items: list[Evaluated]
    differences: list[Difference]
    warnings: list[str]


class Cell(Reply):
    dataset: str
    contender: str
    level: float
    accuracy: float | None = None
    error: str | None = None


class Standing(Reply):
    contender: str
    accuracy: float
    seconds: float
    rank: float


class Ranking(Reply):
    level: float
    standings: list[Standing]


class Findings(Reply):
    """A study's result."""

    cells: list[Cell]
    rankings: list[Ranking]
