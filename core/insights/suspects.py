"""Training rows that are probably mislabelled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from core import resources
from core.arrays import Floats, Ints, Mask
from core.estimators.base import PlaneClassifier
from core.evaluation.splitters import Split
from core.evaluation.supervision import Supervision
from core.layers import least_squares
from core.layers.hidden import HiddenMatrix
from core.linalg import times
from core.tuning.calibrator import calibrate

_CALIBRATION_ROWS = 5000
"""A link of six slopes gains nothing from more."""
_DISTRUSTED = 0.25
"""A row whose label has less than this share of the likeliest class's probability is not learned from."""


@dataclass(frozen=True)
class LabelScores:
    scores: Floats
    """The probability that the row is of another class than its label says. 0 if no split tests the row."""
    suggested: Ints


def score_labels(fitted: PlaneClassifier, rows: Floats, supervision: Supervision) -> LabelScores:
    """Judge each label by a fit without its row, and by another that also drops the distrusted rows."""
    scaler, ridge = fitted.predictor_.scorer.scaler, fitted.params_["ridge"]
    splits = supervision.splits_for_least_squares(fitted.params_["random_state"])
    own = np.arange(len(rows)), supervision.labels
    with resources.own_threads(wanted=True):
        hidden = HiddenMatrix(rows, supervision, scaler, fitted.layer_, resources.budget() // 2, "by size")
        first = _held_out_probabilities(hidden, splits, ridge, supervision.weights)
        is_trusted = first[own] >= _DISTRUSTED * first.max(axis=1)
        second = _held_out_probabilities(hidden.restricted(is_trusted), splits, ridge, supervision.weights)
    probabilities = (first + second) / 2
    scores = 1 - probabilities[own]
    probabilities[own] = -1
    return LabelScores(scores, probabilities.argmax(axis=1))


def _held_out_probabilities(
    hidden: HiddenMatrix, splits: Sequence[Split], ridge: float, weights: Floats
) -> Floats:
    """From least-squares fits, calibrated under `weights`. A row that is never tested keeps its label."""
    tested = np.concatenate([np.flatnonzero(split.test) for split in splits])
    scores = np.concatenate([_values(hidden.restricted(split.train), split.test, ridge) for split in splits])
    sample = np.random.default_rng(0).permutation(len(tested))[:_CALIBRATION_ROWS]
    calibration = calibrate(
        scores[sample].astype(float), hidden.labels[tested[sample]], weights[tested[sample]]
    )
    probabilities = np.eye(len(hidden.classes), dtype=np.float32)[hidden.labels]
    probabilities[tested] = softmax(calibration.logits(scores).astype(np.float32), axis=1)
    return probabilities


def _values(fold: HiddenMatrix, test: Mask, ridge: float) -> Floats:
    planes, classes = least_squares.planes(fold, ridge), np.arange(len(fold.classes))[:, None]
    whitening = fold.factor(ridge).whiten(np.eye(fold.width)).astype(fold.dtype)

    def of_block(matrix: Floats, block: slice) -> Floats:
        whitened, targets = matrix @ whitening, (fold.labels[block] == classes) - 1.0
        leverage = np.vecdot(whitened, whitened) * fold.weights[block]
        values = least_squares.left_out(times(planes, matrix.T), targets, leverage)
        return values.T[test[block]].astype(np.float32)

    return np.concatenate(list(fold.map(of_block)))
