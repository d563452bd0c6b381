"""Ridge regression from a hidden matrix to the classes, with targets of 0 on a class and −1 off it.

One eigendecomposition of HᵀH gives its held-out error for every ridge, and each row's leverage gives the
fit without that row. So it rates a layer for less than one robust fit costs, and ranks layers much as the
robust fit would.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.evaluation.splitters import Split
from core.layers.hidden import HiddenMatrix

RIDGES = np.logspace(-4, 2, 13)
"""Half a decade apart, since the error is flat near its least. Layers are scaled to suit this range."""


@dataclass(frozen=True)
class RidgeScore:
    ridge: float
    error: float
    """The held-out squared error, as a share of that of a model that knows only the classes' sizes."""
    freedom: float
    """The fit's degrees of freedom, as a share of the nodes. Near 1, more nodes would be put to use."""


def planes(hidden: HiddenMatrix, ridge: float) -> Floats:
    """One for each class."""
    return hidden.factor(ridge).solve(hidden.combine_targets(np.arange(len(hidden.classes))))


def left_out(values: Floats, targets: Floats, leverage: Floats) -> Floats:
    """What the values would be if each row had no part in its own fit. One that had none has no leverage."""
    residuals: Floats = (targets - values) / (1 - leverage).clip(min=1e-6)
    return targets - residuals


def best_ridge(
    hidden: HiddenMatrix, splits: Sequence[Split], metric_weights: Floats, ridges: Floats = RIDGES
) -> RidgeScore:
    """The one with the least error on the test rows, each of which counts by its metric weight."""
    errors, freedoms = np.sum([_errors(hidden, split, metric_weights, ridges) for split in splits], axis=0)
    tested = np.any([split.test for split in splits], axis=0)
    sizes = np.bincount(hidden.labels[tested], metric_weights[tested])
    baseline = max(float(sizes.sum() - sizes @ sizes / sizes.sum()), 1e-12)
    best = errors.argmin()
    return RidgeScore(float(ridges[best]), errors[best] / baseline, freedoms[best] / len(splits))


def _errors(hidden: HiddenMatrix, split: Split, metric_weights: Floats, ridges: Floats) -> Floats:
    """For each ridge: the weighted squared error, and below it the degrees of freedom for each node."""
    fold, classes = hidden.restricted(split.train), np.unique(hidden.labels)
    spectrum, axes = np.linalg.eigh(fold.shared_gram)
    spectrum = spectrum.clip(min=0)
    projected = fold.combine_targets(classes) @ axes
    targets = (hidden.labels[split.test] == classes[:, None]).astype(hidden.dtype) - 1
    rotated = hidden.values(axes.T, split.test).astype(hidden.dtype, copy=False)
    shrinkages = 1 / (spectrum + ridges[:, None])
    leverages = shrinkages.astype(hidden.dtype) @ (rotated * rotated) * fold.weights[split.test]

    errors, weights = [], metric_weights[split.test]
    for shrinkage, leverage in zip(shrinkages, leverages, strict=True):
        values = (projected * shrinkage).astype(hidden.dtype) @ rotated
        # A value beyond its target is no mistake, and none is worse than the wrong target.
        misses = left_out(values, targets, leverage).clip(-1, 0) - targets
        errors.append((misses * misses).sum(axis=0) @ weights)
    return np.array([errors, shrinkages @ spectrum / hidden.width])
