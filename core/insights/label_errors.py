"""The chance that a label is wrong, from held-out scores and a rate of error for each class.

A row's true class has the probabilities p = softmax(slopes · scores + biases). Its label is that class,
unless it was overwritten, which happens with the class k at the rate rₖ. So it has the label k with the
probability (1 − Σr)·pₖ + rₖ. Positives that hide among negatives raise one rate and leave the other near 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from core.arrays import Floats, Ints

_SLOPE_PRECISION = 0.05
"""Of a weak prior, which keeps separable classes from an infinite slope."""
_PRIOR_WRONG, _PRIOR_RIGHT = 2.0, 24.0
"""Rows, shared among the classes. Where the scores are too weak to tell, about one label in 12 is wrong."""
_RARITY, _LIKENESS = 4, 8.0
"""The prior expects equal rates, but of a class under half the average size it expects a rate that falls with
this power of its size: a rare label is seldom given by default. The second is the precision of a log rate."""
_DOUBTFUL_SHARE = 0.03
"""An estimate of random changes that is much smaller may only be a rare class's rows that look ordinary."""
_MOST_SHARE = 0.9
"""Of a label's rows, that may have it by chance."""


@dataclass(frozen=True)
class LabelErrors:
    slopes: Floats
    biases: Floats
    rates: Floats

    def posterior(self, scores: Floats, labels: Ints) -> Floats:
        """Each class's probability of being the true one, once the row's label is known too."""
        joint: Floats = softmax(np.tensordot(self.slopes, scores, 1) + self.biases, axis=1)
        own = np.arange(len(labels)), labels
        kept = (1 - self.rates.sum()) * joint[own]
        joint *= self.rates[labels, None]
        joint[own] += kept
        joint /= joint.sum(axis=1, keepdims=True)
        return joint


def fit(scores: Floats, labels: Ints, weights: Floats, uniform_share: float = 0.0) -> LabelErrors:
    """The most probable model. `scores` has one or more matrices, each with a column for every class.

    `uniform_share` is an estimate of the labels that were changed at random, which puts a floor under every
    rate. The search is over the log of what each rate adds to that, divided by the share of its label.
    """
    kinds, rows, classes = scores.shape
    weights, own = weights / weights.mean(), (np.arange(rows), labels)
    shares = (np.bincount(labels, weights, classes) + 0.5) / (rows + classes / 2)
    floor = uniform_share**3 / (uniform_share**2 + _DOUBTFUL_SHARE**2) / (classes - 1)
    room = (1 - classes * floor) * shares
    expected = _RARITY * np.log(np.minimum(2 * classes * shares, 1)) - np.log(shares)
    means = scores.mean(axis=1, keepdims=True)
    units = (scores - means).std(axis=(1, 2)).clip(min=1e-6)
    inputs = (scores - means) / units[:, None, None]

    def loss(guess: Floats) -> tuple[float, Floats]:
        slopes, biases, log_shares = np.split(guess, [kinds, kinds + classes])
        by_chance = np.exp(log_shares)
        rates, errors = floor + by_chance * room, softmax(np.tensordot(slopes, inputs, 1) + biases, axis=1)
        of_label = errors[own]
        likelihoods = (1 - rates.sum()) * of_label + rates[labels]
        errors[own] -= 1
        errors *= (weights * (1 - rates[labels] / likelihoods))[:, None]
        pulls = weights / likelihoods
        of_rates = (rates - floor) * (pulls @ of_label - np.bincount(labels, pulls, classes))

        offsets, spread = biases - np.log(shares), log_shares - expected - (log_shares - expected).mean()
        prior = (_SLOPE_PRECISION * (slopes @ slopes + offsets @ offsets) + _LIKENESS * spread @ spread) / 2
        prior += (_PRIOR_RIGHT * by_chance - _PRIOR_WRONG * log_shares).mean()
        gradients = [
            np.tensordot(inputs, errors, 2) + _SLOPE_PRECISION * slopes,
            errors.sum(axis=0) + _SLOPE_PRECISION * offsets,
            of_rates + (_PRIOR_RIGHT * by_chance - _PRIOR_WRONG) / classes + _LIKENESS * spread,
        ]
        return prior - weights @ np.log(likelihoods), np.concatenate(gradients)

    start = np.concatenate([np.full(kinds, 1 / kinds), np.log(shares), np.full(classes, -3.0)])
    bounds = [(0, np.inf)] * kinds + [(-np.inf, np.inf)] * classes + [(-20, np.log(_MOST_SHARE))] * classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    slopes, biases, log_shares = np.split(best, [kinds, kinds + classes])
    return LabelErrors(
        slopes / units, biases - (slopes / units) @ means[:, 0], floor + np.exp(log_shares) * room
    )
