from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, StrictStr, model_validator

from app.schemas import Body, Reply
from core.evaluation.metrics import Metrics
from core.tables.labels import Label

_LONGEST_ID = 200
"""Characters. Postgres cannot index a key of over 2,700 bytes."""


def _as_text(id: object) -> str:
    # pandas turns whole numbers into floats, which hold them exactly below 2⁵³.
    if type(id) is float and id.is_integer() and abs(id) < 2**53:
        id = int(id)
    text = str(id) if type(id) in (str, int) else ""
    if not (0 < len(text) <= _LONGEST_ID and text.isprintable()):
        raise ValueError(f"An id is a whole number, or a text of 1 to {_LONGEST_ID} printable characters.")
    return text


def _check_label(label: object) -> object:
    if not isinstance(label, Label):
        raise ValueError("A label is one of the model's classes. Leave out ids whose outcome is not known.")
    return label


Id = Annotated[StrictStr | StrictInt, BeforeValidator(_as_text)]
"""It is text once it has been validated, so 17 and "17" are one id."""


class Outcomes(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ids": ["order-17"], "labels": ["setosa"]}]})

    ids: Annotated[list[Id], Field(description="As they were sent to `/predict`.")]
    labels: Annotated[
        list[Annotated[Label, BeforeValidator(_check_label)]], Field(description="The true class of each.")
    ]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if len(self.ids) != len(self.labels):
            raise ValueError(
                f"There are {len(self.ids):,} ids and {len(self.labels):,} labels. Send a label for each id."
            )
        return self


class Receipt(Reply):
    """The counts add up to the number of ids sent."""

    matched: Annotated[int, Field(description="First outcomes for kept predictions.")]
    duplicate: Annotated[int, Field(description="Ids that had an outcome already. The last one counts.")]
    unknown: Annotated[int, Field(description="Ids that were never predicted, or too long ago.")]


class DayPerformance(Reply):
    version: int
    day: Annotated[date, Field(description="On which the predictions were made, in UTC.")]
    rows: Annotated[int, Field(description="Predictions that have an outcome.")]
    metrics: Metrics


class Performance(Reply):
    items: list[DayPerformance]
