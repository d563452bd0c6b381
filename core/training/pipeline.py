"""From examples to a model, with metrics that can be believed."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from core.encoding.encoder import Encoder
from core.errors import SolverError
from core.estimators.base import NOT_CONVERGED, PlaneClassifier
from core.evaluation.metrics import HeldOut, Metrics, measure
from core.evaluation.splitters import Split
from core.insights.curves import Curves, curves_of
from core.insights.importance import Importance, importances
from core.models.model import Model
from core.training.examples import Examples

Report = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""

METRIC_ROWS = 2000
"""They give an accuracy to within about two points, and each further split would cost a whole fit."""
_CHARTED_ROWS = 500
"""More dots would only cover each other."""


@dataclass(frozen=True)
class Fitted:
    model: Model
    estimator: PlaneClassifier
    seconds: float


@dataclass(frozen=True)
class Trained:
    fitted: Fitted
    metrics: Metrics
    importance: list[Importance]
    curves: Curves


def check(estimators: Iterable[PlaneClassifier], examples: Examples) -> None:
    """Raise now for whatever is sure to stop one of them."""
    columns = Encoder.fit(examples.features, examples.supervision).width
    for estimator in estimators:
        estimator.check(len(examples.labels), columns, examples.supervision.classes)


def train(
    estimator: PlaneClassifier,
    examples: Examples,
    report: Report = lambda *_: None,
    measured: list[tuple[Split, PlaneClassifier]] | None = None,
) -> Trained:
    """Fit to all rows. Each split of the metrics repeats the whole fit, encoder and tuning included."""
    if measured is None:
        splits = examples.supervision.splits(estimator.random_state or 0, enough_rows=METRIC_ROWS)
        measured = [(split, estimator) for split in splits]

    report("fitting", 0, len(measured) + 1)
    fitted = fit(estimator, examples)
    parts, folds = [], []
    for done, (split, its_estimator) in enumerate(measured, start=1):
        report("measuring", done, len(measured) + 1)
        model, tested = fit(its_estimator, examples.take(split.train)).model, examples.take(split.test)
        parts.append(predict(model, tested))
        folds.append((model, model.encoder.read_table(tested.features), tested.supervision))

    held_out = HeldOut.pooled(parts)
    sample = np.random.default_rng(0).permutation(len(examples.labels))[:_CHARTED_ROWS]
    rows = fitted.model.encoder.encode_table(examples.features.take(sample))
    curves = curves_of(
        fitted.model, held_out, fitted.estimator.objective_path_, rows, examples.labels[sample]
    )
    return Trained(fitted, measure(held_out, examples.classes), importances(folds), curves)


def fit(estimator: PlaneClassifier, examples: Examples) -> Fitted:
    started = time.perf_counter()
    encoder, fitted = Encoder.fit(examples.features, examples.supervision), clone(estimator)
    fitted.fit_matrix(encoder.encode_table(examples.features), examples.supervision)
    if not fitted.converged_:
        raise SolverError(NOT_CONVERGED)
    model = Model(encoder, fitted.predictor_, tuple(examples.classes))
    return Fitted(model, fitted, time.perf_counter() - started)


def predict(model: Model, tested: Examples) -> HeldOut:
    answers = model.labels_and_probabilities(model.encoder.read_table(tested.features))
    return HeldOut(tested.labels, tested.supervision.weights, *answers)
