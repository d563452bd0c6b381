"""Pairs of columns whose combinations say more than the two do apart, as a month and a day do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from core.arrays import Floats, Ints
from core.encoding.features import Feature

MOST_VALUES = 60
"""A number column with more distinct values is a measurement, and is in no pair."""
_LEAST_ROWS, _MOST_CLASSES = 1000, 5
"""With fewer rows or more classes, a combination has too few rows of each class."""
_CELLS = 24
"""With fewer combinations, the trees find the interaction by themselves."""
_ROWS_PER_CELL = 3
_MOST_COLUMNS = 30
"""Those with the most values are tried, which makes 435 pairs."""
_MOST_PAIRS = 4
_LEAST_EVIDENCE = 4.0
"""In standard errors. Among hundreds of pairs that say nothing, one seldom passes it."""


@dataclass(frozen=True)
class Side:
    position: int
    """Of its feature."""
    values: Floats
    """The codes that training had, in rising order."""

    def indices(self, codes: Floats) -> Ints:
        """Of each row's code among `values`. Any other code has the index after the last."""
        column = codes[:, self.position]
        found = self.values.searchsorted(column)
        return np.where(self.values.take(found, mode="clip") == column, found, len(self.values))


@dataclass(frozen=True)
class Pair:
    first: Side
    second: Side
    effects: Floats
    """For each combination: what the additive model leaves unexplained."""

    @property
    def cell_count(self) -> int:
        return (len(self.first.values) + 1) * (len(self.second.values) + 1)

    def cells(self, codes: Floats) -> Ints:
        return self.first.indices(codes) * (len(self.second.values) + 1) + self.second.indices(codes)


def candidates(codes: Floats, features: Sequence[Feature], classes: int) -> list[Pair]:
    """With no effects yet."""
    if len(codes) < _LEAST_ROWS or classes > _MOST_CLASSES:
        return []
    sides = []
    for position, (feature, column) in enumerate(zip(features, codes.T, strict=False)):
        most = {"category": len(codes), "number": MOST_VALUES}.get(feature.type, 0)
        if len(np.unique(column[:_LEAST_ROWS])) <= most:
            values = np.unique(column[~np.isnan(column)])
            sides += [Side(position, values)] if 1 < len(values) <= most else []
    sides = sorted(sides, key=lambda side: -len(side.values))[:_MOST_COLUMNS]
    return [
        Pair(first, second, np.zeros((0, 0)))
        for first, second in combinations(sides, 2)
        if _CELLS <= len(first.values) * len(second.values) <= len(codes) / _ROWS_PER_CELL
    ]


def strongest(pairs: list[Pair], codes: Floats, residuals: Floats) -> list[Pair]:
    """Those whose combinations differ in their mean residual by far more than chance allows."""
    sides = {side.position: side for pair in pairs for side in (pair.first, pair.second)}
    indices = {position: side.indices(codes) for position, side in sides.items()}
    squares = (residuals**2).sum(axis=1)

    def evidence(pair: Pair) -> float:
        """The sum of the products of residuals within a cell, over its standard error."""
        cells = indices[pair.first.position] * (len(pair.second.values) + 1) + indices[pair.second.position]
        totals, sizes = np.bincount(cells, squares), np.bincount(cells).clip(min=1)
        products = sum(np.bincount(cells, each) ** 2 for each in residuals.T) - totals
        variance = 2 * (totals**2 - np.bincount(cells, squares**2)) / max(residuals.shape[1] - 1, 1)
        return float((products / sizes).sum() / np.sqrt((variance / sizes**2).sum() + 1e-30))

    found = np.array(list(map(evidence, pairs)))
    return [pairs[at] for at in np.argsort(-found)[:_MOST_PAIRS] if found[at] >= _LEAST_EVIDENCE]
