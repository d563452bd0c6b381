"""From examples to a model, with metrics that can be believed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from core.arrays import Mask
from core.encoding import Encoder
from core.errors import SolverError
from core.estimators.base import NOT_CONVERGED, PlaneClassifier
from core.evaluation.folds import held_out_folds
from core.evaluation.metrics import Metrics, measure
from core.examples import Examples
from core.model import Model

Report = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""

_METRIC_ROWS = 2000


@dataclass(frozen=True)
class Trained:
    model: Model
    metrics: Metrics
    params: dict[str, Any]
    solver: str
    fit_seconds: float


def check(estimator: PlaneClassifier, examples: Examples) -> None:
    """Raise now for whatever is sure to stop `train`."""
    estimator.check(
        len(examples.labels), Encoder.fit(examples.features).width, np.array(examples.classes, object)
    )


def train(estimator: PlaneClassifier, examples: Examples, report: Report = lambda *_: None) -> Trained:
    """Fit to all rows. Each fold of the metrics repeats the whole fit, encoder and tuning included."""
    labels = examples.labels
    folds = held_out_folds(labels, _METRIC_ROWS, estimator.random_state or 0)

    report("fitting", 0, len(folds) + 1)
    started = time.perf_counter()
    encoder, fitted = _fit(estimator, examples, np.ones(len(labels), bool))
    fit_seconds = time.perf_counter() - started

    answers = []
    for done, held in enumerate(folds, start=1):
        report("measuring", done, len(folds) + 1)
        fold_encoder, fold_fitted = _fit(estimator, examples, ~held)
        rows = fold_encoder.encode_table(examples.features.filter(held))
        answers.append((labels[held], *fold_fitted.predictor_.predict_with_probabilities(rows)))
    truth, predicted, probabilities = map(np.concatenate, zip(*answers, strict=True))

    model = Model(encoder, fitted.predictor_, tuple(examples.classes))
    metrics = measure(truth, predicted, probabilities, examples.classes)
    return Trained(model, metrics, fitted.params_, fitted.solver_, fit_seconds)


def _fit(estimator: PlaneClassifier, examples: Examples, rows: Mask) -> tuple[Encoder, PlaneClassifier]:
    features = examples.features if rows.all() else examples.features.filter(rows)
    encoder = Encoder.fit(features)
    fitted: PlaneClassifier = clone(estimator)
    fitted.fit_labels(
        encoder.encode_table(features), examples.labels[rows], np.array(examples.classes, object)
    )
    if not fitted.converged_:
        raise SolverError(NOT_CONVERGED)
    return encoder, fitted
