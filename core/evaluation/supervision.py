"""What is known of the training rows besides their cells. Every step that learns or measures is given it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints, Mask
from core.errors import DataError
from core.evaluation.splitters import Split, Splitter, StratifiedFolds

FEW_ROWS = 10
"""With fewer, a class's recall is not known to within about a quarter."""
_ENOUGH_ROWS = 2000
"""They calibrate a model, and give its accuracy within two points. From 10,000 rows, one split has them."""
_ENOUGH_OF_A_CLASS = 200
"""Of two classes: they give the rarer one's recall within seven points, and the AUC within four."""


@dataclass(frozen=True)
class Supervision:
    labels: Ints
    """Each row's index in `classes`."""
    classes: NDArray[Any]
    weights: Floats
    """Positive. A row of weight 2 counts as two rows in an objective and in a metric."""
    splitter: Splitter

    @classmethod
    def of(cls, labels: Ints, classes: NDArray[Any]) -> Self:
        """For independent rows of equal weight."""
        return cls(labels, classes, np.ones(len(labels)), StratifiedFolds())

    @property
    def class_sizes(self) -> Floats:
        """The total weight of each class."""
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)

    @property
    def units(self) -> Ints:
        return self.splitter.units(len(self.labels))

    def take(self, rows: Ints | Mask) -> Self:
        return replace(
            self, labels=self.labels[rows], weights=self.weights[rows], splitter=self.splitter.take(rows)
        )

    def for_fitting(self) -> Self:
        return replace(self, splitter=self.splitter.for_fitting())

    def splits(self, seed: int, count: int = 5, least_rows: int = 2) -> list[Split]:
        """The splitter's splits, each of which trains on every class.

        A class of fewer than `least_rows` is never held out.
        """
        is_splittable = np.bincount(self.labels)[self.labels] >= least_rows
        splits, units = [], self.units
        for part in self.splitter.take(is_splittable).split(self.labels[is_splittable], count, seed):
            train, test = ~is_splittable, np.zeros_like(is_splittable)
            train[is_splittable], test[is_splittable] = part.train, part.test
            # A class that lies in one fold, or appears late, lends its first unit to the training rows.
            while not self.has_every_class(train):
                train |= units == units[np.isin(self.labels, self.labels[train], invert=True).argmax()]
            if (test := test & ~train).any():
                splits.append(Split(train, test))
        if not splits:
            raise DataError(
                "The classes have too few rows or groups to learn from some and test on others. Add rows."
            )
        return splits

    def first_splits(self, splits: list[Split]) -> list[Split]:
        """As many as it takes to test enough rows, and enough of each class."""
        tested = np.cumsum(
            [np.bincount(self.labels[each.test], minlength=len(self.classes)) for each in splits], 0
        )
        # Means over many classes need fewer rows of each. Nothing is gained on one too small to measure.
        wanted = np.minimum(tested[-1], 2 * _ENOUGH_OF_A_CLASS // len(self.classes)) * (
            tested[-1] >= FEW_ROWS
        )
        is_enough = (tested >= wanted).all(axis=1) & (
            tested.sum(axis=1) >= min(_ENOUGH_ROWS, tested[-1].sum())
        )
        return splits[: max(int(is_enough.argmax()) + 1, self.splitter.least_splits)]

    def has_every_class(self, rows: Mask) -> bool:
        trained = np.bincount(self.labels[rows], minlength=len(self.classes))
        return bool(trained[self.labels].all())

    def splits_for_least_squares(self, seed: int) -> list[Split]:
        """For a fit that can leave out any one row by formula, and does so for a test row in training."""
        rows = self.splitter.independent_rows(len(self.labels))
        return self.splits(seed) if rows is None else [Split(rows, rows)]
