"""Figures under many weightings of the same rows at once. One of all ones gives the figures themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Ints, Mask

_MOST_CELLS = 2**20
"""Thresholds × weightings. Past it, neighbouring thresholds are merged, which hardly moves an area."""


@dataclass(frozen=True)
class Weightings:
    """Under weighting j, row i weighs `weights[i] * draws[units[i], j]`. Results have a column for each."""

    weights: Floats
    units: Ints
    draws: Floats

    @classmethod
    def plain(cls, weights: Floats) -> Self:
        return cls(weights, np.zeros(len(weights), int), np.ones((1, 1)))

    def totals(self, bins: Ints, count: int, rows: Mask | slice = slice(None)) -> Floats:
        """The weight in each of `count` bins. `bins` has an entry for each of the `rows`."""
        if len(self.draws) == 1:
            return np.bincount(bins, self.weights[rows], count)[:, None] * self.draws
        totals: Floats = (
            csr_array((self.weights[rows], (bins, self.units[rows])), (count, len(self.draws))) @ self.draws
        )
        return totals

    def mean(self, values: Floats | Mask) -> Floats:
        sums, sizes = (np.bincount(self.units, self.weights * each, len(self.draws)) for each in (values, 1))
        means: Floats = (sums @ self.draws) / (sizes @ self.draws)
        return means

    def precision_recall_f1(self, labels: Ints, predicted: Ints, classes: int) -> Floats:
        """Of each class. A ratio with nothing to divide by is 0."""
        actual, claimed, is_right = (
            self.totals(labels, classes),
            self.totals(predicted, classes),
            labels == predicted,
        )
        totals = np.array([claimed, actual, (claimed + actual) / 2])
        ratios: Floats = self.totals(labels[is_right], classes, is_right) / np.where(totals > 0, totals, 1)
        return ratios

    def areas(self, is_positive: Mask, scores: Floats) -> Floats:
        """The area under the ROC curve, and the average precision. There must be rows of both kinds."""
        thresholds = np.unique(scores[is_positive])
        if self.draws.shape[1] > 1 and (step := len(thresholds) * self.draws.shape[1] // _MOST_CELLS):
            thresholds = thresholds[:: step + 1]
            scores = np.append(-np.inf, thresholds)[thresholds.searchsorted(scores, side="right")]
        # Odd bins hold the scores at a threshold, and even ones those between two.
        bins = thresholds.searchsorted(scores) + thresholds.searchsorted(scores, side="right")
        positives = self.totals(bins[is_positive] // 2, len(thresholds), is_positive)
        negatives = self.totals(bins[~is_positive], 2 * len(thresholds) + 1, ~is_positive)
        up_to = negatives.cumsum(axis=0)
        below, found = up_to[:-1:2], positives[::-1].cumsum(axis=0)[::-1]
        outranked = (below + negatives[1::2] / 2) / up_to[-1]
        precisions = found / (found + up_to[-1] - below + 1e-300)
        areas: Floats = (np.array([outranked, precisions]) * positives).sum(axis=1) / found[0]
        return areas.clip(max=1)
