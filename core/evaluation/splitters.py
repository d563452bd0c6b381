"""Which rows to fit on and which to measure on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from core.arrays import Floats, Ints, Mask

_BLOCKS = 20
"""Each fold then has a few stretches of time, so that every booster knows some recent rows."""
_FEWEST_BLOCKS = 5


@dataclass(frozen=True)
class Split:
    """A row may be in neither part, as one later than the test rows is."""

    train: Mask
    test: Mask


class Splitter(ABC):
    """Knows how the rows of one table depend on each other, and parts them so that nothing leaks."""

    least_splits: ClassVar[int] = 1
    """How many must be measured on, however many rows the first one tests."""

    @abstractmethod
    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        """About `count` splits, with no row tested twice. A caller may stop after the first few."""

    @abstractmethod
    def take(self, rows: Ints | Mask) -> "Splitter":
        """The splitter of these rows alone, in this order."""

    def units(self, rows: int) -> Ints:
        """A number for each row, shared by rows that came together and so count as one draw."""
        return np.arange(rows)

    def independent_rows(self, rows: int) -> Mask | None:
        """Rows that stand for all, each new to a model fitted to the others, as leave-one-out assumes."""
        return None

    def for_fitting(self) -> "Splitter":
        """One that tests every row, as cross-fitting needs."""
        return self


class StratifiedFolds(Splitter):
    """Random folds, each with the same share of every class."""

    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        return _splits_of(_dealt(labels, count, seed), count)

    def take(self, rows: Ints | Mask) -> Self:
        return self

    def independent_rows(self, rows: int) -> Mask:
        return np.ones(rows, bool)


@dataclass(frozen=True)
class GroupFolds(Splitter):
    """Random folds of whole groups, with about the same share of every class."""

    groups: Ints

    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        groups = np.unique(self.groups, return_inverse=True)[1]
        # A group is dealt out as a member of its rarest class, among the groups of its size.
        rarity = np.bincount(labels).argsort(kind="stable").argsort()
        strata = np.full(len(sizes := np.bincount(groups)), len(rarity))
        np.minimum.at(strata, groups, rarity[labels])
        return _splits_of(_dealt(strata * (len(labels) + 1) - sizes, count, seed)[groups], count)

    def take(self, rows: Ints | Mask) -> Self:
        return replace(self, groups=self.groups[rows])

    def units(self, rows: int) -> Ints:
        return self.groups


class CopyFolds(GroupFolds):
    """Each group is the copies of one row."""

    def independent_rows(self, rows: int) -> Mask:
        is_first = np.zeros(rows, bool)
        is_first[np.unique(self.groups, return_index=True)[1]] = True
        return is_first


@dataclass(frozen=True)
class Forward(Splitter):
    """Cuts the later half into periods, and tests each after the rows before it. The latest comes first."""

    times: Floats
    """A row with no time has −∞, and is always trained on."""
    folds: Splitter
    """How the rows depend on each other besides."""

    least_splits = 3

    def split(self, labels: Ints, count: int, seed: int) -> Iterator[Split]:
        cuts = self._cuts(1 - np.arange(1, count + 1) / (2 * count))[::-1]
        if self.folds.independent_rows(len(labels)) is None and len(cuts):
            # Few groups are both new and within one period, so all the later rows of new groups are tested.
            for cut, fold in zip(np.resize(cuts, count), self.folds.split(labels, count, seed), strict=False):
                yield Split(fold.train & (self.times < cut), fold.test & (self.times >= cut))
            return
        for cut, end in zip(cuts, [np.inf, *cuts], strict=False):
            yield Split(self.times < cut, (self.times >= cut) & (self.times < end))

    def take(self, rows: Ints | Mask) -> Self:
        return replace(self, times=self.times[rows], folds=self.folds.take(rows))

    def units(self, rows: int) -> Ints:
        return self.folds.units(rows)

    def for_fitting(self) -> Splitter:
        """Stretches of time stay together, since rows that are near in time are alike."""
        blocks = self.periods(_BLOCKS)
        has_groups = self.folds.independent_rows(len(blocks)) is None
        return self.folds if has_groups or blocks.max() + 1 < _FEWEST_BLOCKS else GroupFolds(blocks)

    def periods(self, count: int) -> Ints:
        """Each row's number among at most `count` periods with about as many rows each."""
        return self._cuts(np.arange(1, count) / count).searchsorted(self.times, side="right")

    def _cuts(self, shares: Floats) -> Floats:
        """The times with about these shares of the rows before them. Each has some, and none is repeated."""
        distinct, counts = np.unique(self.times, return_counts=True)
        chosen = counts.cumsum().searchsorted(
            np.round(shares * len(self.times)).clip(max=len(self.times) - 1), side="right"
        )
        cuts: Floats = distinct[1:][np.unique(chosen.clip(min=1)) - 1] if len(distinct) > 1 else distinct[:0]
        return cuts


def _dealt(strata: Ints, count: int, seed: int) -> Ints:
    """A fold for each item. The items of a stratum are shuffled, and dealt out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    folds = np.empty(len(strata), int)
    folds[shuffled[strata[shuffled].argsort(kind="stable")]] = np.arange(len(strata)) % count
    return folds


def _splits_of(folds: Ints, count: int) -> Iterator[Split]:
    return (Split(folds != fold, folds == fold) for fold in range(count))
