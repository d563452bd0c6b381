"""From examples to a model, with metrics that can be believed."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.errors import SolverError
from core.estimators.base import NOT_CONVERGED, PlaneClassifier
from core.estimators.preparation import prepare
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import Metrics
from core.evaluation.splitters import Forward, Split
from core.insights.curves import Curves, curves_of
from core.insights.importance import Fold, Importance, importances
from core.models.model import Model
from core.models.predictor import Predictor
from core.training.evidence import Evidence
from core.training.examples import Examples
from core.training.labelled import LabelledRows

Report = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""

_REUSED_FROM = 1000
"""Test rows. With fewer, the search's choice among a few dozen candidates would flatter the metrics."""
_CLEAR_AUC = 0.6
"""The learned columns of a split's training rows have seen its test labels. That adds about two points to an
AUC near chance, where the model has nothing else to go by."""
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
    evidence: Evidence
    metrics: Metrics
    importance: list[Importance]
    curves: Curves


def check(estimators: Iterable[PlaneClassifier], examples: Examples) -> None:
    """Raise now for whatever is sure to stop one of them."""
    columns = Encoder.fit(examples.features, examples.supervision).width
    for estimator in estimators:
        estimator.check(len(examples.labels), columns, examples.supervision.classes)
    supervision = examples.supervision
    for split in supervision.first_splits(supervision.splits(seed=0)):
        # The fit that is measured on a split must split its own rows in turn.
        supervision.take(split.train).for_fitting().splits(seed=0)


def train(
    estimator: PlaneClassifier,
    examples: Examples,
    report: Report = lambda *_: None,
    measured: Sequence[tuple[Split, PlaneClassifier]] = (),
    test: LabelledRows | None = None,
) -> Trained:
    """Fit to all rows, and measure on `test` or else on splits.

    `measured` names the splits, each with the estimator to fit on it. By default they are those of the fit's
    own calibration, if they test enough rows. Otherwise each repeats the whole fit, with its tuning.
    """
    report("fitting", 0, 2)
    fitted = fit(estimator, examples)
    if test:
        folds = [test.fold(fitted.model)]
    elif measured:
        folds = _refitted_folds(measured, examples, report)
    else:
        splits = examples.supervision.first_splits(examples.supervision.splits(estimator.random_state or 0))
        folds = _own_folds(fitted, examples, splits) or _refitted_folds(
            [(split, estimator) for split in splits], examples, report
        )

    are_periods = not test and isinstance(examples.supervision.splitter, Forward)
    parts = [each.held_out() for each in folds]
    held_out = HeldOut.pooled(parts, are_periods=are_periods)
    served = [
        fold.model.predictor.calibration.as_served(each.probabilities)
        for fold, each in zip(folds, parts, strict=True)
    ]
    sample = np.random.default_rng(0).permutation(len(examples.labels))[:_CHARTED_ROWS]
    rows = fitted.model.encoder.encode_table(examples.features.take(sample))
    curves = curves_of(
        fitted.model, held_out, fitted.estimator.objective_path_, rows, examples.labels[sample]
    )
    evidence = Evidence.of(held_out, np.vstack(served), examples.supervision)
    return Trained(fitted, evidence, evidence.metrics(fitted.model), importances(folds), curves)


def fit(estimator: PlaneClassifier, examples: Examples) -> Fitted:
    started, fitted = time.perf_counter(), clone(estimator)
    encoder, rows, supervision = prepare(examples.features, examples.supervision, estimator.random_state or 0)
    by_split = fitted.fit_matrix(rows, supervision)
    if not fitted.converged_:
        raise SolverError(NOT_CONVERGED)
    model = Model(encoder, fitted.predictor_, tuple(examples.classes))
    return Fitted(model, fitted, time.perf_counter() - started, rows, by_split)


def predict(model: Model, tested: Examples) -> HeldOut:
    return _fold_of(model, tested).held_out()


def _fold_of(model: Model, tested: Examples) -> Fold:
    return Fold(model, model.encoder.encode_table(tested.features), tested.truth)


def _refitted_folds(
    measured: Sequence[tuple[Split, PlaneClassifier]], examples: Examples, report: Report
) -> list[Fold]:
    folds = []
    for done, (split, estimator) in enumerate(measured, start=1):
        report("measuring", done, len(measured) + 1)
        folds.append(_fold_of(fit(estimator, examples.take(split.train)).model, examples.take(split.test)))
    return folds


def _own_folds(fitted: Fitted, examples: Examples, wanted: list[Split]) -> list[Fold]:
    """Empty unless the fit has as many as are `wanted`. Those of a fit by time have seen later rows."""
    is_forward = isinstance(examples.supervision.splitter, Forward)
    tested = sum(split.test.sum() for split, _ in fitted.by_split)
    if is_forward or len(fitted.by_split) < len(wanted) or tested < _REUSED_FROM:
        return []
    folds = [
        Fold(
            replace(fitted.model, predictor=predictor),
            fitted.rows[split.test],
            examples.truth.take(split.test),
        )
        for split, predictor in fitted.by_split
    ]
    if fitted.model.encoder.column_index.learners:
        ranking = HeldOut.pooled(each.held_out() for each in folds).value_of("roc_auc")
        return folds if ranking and ranking >= _CLEAR_AUC else []
    return folds
