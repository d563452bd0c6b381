"""Training rows that are probably mislabelled."""

from dataclasses import dataclass

import numpy as np

from core import resources
from core.arrays import Floats, Ints, Mask
from core.estimators.base import PlaneClassifier
from core.evaluation.supervision import Supervision
from core.insights import label_errors
from core.layers import least_squares
from core.layers.hidden import HiddenMatrix
from core.linalg import times

_FITTED_CELLS = 100_000
"""Rows × classes. A slope and a rate for each class gain nothing from more."""
_BLOCK_ROWS = 20_000
_SOFTNESS, _LEAST_PROBABILITY = 0.01, 1e-3
"""A least-squares value estimates a probability, but may pass 0. It is bent up over about this range."""


@dataclass(frozen=True)
class LabelScores:
    scores: Floats
    """The chance that the row's label is wrong. 0 if no split tests the row."""
    suggested: Ints


def score_labels(fitted: PlaneClassifier, rows: Floats, supervision: Supervision) -> LabelScores:
    """Judge each label by a fit without its row, and by another that also drops the probably wrong rows."""
    scaler, ridge, seed = (
        fitted.predictor_.scorer.scaler,
        fitted.params_["ridge"],
        fitted.params_["random_state"],
    )
    supervision = supervision.for_fitting()
    with resources.own_threads(wanted=True):
        hidden = HiddenMatrix(rows, supervision, scaler, fitted.layer_, resources.budget() // 2, "by size")
        tested, first = _held_out_values(hidden, supervision, ridge, seed)
        is_trusted = _judged(first, tested, supervision, fitted.wrong_label_share_).scores < 0.5
        second = _held_out_values(hidden.restricted(is_trusted), supervision, ridge, seed)[1]
        return _judged((first + second) / 2, tested, supervision, fitted.wrong_label_share_)


def _judged(values: Floats, tested: Ints, supervision: Supervision, uniform_share: float) -> LabelScores:
    def with_logs(some: Floats) -> Floats:
        return np.array(
            [some, np.log(np.logaddexp(0, (some + 1) / _SOFTNESS) * _SOFTNESS + _LEAST_PROBABILITY)], float
        )

    labels, classes = supervision.labels[tested], values.shape[1]
    sample = np.random.default_rng(0).permutation(len(tested))[: max(_FITTED_CELLS // classes, 5 * classes)]
    errors = label_errors.fit(
        with_logs(values[sample]), labels[sample], supervision.weights[tested[sample]], uniform_share
    )
    scores, suggested = np.zeros(len(supervision.labels)), (supervision.labels == 0).astype(int)
    for block in (slice(start, start + _BLOCK_ROWS) for start in range(0, len(tested), _BLOCK_ROWS)):
        others = errors.posterior(with_logs(values[block]), labels[block])
        np.put_along_axis(others, labels[block, None], 0, axis=1)
        scores[tested[block]] = others.sum(axis=1).clip(max=1)
        np.put_along_axis(others, labels[block, None], -1, axis=1)
        suggested[tested[block]] = others.argmax(axis=1)
    return LabelScores(scores, suggested)


def _held_out_values(
    hidden: HiddenMatrix, supervision: Supervision, ridge: float, seed: int
) -> tuple[Ints, Floats]:
    """The rows that are tested, and their values under least-squares fits that have not seen them."""
    splits = supervision.splits_for_least_squares(seed)
    tested = np.concatenate([np.flatnonzero(split.test) for split in splits])
    values = np.concatenate([_values(hidden.restricted(split.train), split.test, ridge) for split in splits])
    if supervision.splitter.independent_rows(len(hidden.labels)) is None:
        return tested, values
    # One of each row's copies was tested, for them all.
    units = supervision.units
    order = units[tested].argsort()
    return np.arange(len(units)), values[order[units[tested].searchsorted(units, sorter=order)]]


def _values(fold: HiddenMatrix, test: Mask, ridge: float) -> Floats:
    planes, classes = least_squares.planes(fold, ridge), np.arange(len(fold.classes))[:, None]
    whitening = fold.factor(ridge).whiten(np.eye(fold.width)).astype(fold.dtype)

    def of_block(matrix: Floats, block: slice) -> Floats:
        chosen = test[block]
        matrix, labels, weights = matrix[chosen], fold.labels[block][chosen], fold.weights[block][chosen]
        whitened = matrix @ whitening
        leverage = np.vecdot(whitened, whitened) * weights
        return least_squares.left_out(times(planes, matrix.T), (labels == classes) - 1.0, leverage).T.astype(
            np.float32
        )

    return np.concatenate(list(fold.map(of_block)))
