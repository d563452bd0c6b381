"""Predict with a loaded model. Knows nothing of the transport."""

from collections.abc import Sequence
from typing import Any

from app.predictions.cache import Served


def predict(served: Served, rows: Sequence[Any], *, probabilities: bool) -> dict[str, Any]:
    model = served.model
    matrix = model.encoder.encode_rows(rows)
    extras: dict[str, Any] = {}
    if probabilities:
        labels, chances = model.predictor.predict_with_probabilities(matrix)
        extras = {"classes": model.classes, "probabilities": chances.tolist()}
    else:
        labels = model.predictor.predict(matrix)
    predictions = [model.classes[label] for label in labels.tolist()]
    return {"model": served.name, "version": served.version, "predictions": predictions, **extras}
