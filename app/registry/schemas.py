from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field, computed_field, model_validator

from app.registry.references import LIVE
from app.schemas import Name, Reply
from core.evaluation.metrics import Metrics
from core.evaluation.validation import Validation
from core.insights.curves import Curves
from core.insights.drift import Baseline
from core.insights.importance import Importance
from core.tables.labels import Label


class Feature(Reply):
    name: str
    type: Literal["number", "category", "date", "text"]


class Source(Reply):
    """The data that a version learned from, which may since have been deleted."""

    id: str
    name: str
    target: str
    rows: int
    unlabelled_rows: int
    warnings: list[str]


class GridCell(Reply):
    params: dict[str, Any]
    score: float | None
    """The cross-validated `metric`. The best is flattered by having been chosen; `metrics` is not."""
    error: str | None


class Decision(Reply):
    """How a version turns probabilities into a prediction. The last four are measured on held-out rows."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    label: Label | None = Field(None, alias="class")
    threshold: float | None = None
    """The class is predicted if its probability is above this. Otherwise the likeliest other one is."""
    costs: dict[str, float] | None = None
    """With no threshold, the class whose probability times its cost is highest is predicted."""
    recall: float | None = None
    recall_interval: tuple[float, float] | None = None
    precision: float | None = None
    precision_interval: tuple[float, float] | None = None


class Provenance(Reply):
    model_config = ConfigDict(allow_inf_nan=False)

    algorithm: Name
    solver: Name
    params: dict[str, Any]
    """Given and tuned, with the seed. The same data and these give the same model."""
    fit_seconds: float
    metrics: Metrics
    validation: Validation
    decision: Decision | None = None
    """Null under `rule="nearest"`, which does not go by the probabilities, and if 0.1.0 trained it."""
    warnings: list[str] = Field([])
    """About the model and its figures. Those about its data are under `dataset`."""
    grid: list[GridCell]
    dataset: Source
    libraries: dict[str, str]


class Card(Provenance):
    """What travels with a model to another server."""

    baseline: Baseline
    importance: list[Importance]
    curves: Curves

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        if isinstance(given, dict) and "validation" not in given and isinstance(given.get("metrics"), dict):
            reason = "Release 0.1.0 always used random folds."
            return given | {
                "validation": {
                    "kind": "random",
                    "column": None,
                    "rows": given["metrics"].get("rows"),
                    "reason": reason,
                }
            }
        return given


class Version(Provenance):
    model: str
    version: int
    aliases: list[str]
    features: list[Feature]
    classes: list[Label]
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def live(self) -> bool:
        return LIVE in self.aliases
