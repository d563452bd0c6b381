"""Tell a caller which rows were all missing, or had a value that the model has never seen."""

from typing import Any

from core.arrays import Mask
from core.models.model import Model

_LISTED_ROWS = 20
"""A job's result is read whole each time that it is polled, so it lists only enough rows to look into."""


def describe(model: Model, findings: Mask | None) -> list[dict[str, Any]]:
    """As `schemas.RowWarning`, with each one's rows as an array."""
    problems = () if findings is None else model.encoder.screen.problems(findings)
    return [{"column": column, "problem": problem, "rows": rows} for column, problem, rows in problems]


def summarise(model: Model, findings: Mask | None) -> list[dict[str, Any]]:
    return [
        each | {"rows": each["rows"][:_LISTED_ROWS].tolist(), "count": len(each["rows"])}
        for each in describe(model, findings)
    ]
