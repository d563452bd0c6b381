"""From examples to a model, with metrics that can be believed."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from core.arrays import Floats, Ints, Mask
from core.encoding.encoder import Encoder
from core.errors import SolverError
from core.estimators.base import NOT_CONVERGED, PlaneClassifier
from core.evaluation.metrics import Metrics, measure
from core.evaluation.splitters import held_out_folds
from core.insights.curves import Curves, curves_of
from core.insights.importance import Importance, importances
from core.models.model import Model
from core.training.examples import Examples

Report = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""
Answers = tuple[Ints, Ints, Floats]
"""Some rows' true labels, predicted labels and probabilities."""

METRIC_ROWS = 2000
_CHARTED_ROWS = 500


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
    shape = len(examples.labels), Encoder.fit(examples.features).width
    for estimator in estimators:
        estimator.check(*shape, np.array(examples.classes, object))


def train(
    estimator: PlaneClassifier,
    examples: Examples,
    report: Report = lambda *_: None,
    folds: list[tuple[Mask, PlaneClassifier]] | None = None,
) -> Trained:
    """Fit to all rows. Each fold of the metrics repeats the whole fit, encoder and tuning included."""
    if folds is None:
        masks = held_out_folds(examples.labels, METRIC_ROWS, estimator.random_state or 0)
        folds = [(held, estimator) for held in masks]

    report("fitting", 0, len(folds) + 1)
    fitted = fit(estimator, examples, np.ones(len(examples.labels), bool))
    answers, shuffled = [], []
    for done, (held, measured) in enumerate(folds, start=1):
        report("measuring", done, len(folds) + 1)
        model = fit(measured, examples, ~held).model
        codes = model.encoder.read_table(examples.features.filter(held))
        answers.append((examples.labels[held], *model.labels_and_probabilities(codes)))
        shuffled.append((model, codes, examples.labels[held]))

    truth, _, chances = map(np.concatenate, zip(*answers, strict=True))
    sample = np.random.default_rng(0).permutation(len(examples.labels))[:_CHARTED_ROWS]
    rows = fitted.model.encoder.encode_table(examples.features.take(sample))
    curves = curves_of(
        fitted.model, truth, chances, fitted.estimator.objective_path_, rows, examples.labels[sample]
    )
    return Trained(fitted, measure_all(answers, examples), importances(shuffled), curves)


def fit(estimator: PlaneClassifier, examples: Examples, rows: Mask) -> Fitted:
    started = time.perf_counter()
    features = examples.features if rows.all() else examples.features.filter(rows)
    encoder, fitted = Encoder.fit(features), clone(estimator)
    fitted.fit_labels(
        encoder.encode_table(features), examples.labels[rows], np.array(examples.classes, object)
    )
    if not fitted.converged_:
        raise SolverError(NOT_CONVERGED)
    model = Model(encoder, fitted.predictor_, tuple(examples.classes))
    return Fitted(model, fitted, time.perf_counter() - started)


def answer(model: Model, examples: Examples, rows: Mask) -> Answers:
    codes = model.encoder.read_table(examples.features.filter(rows))
    return examples.labels[rows], *model.labels_and_probabilities(codes)


def measure_all(answers: list[Answers], examples: Examples) -> Metrics:
    truth, predicted, probabilities = map(np.concatenate, zip(*answers, strict=True))
    return measure(truth, predicted, probabilities, examples.classes)
