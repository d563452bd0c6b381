from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from app.schemas import Body, Reply
from core.tables.labels import Label

Share = Annotated[float, Field(gt=0, le=1)]
Cost = Annotated[float, Field(ge=1e-12, le=1e12)]


class DecisionRequest(Body):
    """A class with its threshold, recall or precision; or else costs."""

    model_config = ConfigDict(serialize_by_alias=True)

    label: Label | None = Field(None, alias="class")
    threshold: float | None = Field(None, gt=0, lt=1, description="Predict the class above this probability.")
    recall: Share | None = Field(None, description="The share of the class's rows to find.")
    precision: Share | None = Field(None, description="The share of its predictions that must be right.")
    costs: dict[str, Cost] | None = Field(
        None, min_length=1, description="Of getting a row of each class wrong. By default 1."
    )

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        aims = [self.threshold, self.recall, self.precision, self.costs]
        if aims.count(None) != len(aims) - 1 or (self.label is None) == (self.costs is None):
            raise ValueError(
                'Give "class" with one of "threshold", "recall" and "precision", or give "costs" alone.'
            )
        return self


class NewDecision(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"decision": {"class": "virginica", "recall": 0.95}}]}
    )

    decision: DecisionRequest
    promote: bool = Field(False, description="Make the new version live.")


class Threshold(Reply):
    threshold: float
    precision: float
    recall: float
    share_flagged: float
    lift: float
    """The precision, over the class's share of all rows."""


class Thresholds(Reply):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    model: str
    version: int
    label: Label = Field(alias="class")
    rows: int
    """How many held-out rows the figures rest on."""
    items: list[Threshold]
