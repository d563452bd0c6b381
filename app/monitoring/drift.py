"""Compare a version's recent traffic with its training data."""

from typing import Literal

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.monitoring.tables import TrafficRecord
from app.monitoring.traffic import KEPT_FOR
from app.registry.tables import VersionRecord
from app.schemas import Reply
from app.storage.database import now
from core.arrays import Floats
from core.insights.drift import stability_index
from core.tables.labels import Label

_ENOUGH_ROWS = 50
_MODERATE_FROM, _LARGE_FROM = 0.1, 0.25


class Shift(Reply):
    score: float
    """The population stability index."""
    level: Literal["too few rows", "stable", "moderate", "large"]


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
    by_feature = zip(*(record.features for record in records), strict=True)
    features = [
        FeatureDrift(name=feature["name"], **dict(_shift(np.array(expected), np.sum(observed, axis=0))))
        for feature, expected, observed in zip(
            version.features, version.baseline["counts"], by_feature, strict=True
        )
    ]
    expected = np.sum(version.metrics["confusion_matrix"], axis=0)
    observed = np.sum([each.classes for each in records], axis=0)
    shares = [
        ClassShare(label=label, training=then, recent=lately)
        for label, then, lately in zip(
            version.classes, expected / expected.sum(), observed / observed.sum(), strict=True
        )
    ]
    return Drift(
        model=version.model,
        version=version.version,
        rows=round(observed.sum()),
        features=sorted(features, key=lambda each: -each.score),
        predictions=PredictionDrift(classes=shares, **dict(_shift(expected, observed))),
    )


def _shift(expected: Floats, observed: Floats) -> Shift:
    score = stability_index(expected, observed)
    if observed.sum() < _ENOUGH_ROWS:
        return Shift(score=score, level="too few rows")
    if score < _MODERATE_FROM:
        return Shift(score=score, level="stable")
    return Shift(score=score, level="moderate" if score < _LARGE_FROM else "large")
