"""Newton boosting of the log loss with oblivious trees, on one set of training rows."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints, Mask
from core.layers.forest import probabilities_of

_USUAL_DEPTH, _GREATER_DEPTH, _MOST_DEEP_CLASSES = 6, 8, 12
"""Six levels hold interactions of a few columns, and the ridge keeps a nearly empty leaf from doing harm.
Several classes need more leaves to be told apart, but with very many, so many leaves would fill megabytes."""
_RATE = 0.25
"""High for one booster, but several are averaged, which smooths as a lower rate would."""
_RIDGE = 5.0
"""On a leaf's value, in units of curvature: about that of 20 doubtful rows."""
_BINS, _ROWS_PER_VALUE = 64, 50
"""A column with more values is cut into this many bins, unless each value has so many rows of its own."""
_SEARCHED_SHARE, _SEARCHED_ROWS = 0.6, 3000
"""Questions are chosen on this share of the rows, or on this many and a tenth of the others. Leaves are
fitted to all."""
_SEARCHED_COLUMNS = 24
_SKETCH = 2
"""With more classes, questions are chosen by this many of the gradients' main directions (SketchBoost)."""


class Bins:
    """Each column cut at thresholds that lie between its values."""

    def __init__(self, rows: Floats) -> None:
        columns = np.ascontiguousarray(rows.T)
        self.thresholds = list(map(_thresholds, columns))
        self.sizes: Ints = np.array([len(each) + 1 for each in self.thresholds])
        self.indices = np.array(list(map(np.searchsorted, self.thresholds, columns)), np.uint8)


def _thresholds(values: Floats) -> Floats:
    ordered = np.sort(values)
    # No threshold may lie where rounding decides, as between the sines of two Mondays, or at a tidy midpoint.
    rounding = 1e-9 * (ordered[len(ordered) * 3 // 4] / 2 - ordered[len(ordered) // 4] / 2)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1] + rounding)]
    below = np.arange(len(distinct) - 1)
    if len(distinct) > np.clip(len(values) / _ROWS_PER_VALUE, _BINS, 255):
        # Half are spread over the rows and half over the distinct values, so that a thin tail is cut too.
        shares = np.arange(1, _BINS - 1) / _BINS
        by_rows = distinct.searchsorted(ordered[(shares[1::2] * len(ordered)).astype(int)])
        below = np.union1d(by_rows, (shares[::2] * len(distinct)).astype(int))
        below = below[below < len(distinct) - 1]
    between: Floats = 0.5001 * distinct[below] + 0.4999 * distinct[below + 1]
    return between


@dataclass(frozen=True)
class Tree:
    columns: Ints
    cuts: Ints
    """On each level, a row goes right if its bin in the column is above the cut."""
    leaves: Floats


class Booster:
    """Learns from the `train` rows, and keeps every row's logits. `truth` and `start` have their shape."""

    def __init__(
        self, bins: Bins, truth: Floats, weights: Floats, train: Mask, start: Floats, rng: np.random.Generator
    ) -> None:
        self._bins, self._truth, self._rng = bins, truth, rng
        self._weights = (weights / weights[train].mean() * train).astype(np.float32)
        self._depth = _GREATER_DEPTH if 1 < len(truth) <= _MOST_DEEP_CLASSES else _USUAL_DEPTH
        count = int(train.sum())
        self._searched_rows = min(_SEARCHED_SHARE * count, 0.9 * _SEARCHED_ROWS + 0.1 * count)
        self._usage = (bins.sizes > 1) + 1e-9
        self.logits = start.astype(np.float32)
        self.trees: list[Tree] = []

    def grow(self) -> None:
        probabilities = probabilities_of(self.logits)
        gradients = (self._truth - probabilities) * self._weights
        curvatures = probabilities * (1 - probabilities) * self._weights
        columns, cuts = self._questions(*self._sample(gradients, curvatures))
        answers = self._bins.indices[columns] > cuts[:, None].astype(np.uint8)
        leaf = (
            (answers * 2 ** np.arange(self._depth, dtype=np.uint8)[:, None])
            .sum(axis=0, dtype=np.uint8)
            .astype(int)
        )
        sums, sizes = (
            np.array([np.bincount(leaf, each, 2**self._depth) for each in by_class])
            for by_class in (gradients, curvatures)
        )
        # The curvature of a row is shared out among the classes, so the ridge nearly is too.
        leaves = (_RATE * sums / (sizes + _RIDGE / len(sums) ** 0.75)).astype(np.float32)
        self.logits += leaves.take(leaf, axis=1)
        self.trees.append(Tree(columns, cuts, leaves.T))

    def _sample(self, gradients: Floats, curvatures: Floats) -> tuple[Ints, Floats]:
        """Some rows, and their curvature above their gradients.

        Rows that are fitted badly are drawn more often, and weigh less for it (minimal variance sampling).
        """
        odds = np.sqrt((gradients**2).sum(axis=0) + 0.1 * curvatures.sum(axis=0) ** 2) + 1e-9 * self._weights
        chances = np.minimum(odds * (self._searched_rows / odds.sum()), 1)
        rows = np.flatnonzero(self._rng.random(len(odds), np.float32) < chances)
        sketch = gradients.take(rows, axis=1)
        if len(sketch) > 1:
            # A rare class has small gradients, and would otherwise never have a question asked for it.
            shares = curvatures.mean(axis=1, keepdims=True) + 1e-9
            sketch *= np.cbrt(shares.mean() / shares)
            directions = sketch @ (sketch.T @ self._rng.normal(size=(len(sketch), _SKETCH)))
            sketch = np.linalg.qr(directions)[0].T @ sketch
        return rows, np.vstack([curvatures.take(rows, axis=1).mean(axis=0), sketch], dtype=float) / chances[
            rows
        ]

    def _questions(self, rows: Ints, statistics: Floats) -> tuple[Ints, Ints]:
        """On each level, the one that lowers the loss most, summed over the leaves so far."""
        bins = self._bins
        # Columns that have proved useful are drawn more often.
        count = min(_SEARCHED_COLUMNS, len(bins.sizes) - len(bins.sizes) // 5)
        searched = np.argsort(self._rng.exponential(size=len(bins.sizes)) / self._usage)[:count]
        # The searched columns' bins lie end to end, and a histogram has such a run for each leaf.
        widths = bins.sizes[searched]
        starts, width, owners = (
            np.cumsum(widths) - widths,
            int(widths.sum()),
            np.repeat(np.arange(count), widths),
        )
        sampled = bins.indices[searched].take(rows, axis=1)
        cells, tiled = sampled + starts[:, None], np.tile(statistics, count)
        chosen: list[int] = []
        for level in range(self._depth):
            histograms = np.array([np.bincount(cells.ravel(), each, width << level) for each in tiled])
            left = histograms.reshape(len(tiled), -1, width).cumsum(axis=2)
            totals = left[:, :, widths[0] - 1, None].copy()
            left -= totals * owners
            chosen.append(best := int((_explained(left) + _explained(totals - left)).argmax()))
            cells += (sampled[owners[best]] > best - starts[owners[best]]) * (width << level)
        columns = searched[owners[chosen]]
        self._usage[columns] += 0.5
        return columns, chosen - starts[owners[chosen]]


def _explained(sums: Floats) -> Floats:
    """G²/(H + ridge), over the leaves. `sums` has H first."""
    explained: Floats = ((sums[1:] ** 2).sum(axis=0) / (sums[0] + _RIDGE)).sum(axis=0)
    return explained
