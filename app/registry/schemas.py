from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, computed_field

from app.registry.references import LIVE
from app.schemas import Body, Reply
from core.evaluation.metrics import Metrics
from core.examples import Label


class Feature(Reply):
    name: str
    type: Literal["number", "category"]


class Source(Reply):
    """The data that a version learned from, which may since have been deleted."""

    id: str
    name: str
    target: str
    rows: int
    unlabelled_rows: int


class GridCell(Reply):
    params: dict[str, Any]
    score: float | None
    """The cross-validated `metric`. The best is flattered by having been chosen; `metrics` is not."""
    error: str | None


class Version(Reply):
    model: str
    version: int
    aliases: list[str]
    algorithm: str
    solver: str
    params: dict[str, Any]
    fit_seconds: float
    metrics: Metrics
    grid: list[GridCell]
    dataset: Source
    features: list[Feature]
    classes: list[Label]
    libraries: dict[str, str]
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def live(self) -> bool:
        return LIVE in self.aliases


class AliasTarget(Body):
    version: Annotated[int, Field(ge=1, lt=10**9, strict=True, examples=[1])]


class Alias(Reply):
    model: str
    alias: str
    version: int
