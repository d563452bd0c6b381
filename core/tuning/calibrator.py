"""Fit a calibration to held-out scores: a multinomial regression on ramps, with a Gaussian prior."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from core.arrays import Floats, Ints
from core.models.calibration import Calibration

_SEGMENTS = 6
"""Enough to bend at each end and in the middle, and few enough for a hundred rows to fit."""
_EXTENT = 20.0
"""The link goes on this many deviations past its outer knots, which no usual row does, and is then level."""
_PRIOR_SLOPE = 1.0
_SLOPE_PRECISION = 0.05
"""The prior expects one logit for each deviation of the scores. It is weak, and only keeps separable classes
from an infinite slope."""
_SMOOTHNESS = 1.0
"""The precision of the prior on the change of slope at a knot: a segment with few rows follows the next."""
_BIAS_PRECISION = 10.0
"""The scores already reflect the classes' sizes, so it takes dozens of rows to move a bias far from 0."""
_LEAST_SLOPE = 0.01
"""The link must rise, so that it never reverses or ties the order of two scores."""


def calibrate(scores: Floats, labels: Ints, weights: Floats) -> Calibration:
    """The most probable calibration, given scores of rows that the planes were not fitted to."""
    rows, classes = scores.shape
    unit = max(float(scores.std()), 1e-6)
    # The knots go where decisions are made: among each row's two highest scores.
    contenders = np.partition(scores, -2, axis=1)[:, -2:]
    inner = np.quantile(contenders, np.linspace(0, 1, _SEGMENTS + 1)[1:-1])
    knots = np.unique([inner[0] - _EXTENT * unit, *inner, inner[-1] + _EXTENT * unit])
    segments = len(knots) - 1
    ramps = (scores.T.clip(knots[:-1, None, None], knots[1:, None, None]) / unit).reshape(segments, -1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    weights = weights / weights.mean()
    truth = (labels == np.arange(classes)[:, None]) * weights

    differences = np.diff(np.eye(segments), axis=0)
    prior = _BIAS_PRECISION * np.eye(segments + classes)
    prior[:segments, :segments] = (
        _SLOPE_PRECISION * np.eye(segments) + _SMOOTHNESS * differences.T @ differences
    )
    expected = np.concatenate([np.full(segments, _PRIOR_SLOPE), np.zeros(classes)])

    def loss(guess: Floats) -> tuple[float, Floats]:
        logits = (guess[:segments] @ ramps).reshape(classes, rows) + guess[segments:, None]
        log_probabilities = log_softmax(logits, axis=0)
        errors = np.exp(log_probabilities) * weights - truth
        prior_gradient = prior @ (guess - expected)
        value = prior_gradient @ (guess - expected) / 2 - np.vdot(truth, log_probabilities)
        return value, prior_gradient + np.concatenate([ramps @ errors.ravel(), errors.sum(axis=1)])

    bounds = [(_LEAST_SLOPE, np.inf)] * segments + [(-np.inf, np.inf)] * classes
    best = minimize(loss, expected, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    heights = np.concatenate([[0], np.cumsum(best[:segments] * np.diff(knots) / unit)])
    return Calibration(knots, heights - heights[1], best[segments:], np.zeros(classes))
