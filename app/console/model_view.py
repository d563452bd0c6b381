"""What a model's page shows besides its own record."""

from typing import Any

import numpy as np
from markupsafe import Markup

from app.charts.plot import Points, plot
from app.registry.schemas import Card, Version
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature
from core.models.model import Model


def charts_of(version: Version, card: Card) -> dict[str, Markup]:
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


def fields_of(model: Model) -> list[dict[str, Any]]:
    """The inputs of the form that tries a prediction, each filled with a value from the training data."""
    fields = []
    for feature in model.encoder.features:
        levels, value = [], ""
        if isinstance(feature, CategoryFeature):
            levels = [level for level in feature.levels if level]
            value = next(iter(levels), "")
        elif isinstance(feature, DateFeature):
            value = str(np.datetime64(int(feature.median), "s")).removesuffix("T00:00:00")
        elif isinstance(feature, NumberFeature):
            value = f"{feature.median:.12g}"
        fields.append({"name": feature.name, "type": feature.type, "value": value, "levels": levels})
    return fields
