"""What a model's page shows. It opens the model and its suspects, so this runs in a reading process."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from markupsafe import Markup

from app.charts.plot import Points, plot
from app.diagnostics import suspects
from app.errors import NotFoundError
from app.http.paging import Pager
from app.monitoring import drift
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Card, Version
from app.registry.tables import VersionRecord
from app.runtime.offload import Context
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature
from core.models import artifact
from core.models.model import Model

_SUSPECTS_SHOWN = 10
_OFFERED_LEVELS = 200


def view_of(context: Context, reference: Reference) -> dict[str, Any]:
    with context.sessions() as db:
        record = registry.find(db, reference)
        version, card = Version.model_validate(record), Card.model_validate(record)
        versions = Pager().read(db, registry.versions_of(db, version.model), Version).items
        stored, moved = registry.artifact_of(db, record), drift.summarise(db, record)
    return {
        "version": version,
        "versions": versions,
        "importance": card.importance,
        "charts": _charts_of(version, card),
        "fields": _fields_of(artifact.load(stored)),
        "suspects": _suspects_of(context, record),
        "no_suspects": suspects.ABSENT,
        "drift": moved,
    }


def _suspects_of(context: Context, record: VersionRecord) -> dict[str, tuple[int, list[suspects.Suspect]]]:
    """Of each kind: how many there are, and the worst."""
    try:
        found = {kind: suspects.load(context.sessions, record, kind) for kind in suspects.KINDS}
    except NotFoundError:
        return {}
    found["label"] = found["label"].filter(pc.field("score") > 0.5)
    return {
        kind: (len(each), suspects.as_items(each[:_SUSPECTS_SHOWN], None)) for kind, each in found.items()
    }


def _charts_of(version: Version, card: Card) -> dict[str, Markup]:
    curves, classes = card.curves, version.classes

    def by_name(series: dict[int, list[tuple[float, float]]]) -> dict[str, Points]:
        return {str(label): series[place] for place, label in enumerate(classes) if place in series}

    return {
        "roc": plot("ROC", "False positive rate", "True positive rate", by_name(curves.roc), diagonal=True),
        "calibration": plot(
            "Calibration",
            "Predicted probability",
            "Observed share",
            {"": curves.calibration},
            dots=True,
            diagonal=True,
        ),
        "planes": plot(
            "Rows and planes",
            *curves.plane_axes,
            by_name(curves.planes),
            lines=False,
            dots=True,
            diagonal=True,
        ),
        "convergence": plot("Convergence", "Step", "Objective", {"": curves.convergence}),
    }


def _fields_of(model: Model) -> list[dict[str, Any]]:
    """The inputs of the form that tries a prediction, each filled with a value from the training data."""
    fields = []
    for feature in model.encoder.features:
        levels, value = [], ""
        if isinstance(feature, CategoryFeature):
            levels = [level for level in feature.levels[:_OFFERED_LEVELS] if level]
            value = next(iter(levels), "")
        elif isinstance(feature, DateFeature):
            value = str(np.datetime64(int(feature.median), "s")).removesuffix("T00:00:00")
        elif isinstance(feature, NumberFeature):
            value = f"{feature.median:.12g}"
        fields.append({"name": feature.name, "type": feature.type, "value": value, "levels": levels})
    return fields
