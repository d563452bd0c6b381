"""Fit a calibration to held-out scores: a multinomial regression on ramps, with a Gaussian prior.

A share q of the labels may be wrong, each equally likely to be any other class. A row whose true classes have
the probabilities p then has its label with the probability (1 − q)·p + q·(1 − p)/(K − 1). The calibration
gives p.
"""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from core.arrays import Floats, Ints
from core.models.calibration import Calibration, as_labelled

_SEGMENTS = 6
"""Enough to bend at each end and in the middle, and few enough for a hundred rows to fit."""
_EXTENT = 20.0
"""The link goes on this many deviations past its outer knots, which no usual row does, and is then level."""
_EXTENT_BESIDE_TREES = 0.25
"""Trees then rank the far rows. A one-sided loss leaves it open how far beyond the margin a row lies, so the
final planes may put it much farther than those of the splits did."""
_PRIOR_SLOPE = 1.0
_SLOPE_PRECISION = 0.05
"""The prior expects one logit for each deviation of the scores. It is weak, and only keeps separable classes
from an infinite slope."""
_SMOOTHNESS = 1.0
"""The precision of the prior on the change of slope at a knot: a segment with few rows follows the next."""
_BIAS_PRECISION = 10.0
"""The scores already reflect the classes' sizes, so it takes dozens of rows to move a bias far from 0."""
_FREE_FROM = 500
"""Rows. The prior fades for a larger class, so that a rare one's probabilities add up to its size."""
_LEAST_SLOPE = 0.01
"""The link must rise, so that it never reverses or ties the order of two scores."""
_LEAST_TREES_WEIGHT = 0.2
"""Where the link is level, the trees must still put the rows in order."""
_SHARES = np.array([0, 0.01, 0.025, 0.05, 0.08, 0.12, 0.16, 0.19, 0.22, 0.25, 0.28, 0.32, 0.36])
_CLEAN_PRIOR = 0.05
"""That no label is wrong is thought as likely as that the share lies in any range of this width."""
_NEGLIGIBLE = 4.0
"""A share whose log likelihood is this far below the best, and all larger ones, have no say in the mean."""
_SLIGHT_SHARE = 0.05
"""Any rare class leaves room for about this much, and would lose much of its probability to it."""
_CERTAIN, _FEW_CERTAIN = 0.85, 0.2
"""A probability, and a share of the rows."""
_NEAR_BOUND, _CAUTION = 0.8, 0.88
"""A quantile of the posterior, and the part of it that is taken: a share that is too high makes the
probabilities too sure, which costs far more than one that is too low."""


def calibrate(
    scores: Floats, labels: Ints, weights: Floats, trees: Floats | None = None, wrong_share: float = 0.0
) -> Calibration:
    """The most probable calibration, given scores and trees' logits that have not seen these rows' labels."""
    unit = _deviation(scores)
    # The knots go where decisions are made: among each row's two highest scores.
    contenders = np.partition(scores, -2, axis=1)[:, -2:]
    inner = np.quantile(contenders, np.linspace(0, 1, _SEGMENTS + 1)[1:-1])
    extent = unit * (_EXTENT if trees is None else _EXTENT_BESIDE_TREES)
    # A rare class is seldom a contender, but its scores must still be told apart.
    lowest = min(inner[0] - extent, np.quantile(scores, 0.05))
    knots = np.unique([lowest, *inner, inner[-1] + extent])
    ramps = scores.T.clip(knots[:-1, None, None], knots[1:, None, None]) / unit
    best = _Regression(ramps, trees, labels, weights).fit(wrong_share)[1]
    heights = np.concatenate([[0], np.cumsum(best[: len(ramps)] * np.diff(knots) / unit)])
    trees_weight, biases = 0.0 if trees is None else float(best[len(ramps)]), best[-scores.shape[1] :]
    return Calibration(knots, heights - heights[1], biases, np.zeros_like(biases), trees_weight, wrong_share)


