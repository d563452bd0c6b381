"""From examples to a model, with metrics that can be believed."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.encoding.learning import fit_encode
from core.errors import SolverError
from core.estimators.base import NOT_CONVERGED, PlaneClassifier
from core.evaluation.metrics import HeldOut, Metrics, measure
from core.evaluation.splitters import Split
from core.insights.curves import Curves, curves_of
from core.insights.importance import Fold, Importance, importances
from core.layers.training_rows import HELD_OUT_ROWS
from core.models.model import Model
from core.models.predictor import Predictor
from core.training.examples import Examples

Report = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""

_REUSED_FROM = 1000
"""Test rows. With fewer, the search's choice among a few dozen candidates would flatter the metrics."""
_CHARTED_ROWS = 500
"""More dots would only cover each other."""


@dataclass(frozen=True)
class Fitted:
    model: Model
    estimator: PlaneClassifier
    seconds: float
    rows: Floats
    """The matrix that it was fitted to, in which no row's columns have seen its label."""
    by_split: list[tuple[Split, Predictor]]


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
    measured: Sequence[tuple[Split, PlaneClassifier]] = (),
) -> Trained:
    """Fit to all rows, and measure on splits. `measured` names them, each with the estimator to fit on it.

    By default they are the splits of the fit's own calibration, if those test enough rows. Otherwise each
    repeats the whole fit, encoder and tuning included.
    """
    report("fitting", 0, 2)
    fitted = fit(estimator, examples)
    folds = [] if measured else _own_folds(fitted, examples)
    if not folds and not measured:
        splits = examples.supervision.splits(estimator.random_state or 0, enough_rows=HELD_OUT_ROWS)
        measured = [(split, estimator) for split in splits]
    for done, (split, its_estimator) in enumerate(measured, start=1):
        report("measuring", done, len(measured) + 2)
        folds.append(
            _fold_of(fit(its_estimator, examples.take(split.train)).model, examples.take(split.test))
        )

    report("measuring", len(measured) + 1, len(measured) + 2)
    held_out = HeldOut.pooled(each.held_out() for each in folds)
    sample = np.random.default_rng(0).permutation(len(examples.labels))[:_CHARTED_ROWS]
    rows = fitted.model.encoder.encode_table(examples.features.take(sample))
    curves = curves_of(
        fitted.model, held_out, fitted.estimator.objective_path_, rows, examples.labels[sample]
    )
    metrics = replace(
        measure(held_out, examples.classes), wrong_label_share=fitted.estimator.wrong_label_share_
    )
    return Trained(fitted, metrics, importances(folds), curves)


def fit(estimator: PlaneClassifier, examples: Examples) -> Fitted:
    started, fitted = time.perf_counter(), clone(estimator)
    encoder, rows = fit_encode(examples.features, examples.supervision, estimator.random_state or 0)
    by_split = fitted.fit_matrix(rows, examples.supervision)
    if not fitted.converged_:
        raise SolverError(NOT_CONVERGED)
    model = Model(encoder, fitted.predictor_, tuple(examples.classes))
    return Fitted(model, fitted, time.perf_counter() - started, rows, by_split)


def predict(model: Model, tested: Examples) -> HeldOut:
    return _fold_of(model, tested).held_out()


def _fold_of(model: Model, tested: Examples) -> Fold:
    return Fold(model, model.encoder.encode_table(tested.features), tested.supervision)


def _own_folds(fitted: Fitted, examples: Examples) -> list[Fold]:
    if sum(split.test.sum() for split, _ in fitted.by_split) < _REUSED_FROM:
        return []
    return [
        Fold(
            replace(fitted.model, predictor=predictor),
            fitted.rows[split.test],
            examples.supervision.take(split.test),
        )
        for split, predictor in fitted.by_split
    ]
