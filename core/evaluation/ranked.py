"""Columns of any type on one scale, from which to tell how alike two rows are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_quantity

_CORNERS = 12
"""A category with more values is given random points in this many dimensions, in place of a flag for each."""


@dataclass(frozen=True)
class Ranked:
    """One column, with each cell replaced by its value's index. A missing value is a value like any other."""

    indices: Ints
    is_ordered: bool

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        if is_quantity(column):
            return cls.of_numbers(as_floats(column))
        tally = Tally.of(column)
        return cls(np.where(tally.indices < 0, len(tally.texts), tally.indices), is_ordered=False)

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        return cls(np.unique(values, return_inverse=True)[1].astype(np.int32), is_ordered=True)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.indices)

    @property
    def varies(self) -> bool:
        return len(self.counts) > 1

    def gaps(self, first: Ints, second: Ints) -> Floats:
        """The squared distance within each pair of rows. It is 1 on average over all pairs."""
        if self.is_ordered:
            points = self._points[:, 0]
            return (points[self.indices[first]] - points[self.indices[second]]) ** 2
        differing: Floats = (self.indices[first] != self.indices[second]) / self._chance_of_differing
        return differing

    def points(self, rows: Ints) -> Floats:
        """A point for each of these rows, such that their distances are about those of `gaps`."""
        return self._points[self.indices[rows]]

    def projected(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """Their points along a random direction."""
        along: Floats = self.points(rows) @ rng.standard_normal(self._points.shape[1], np.float32)
        return along

    @cached_property
    def _chance_of_differing(self) -> float:
        shares = self.counts / len(self.indices)
        return max(1 - float(shares @ shares), 1e-9)

    @cached_property
    def _points(self) -> Floats:
        """For each value. A number lies at its rank, so that no outlier sets the scale."""
        values, shares = len(self.counts), self.counts / len(self.indices)
        if self.is_ordered or values <= 2:
            points = (np.cumsum(shares) - shares / 2)[:, None]
        elif values <= _CORNERS:
            points = np.eye(values)
        else:
            points = np.random.default_rng(0).normal(size=(values, _CORNERS))
        points -= shares @ points
        return np.array(points / np.sqrt(2 * shares @ (points**2).sum(axis=1) + 1e-30), np.float32)