def estimate_wrong_share(scores: Floats, labels: Ints, weights: Floats, trees: Floats | None) -> float:
    """From the posterior of q, under a straight link. A link that can bend would level off in its place.

    Wrong labels show only as a floor under the errors of rows that are otherwise certain. So where no row is
    certain, the estimate is too low. If the rows fit clean labels about as well, it is 0 unless it is
    sizeable, rests on certain rows, and has a bound that the rows set.
    """
    regression = _Regression(scores.T[None] / _deviation(scores), trees, labels, weights)
    losses, fits = list[float](), list[Floats]()
    for share in _SHARES:
        loss, fit = regression.fit(share, fits[-1] if fits else None)
        losses, fits = [*losses, loss], [*fits, fit]
        if loss > min(losses) + _NEGLIGIBLE:
            break
    prior = np.gradient(_SHARES) + _CLEAN_PRIOR * (_SHARES == 0)
    posterior = np.exp(min(losses) - np.array(losses)) * prior[: len(losses)]
    mean = float(np.average(_SHARES[: len(losses)], weights=posterior))
    middles = (posterior.cumsum() - posterior / 2) / posterior.sum()
    near_bound = float(np.interp(_NEAR_BOUND, middles, _SHARES[: len(losses)]))
    probabilities = regression.probabilities(fits[np.abs(_SHARES - near_bound).argmin()])
    is_certain, predicted = probabilities.max(axis=0) > _CERTAIN, probabilities.argmax(axis=0)
    # Such a mean would only repeat the prior.
    is_idle = (
        mean < _SLIGHT_SHARE or is_certain.mean() < _FEW_CERTAIN or losses[-1] < min(losses) + _NEGLIGIBLE
    )
    if is_idle and losses[0] < min(losses) + _NEGLIGIBLE / 2:
        return 0.0
    # Scores that were learned from wrong labels level off by themselves, so smaller shares fit too. If they
    # do so for two classes, the floor is real, and the share lies near its bound.
    if (np.bincount(predicted, is_certain) > 0.5 * np.bincount(predicted)).sum() > 1:
        mean = max(mean, _CAUTION * near_bound)
    return round(mean, 3)


def _deviation(scores: Floats) -> float:
    return max(float(scores.std()), 1e-6)


class _Regression:
    """Its coefficients are a slope for each ramp, a weight for any trees, and a bias for each class."""

    def __init__(self, ramps: Floats, trees: Floats | None, labels: Ints, weights: Floats) -> None:
        segments, classes, rows = ramps.shape
        inputs = (ramps if trees is None else np.vstack([ramps, trees.T[None]])).reshape(-1, classes * rows)
        self._inputs = inputs - inputs.mean(axis=1, keepdims=True)
        self._own, self._weights = labels * rows + np.arange(rows), weights / weights.mean()

        differences = np.diff(np.eye(segments), axis=0)
        of_biases = _BIAS_PRECISION / (1 + (np.bincount(labels, minlength=classes) / _FREE_FROM) ** 2)
        self._prior = np.diag([_SLOPE_PRECISION] * len(inputs) + of_biases.tolist())
        self._prior[:segments, :segments] += _SMOOTHNESS * differences.T @ differences
        self._expected = np.pad(np.full(segments, _PRIOR_SLOPE), (0, len(self._prior) - segments))
        least = (
            [_LEAST_SLOPE] * segments + [_LEAST_TREES_WEIGHT] * (len(inputs) - segments) + [-np.inf] * classes
        )
        self._bounds = [(each, np.inf) for each in least]

    def fit(self, wrong_share: float, start: Floats | None = None) -> tuple[float, Floats]:
        """The least negative log posterior, and the coefficients that have it."""
        start = self._expected if start is None else start
        loss = partial(self._loss, wrong_share=wrong_share)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=self._bounds, options={"ftol": 1e-6})
        return float(best.fun), best.x

    def probabilities(self, coefficients: Floats) -> Floats:
        """A row for each class."""
        slopes, biases = np.split(coefficients, [len(self._inputs)])
        found: Floats = softmax((slopes @ self._inputs).reshape(len(biases), -1) + biases[:, None], axis=0)
        return found

    def _loss(self, guess: Floats, wrong_share: float) -> tuple[float, Floats]:
        errors = self.probabilities(guess)
        of_label = errors.ravel()[self._own] + 1e-300
        likelihoods = as_labelled(of_label, wrong_share, len(errors))
        # A row counts only as far as its label is not put down to chance.
        weights = self._weights * (1 - wrong_share / (len(errors) - 1) / likelihoods)
        errors.ravel()[self._own] -= 1
        errors *= weights
        prior_gradient = self._prior @ (guess - self._expected)
        value = prior_gradient @ (guess - self._expected) / 2 - self._weights @ np.log(likelihoods)
        return value, prior_gradient + np.concatenate([self._inputs @ errors.ravel(), errors.sum(axis=1)])
