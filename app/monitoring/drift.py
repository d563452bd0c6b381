"""Compare a version's recent traffic with its training data."""

from dataclasses import asdict
from typing import Any, Literal

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.monitoring.tables import TrafficRecord
from app.monitoring.traffic import KEPT_FOR
from app.registry.tables import VersionRecord
from app.schemas import Reply
from app.storage.database import now
from core.arrays import Floats
from core.insights import drift
from core.tables.labels import Label

_ENOUGH_ROWS = 50


class Shift(Reply):
    score: float
    """The population stability index."""
    p_value: float
    """Corrected for the number of columns. Unless it is small, the level is "stable" whatever the score."""
    level: Literal["too few rows"] | drift.Level


class FeatureDrift(Shift):
    name: str


class ClassShare(Reply):
    label: Label
    training: float
    """Of the predictions for held-out training rows."""
    recent: float


class PredictionDrift(Shift):
    classes: list[ClassShare]


class Drift(Reply):
    model: str
    version: int
    rows: int
    """How many recent rows the summary rests on."""
    features: list[FeatureDrift]
    """The most shifted first."""
    predictions: PredictionDrift | None


def summarise(db: Session, version: VersionRecord) -> Drift:
    recent = (
        select(TrafficRecord)
        .filter_by(version_id=version.id)
        .where(TrafficRecord.updated_at > now() - KEPT_FOR)
    )
    if not (records := db.scalars(recent).all()):
        return Drift(model=version.model, version=version.version, rows=0, features=[], predictions=None)
    baseline, tests = drift.Baseline(**version.baseline), len(version.features) + 1
    observed = np.sum([each.classes for each in records], axis=0)
    rows = round(observed.sum())
    # Kish's effective number of rows, as a share of the real one.
    worth = observed.sum() / max(sum(each.squared_weights for each in records), observed.sum())
    features = []
    for at, feature in enumerate(version.features):
        then = np.array(baseline.counts[at])
        lately = worth * np.sum([each.features[at] for each in records], axis=0)
        if feature["type"] == "category":
            then, lately = drift.without_fewer_new_values(then, lately)
        elif feature["type"] == "date" or feature["name"] == version.validation.get("time"):
            then, lately = drift.without_passing_time(then, lately)
        features.append(FeatureDrift(name=feature["name"], **_judged(then, lately, tests, rows)))
    expected = np.sum(version.metrics["confusion_matrix"], axis=0)
    expected = expected * min((baseline.independent_rows or np.inf) / expected.sum(), 1)
    shares = [
        ClassShare(label=label, training=then, recent=lately)
        for label, then, lately in zip(
            version.classes, expected / expected.sum(), observed / observed.sum(), strict=True
        )
    ]
    return Drift(
        model=version.model,
        version=version.version,
        rows=rows,
        features=sorted(features, key=lambda each: (each.level == "stable", -each.score)),
        predictions=PredictionDrift(classes=shares, **_judged(expected, observed, tests, rows)),
    )


def _judged(expected: Floats, observed: Floats, tests: int, rows: int) -> dict[str, Any]:
    shift = drift.Shift.between(expected, observed, tests)
    return asdict(shift) | {"level": shift.level if rows >= _ENOUGH_ROWS else "too few rows"}
