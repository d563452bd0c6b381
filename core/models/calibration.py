"""Probabilities from class scores: softmax(link(score) + bias), with one rising link for all classes.

Bounded losses crowd the scores near the planes, so no straight link fits them. Sharing the link lets a class
of ten rows borrow its shape from the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from core.arrays import Floats, Ints

_SEGMENTS = 6
_REACH = 20.0
"""The link goes on this many deviations past the scores that it was fitted to, and is level after that."""
_PRIOR_SLOPE = 1.0
_SLOPE_PRIOR = 0.05
_SMOOTHNESS = 1.0
_BIAS_PRIOR = 10.0


@dataclass(frozen=True)
class Calibration:
    knots: Floats
    heights: Floats
    biases: Floats
    handicaps: Floats
    """Added to the logits to decide, but not to give probabilities. They favour rare classes, if asked to."""

    @property
    def slopes(self) -> Floats:
        return np.diff(self.heights) / np.diff(self.knots)

    def logits(self, scores: Floats) -> Floats:
        logits: Floats = np.interp(scores, self.knots, self.heights) + self.biases
        return logits


def calibrate(scores: Floats, labels: Ints, weights: Floats) -> Calibration:
    """The most probable calibration, given scores of rows that the planes were not fitted to."""
    rows, classes = scores.shape
    unit = max(float(scores.std()), 1e-6)
    contenders = np.partition(scores, -2, axis=1)[:, -2:]
    inner = np.quantile(contenders, np.linspace(0, 1, _SEGMENTS + 1)[1:-1])
    knots = np.unique([inner[0] - _REACH * unit, *inner, inner[-1] + _REACH * unit])
    segments = len(knots) - 1
    ramps = (scores.T.clip(knots[:-1, None, None], knots[1:, None, None]) / unit).reshape(segments, -1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    weights = weights / weights.mean()
    truth = (labels == np.arange(classes)[:, None]) * weights

    differences = np.diff(np.eye(segments), axis=0)
    prior = _BIAS_PRIOR * np.eye(segments + classes)
    prior[:segments, :segments] = _SLOPE_PRIOR * np.eye(segments) + _SMOOTHNESS * differences.T @ differences
    expected = np.concatenate([np.full(segments, _PRIOR_SLOPE), np.zeros(classes)])

    def loss(guess: Floats) -> tuple[float, Floats]:
        logits = (guess[:segments] @ ramps).reshape(classes, rows) + guess[segments:, None]
        log_probabilities = log_softmax(logits, axis=0)
        errors = np.exp(log_probabilities) * weights - truth
        restoring = prior @ (guess - expected)
        value = restoring @ (guess - expected) / 2 - np.vdot(truth, log_probabilities)
        return value, restoring + np.concatenate([ramps @ errors.ravel(), errors.sum(axis=1)])

    bounds = [(0.01, np.inf)] * segments + [(-np.inf, np.inf)] * classes
    best = minimize(loss, expected, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    heights = np.concatenate([[0], np.cumsum(best[:segments] * np.diff(knots) / unit)])
    return Calibration(knots, heights - heights[1], best[segments:], np.zeros(classes))
