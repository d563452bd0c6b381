"""Which rows to fit on and which to measure on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from core.arrays import Ints, Mask


@dataclass(frozen=True)
class Split:
    """A row may be in neither part, as one later than the test rows is."""

    train: Mask
    test: Mask


class Splitter(Protocol):
    """Knows how the rows of one table depend on each other, and parts them so that nothing leaks."""

    @property
    def independent_rows(self) -> bool:
        """Whether a row is new to a model that was fitted to all the others, as leave-one-out assumes."""

    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        """About `count` splits, with no row tested twice. A caller may stop after the first few."""

    def take(self, rows: Ints | Mask) -> "Splitter":
        """The splitter of these rows alone, in this order."""


class StratifiedFolds:
    """Random folds, each with the same share of every class."""

    independent_rows = True

    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        shuffled = np.random.default_rng(seed).permutation(len(labels))
        folds = np.empty(len(labels), int)
        folds[shuffled[labels[shuffled].argsort(kind="stable")]] = np.arange(len(labels)) % count
        return (Split(folds != fold, folds == fold) for fold in range(count))

    def take(self, rows: Ints | Mask) -> Self:
        return self
