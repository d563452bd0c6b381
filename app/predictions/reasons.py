"""Explanations in the user's own column names: whole for a reply, and the top few for a batch job."""

from typing import Any

import numpy as np
import pyarrow as pa

from core.insights.explanations import Explanations

_REASONS = 3
"""As many as a person reads beside a row. `/predict` gives every column's."""


def as_objects(explanations: Explanations, names: list[str]) -> list[dict[str, Any]]:
    """As `schemas.Explanation`."""
    rows = zip(explanations.baselines.tolist(), explanations.contributions.tolist(), strict=True)
    return [
        {"baseline": baseline, "contributions": dict(zip(names, each, strict=True))}
        for baseline, each in rows
    ]


def as_columns(explanations: Explanations, names: list[str]) -> dict[str, Any]:
    """The columns that did most for each row's predicted class, and how much."""
    ranked = np.argsort(-explanations.contributions, axis=1, kind="stable")[:, :_REASONS]
    amounts = np.take_along_axis(explanations.contributions, ranked, axis=1)
    columns: dict[str, Any] = {}
    for rank, (indices, amount) in enumerate(zip(ranked.T, amounts.T, strict=True), 1):
        columns |= {f"reason_{rank}": pa.array(names).take(indices), f"contribution_{rank}": amount}
    return columns
