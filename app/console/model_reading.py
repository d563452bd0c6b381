"""What a model's pages need from its artifact and its dataset. This runs in a reading process."""

import numpy as np

from app.diagnostics import suspects
from app.diagnostics.suspects import SuspectQuery, Suspects
from app.registry import records
from app.registry import service as registry
from app.registry.references import Reference
from app.runtime.offload import Context
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature

_OFFERED_LEVELS = 200
"""A longer list is no help in a form, where any other value can be typed."""


def sample_values(context: Context, reference: Reference) -> dict[str, list[str]]:
    """By column, values from the training data. The first is a usual one."""
    samples = {}
    for feature in records.load(context.sessions, reference)[1].encoder.features:
        if isinstance(feature, CategoryFeature):
            samples[feature.name] = [level for level in feature.levels[:_OFFERED_LEVELS] if level]
        elif isinstance(feature, DateFeature):
            samples[feature.name] = [str(np.datetime64(int(feature.median), "s")).removesuffix("T00:00:00")]
        elif isinstance(feature, NumberFeature):
            samples[feature.name] = [f"{feature.median:.12g}"]
    return samples


def suspect_rows(context: Context, reference: Reference, query: SuspectQuery, limit: int) -> Suspects:
    with context.sessions() as db:
        version = registry.find(db, reference)
    table, wrong = suspects.select(context.sessions, version, query, limit)
    cells = suspects.cells_of(context.sessions, version, table["row"]) if len(table) else None
    return Suspects(estimated_wrong=wrong, items=suspects.as_items(table, cells))
