"""Training rows that are probably mislabelled, and rows whose values are outlying."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from core import resources
from core.arrays import Floats, Ints, Mask
from core.estimators.base import PlaneClassifier
from core.layers.hidden import Design, times
from core.models.calibration import calibrate

_CALIBRATION_ROWS = 5000
_DISTRUSTED = 0.25
"""A row whose label has less than this share of the likeliest class's probability is not learned from."""
_USUAL, _AT_FAULT = 2.0, 3.0
_MOST_FAULTS = 5


@dataclass(frozen=True)
class LabelDoubts:
    scores: Floats
    """The probability that the row is of another class than its label says."""
    suggested: Ints


def doubt_labels(fitted: PlaneClassifier, rows: Floats, labels: Ints) -> LabelDoubts:
    """Judge each label by a fit that leaves its row out, and also the rows that a first fit distrusted."""
    scaler, layer, ridge = fitted.predictor_.scaler, fitted.layer_, fitted.params_["ridge"]
    with resources.own_threads(wanted=True):
        design = Design(rows, labels, np.ones(len(rows)), scaler, layer, resources.budget() // 2, "by size")
        first = _left_out_chances(design, ridge)
        own = first[np.arange(len(rows)), labels]
        second = _left_out_chances(design.without(own < _DISTRUSTED * first.max(axis=1)), ridge)
    chances = (first + second) / 2
    own = chances[np.arange(len(rows)), labels]
    chances[np.arange(len(rows)), labels] = -1
    return LabelDoubts(1 - own, chances.argmax(axis=1))


def _left_out_chances(design: Design, ridge: float) -> Floats:
    """Of a least-squares fit, whose leave-one-out values follow exactly from each row's leverage."""
    labels, classes = design.labels, np.arange(design.labels.max() + 1)[:, None]
    factor = design.factor(ridge)
    whitening = factor.whiten(np.eye(design.width)).astype(design.dtype)
    planes = factor.solve(design.combine_targets(classes[:, 0]))

    def left_out(hidden: Floats, block: slice) -> Floats:
        whitened, targets = hidden @ whitening, (labels[block] == classes) - 1.0
        leverage = np.vecdot(whitened, whitened) * design.weights[block]
        values: Floats = targets - (targets - times(planes, hidden.T)) / (1 - leverage).clip(min=1e-6)
        return values.T.astype(np.float32)

    scores = np.concatenate(list(design.map(left_out)))
    sample = np.random.default_rng(0).permutation(len(labels))[:_CALIBRATION_ROWS]
    calibration = calibrate(scores[sample].astype(float), labels[sample], np.ones(len(sample)))
    chances: Floats = softmax(calibration.logits(scores).astype(np.float32), axis=1)
    return chances


def deviations(numbers: Floats) -> Floats:
    """How far each cell lies from its column's median, in robust standard deviations. 0 for a missing one.

    Each side of the median has its own spread, so that a skewed column's long tail is not all outlying.
    """
    found = np.zeros(numbers.shape, np.float32)
    for place, column in enumerate(numbers.T):
        if np.isnan(column).all():
            continue
        offsets = column / 2 - np.nanquantile(column, 0.5, method="lower") / 2
        sides: list[Mask] = [offsets > 0, offsets < 0]
        # The median of |z| is 0.674. A side with a few rows has no spread of its own to go by.
        spreads = [np.median(np.abs(offsets[side])) / 0.674 if side.sum() >= 5 else 0.0 for side in sides]
        fallback = max(spreads) or np.nanmax(np.abs(offsets)) / np.sqrt(len(column))
        for side, spread in zip(sides, spreads, strict=True):
            with np.errstate(over="ignore"):
                found[side, place] = (np.abs(offsets[side]) / (spread or fallback)).clip(max=1e9)
    return found


def outlier_scores(deviations: Floats) -> Floats:
    """0 for a row with no cell at fault."""
    excess: Floats = np.linalg.norm((deviations - _USUAL).clip(min=0), axis=1)
    return np.where(deviations.max(axis=1, initial=0) > _AT_FAULT, excess, 0)


def faults_of(deviations: Floats) -> list[int]:
    """One row's columns at fault, worst first."""
    return [
        place for place in np.argsort(-deviations)[:_MOST_FAULTS].tolist() if deviations[place] > _AT_FAULT
    ]
