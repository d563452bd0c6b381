"""Whether the rule that gives the labels changes with time, and how fast old rows should then fade.

A ridge regression is fitted up to each of the later periods, with the rows before it fading at several rates,
and is tested on that period. A change in the classes' shares alone does not count: the date, as a feature,
already tells of it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.supervision import Supervision

PERIODS = 16
_HALF_LIVES = np.array([np.inf, 8, 4, 2, 1])
"""In periods."""
_RIDGES = np.array([1.0, 10.0])
"""For each column, in rows."""
_SAMPLE_ROWS, _MOST_COLUMNS = 20_000, 100
_FEWEST_PERIODS = 3
_LEAST_WEIGHT = 0.01
"""Old rows still teach what the recent ones are too few to, such as a rare class."""
_LIKELY, _CERTAIN = 2.0, 4.0
"""In standard errors: enough to act on for a column known to be the time, and enough to call it so."""
_LEAST_GAIN = 0.02
"""As a share of the labels' variance."""


@dataclass(frozen=True)
class Fading:
    half_life: float
    gain: float
    """The fall in the squared error on later rows, beside no fading, as a share of the labels' variance."""
    evidence: float
    """That gain, in standard errors."""

    @property
    def shows_change(self) -> bool:
        return self.evidence >= _CERTAIN and self.gain >= _LEAST_GAIN

    def weights(self, periods: Ints) -> Floats:
        """With a mean of 1."""
        half_life = self.half_life if self.evidence >= _LIKELY else np.inf
        weights: Floats = np.maximum(0.5 ** ((periods.max() - periods) / half_life), _LEAST_WEIGHT)
        weights /= weights.mean()
        return weights


def best_fading(rows: Floats, supervision: Supervision, periods: Ints) -> Fading:
    """`periods` numbers each row's, of at most `PERIODS`."""
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(rows))[:_SAMPLE_ROWS]
    members = [sample[periods[sample] == each] for each in np.unique(periods[sample])]
    if len(members) < _FEWEST_PERIODS:
        return Fading(np.inf, 0, 0)
    standardise = _standardiser(rows[sample], rng)
    roots = np.sqrt(supervision.weights / supervision.weights.mean())
    classes = np.arange(len(supervision.classes))

    def centred(values: Floats, some: Ints) -> Floats:
        weighted: Floats = (values - np.average(values, 0, roots[some] ** 2)) * roots[some, None]
        return weighted

    inputs = [centred(standardise(rows[each]), each) for each in members]
    targets = [centred(1.0 * (supervision.labels[each, None] == classes), each) for each in members]
    grams = np.array([each.T @ each for each in inputs])
    moments = np.array([each.T @ wanted for each, wanted in zip(inputs, targets, strict=True)])
    ridges = _RIDGES[:, None, None, None] * len(grams[0]) * np.eye(len(grams[0]))

    errors, tested = [], range(max(len(members) // 2, 2), len(members))
    for period in tested:
        fades = 0.5 ** (np.arange(period)[::-1] / _HALF_LIVES[:, None])
        gram, moment = (np.tensordot(fades, each[:period], 1) for each in (grams, moments))
        fits = np.linalg.solve(gram + ridges, moment[None]).reshape(-1, *moment.shape[1:])
        errors.append([((inputs[period] @ each - targets[period]) ** 2).sum(axis=1) for each in fits])
    by_ridge = np.hstack(errors).reshape(len(_RIDGES), len(_HALF_LIVES), -1)
    by_half_life = by_ridge[by_ridge.sum(axis=2).argmin(axis=0), np.arange(len(_HALF_LIVES))]
    gains = by_half_life[0] - by_half_life[best := by_half_life.sum(axis=1).argmin()]
    variance = sum((targets[each] ** 2).sum() for each in tested) + 1e-12
    return Fading(_HALF_LIVES[best], gains.sum() / variance, gains.sum() / (np.linalg.norm(gains) + 1e-12))


def _standardiser(sample: Floats, rng: np.random.Generator) -> Callable[[Floats], Floats]:
    """To columns of unit variance, with no outlier, and mixed down to a few if they are many."""
    low, high = np.quantile(sample[:2000], [0.01, 0.99], axis=0, method="nearest") / 2
    columns, spans = len(low), np.where(high > low, high - low, 1)

    def bounded(rows: Floats) -> Floats:
        within: Floats = ((rows / 2).clip(low, high) - low) / spans
        return within

    mixing = (
        np.eye(columns)
        if columns <= _MOST_COLUMNS
        else rng.normal(0, columns**-0.5, (columns, _MOST_COLUMNS))
    )
    mixing /= bounded(sample[:2000]).std(axis=0).clip(min=0.05)[:, None]
    return lambda rows: bounded(rows) @ mixing
