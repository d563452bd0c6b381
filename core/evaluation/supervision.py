"""What is known of the training rows besides their cells. Every step that learns or measures is given it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints, Mask
from core.errors import DataError
from core.evaluation.splitters import Split, Splitter, StratifiedFolds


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

    def take(self, rows: Ints | Mask) -> Self:
        return replace(
            self, labels=self.labels[rows], weights=self.weights[rows], splitter=self.splitter.take(rows)
        )

    def splits(
        self, seed: int, count: int = 5, enough_rows: float = np.inf, least_rows: int = 2
    ) -> list[Split]:
        """The splitter's splits, but only as many as it takes to test `enough_rows`.

        Every one trains on every class: a class of fewer than `least_rows` is never held out, and a split
        that still lacks a class is passed over.
        """
        is_splittable = np.bincount(self.labels)[self.labels] >= least_rows
        splits, tested = [], 0
        for part in self.splitter.take(is_splittable).split(self.labels[is_splittable], count, seed):
            split = Split(~is_splittable, np.zeros_like(is_splittable))
            split.train[is_splittable], split.test[is_splittable] = part.train, part.test
            if split.test.any() and self.has_every_class(split.train):
                splits.append(split)
                if (tested := tested + int(split.test.sum())) >= enough_rows:
                    break
        if not splits:
            raise DataError("The classes have too few rows to learn from some and test on others. Add rows.")
        return splits

    def has_every_class(self, rows: Mask) -> bool:
        trained = np.bincount(self.labels[rows], minlength=len(self.classes))
        return bool(trained[self.labels].all())

    def splits_for_least_squares(self, seed: int) -> list[Split]:
        """For a fit that can leave out any one row by formula, and does so for a test row in training."""
        if not self.splitter.independent_rows:
            return self.splits(seed)
        every_row = np.ones(len(self.labels), bool)
        return [Split(every_row, every_row)]
