"""Readouts: from the planes' values on a row to a score for each class.

`scores` feeds the calibration, and `nearest` is the papers' own rule. The highest score wins in both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints


@dataclass(frozen=True)
class Twins:
    """One plane for each class, which passes through that class."""

    def scores(self, values: Floats) -> Floats:
        return values

    def nearest(self, values: Floats) -> Floats:
        return -np.abs(values)


@dataclass(frozen=True)
class Separators:
    """One plane for each class, which is positive on that class. Two classes share the second one's."""

    def scores(self, values: Floats) -> Floats:
        return np.hstack([-values, values]) if values.shape[1] == 1 else values

    nearest = scores


@dataclass(frozen=True)
class Pairs:
    """Two planes for each pair of classes, each of which passes through one class of the pair."""

    classes: int
    band: float

    @cached_property
    def pairs(self) -> Ints:
        """Each plane's own class and its opponent."""
        first, second = np.triu_indices(self.classes, 1)
        return np.column_stack([first, second, second, first]).reshape(-1, 2)

    def scores(self, values: Floats) -> Floats:
        """A class's narrowest lead over any other. It is positive only for a class that wins every pair."""
        leads = values - values[:, np.arange(values.shape[1]) ^ 1]
        narrowest: Floats = leads[:, self.by_class].min(axis=2)
        return narrowest

    def nearest(self, values: Floats) -> Floats:
        """Twin-KSVC's vote: for a class whose plane claims the row, and against both where neither does."""
        claims = values > self.band - 1
        unclaimed = ~(claims | claims[:, np.arange(values.shape[1]) ^ 1])
        votes = (claims.astype(float) - unclaimed)[:, self.by_class].sum(axis=2)
        # Less than half a vote, so the leads only settle ties.
        settled: Floats = votes + np.tanh(self.scores(values)) / 3
        return settled

    @cached_property
    def by_class(self) -> Ints:
        """The planes that each class owns, one row a class."""
        return self.pairs[:, 0].argsort(kind="stable").reshape(self.classes, -1)


Readout = Twins | Separators | Pairs
