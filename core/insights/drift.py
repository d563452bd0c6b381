"""How the rows that a model is asked about differ from those that it learned from."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt
from scipy.special import chdtrc, rel_entr

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.encoding.features import RARE, CategoryFeature, Feature
from core.encoding.learned import RatedFeature

Level = Literal["stable", "moderate", "large"]

_BINS = 10
"""Deciles, as is usual for the population stability index."""
_SAMPLE = 20_000
"""They give a decile's share to about a fiftieth of itself."""
_RATED_WORTH = 0.5
"""Shares of many rare values vary about twice as much as a plain count does, so their rows count as half."""
_MODERATE_FROM, _LARGE_FROM = 0.1, 0.25
"""The customary thresholds of the population stability index."""
_FALSE_ALARMS = 0.01
"""For a whole model. The aim is one in twenty, and the test's far tail is only approximate in small bins."""


@dataclass(frozen=True)
class Baseline:
    """Each feature's codes in bins, the last of which is for a missing number.

    A text is binned by its length. A category's first bin is for the values that training had at most once.
    """

    edges: list[list[float]]
    counts: list[list[float]]
    """As the number of independent rows that they are worth."""
    independent_rows: PositiveInt | None = None
    """The number of groups, if the training rows came in groups."""

    @classmethod
    def of(cls, encoder: Encoder, table: pa.Table, independent_rows: int | None = None) -> "Baseline":
        sampled = np.arange(0, len(table), max(len(table) // _SAMPLE, 1))
        codes = encoder.read_table(table.take(sampled)).copy()
        groups = independent_rows if independent_rows and independent_rows < len(table) else None
        for at, feature in enumerate(encoder.features):
            if isinstance(feature, RatedFeature) and not groups:
                # Fresh rows bring new values as often as training had a value only once (Good and Turing).
                levels = feature.read_column(table[feature.name]).astype(int) % len(feature.table)
                codes[np.bincount(levels)[levels[sampled]] == 1, at] = RARE
        bins = cls(list(map(_edges, encoder.features, codes.T)), [], groups)
        worth = min((groups or len(codes)) / len(codes), 1)
        counts = [
            (each * worth * (_RATED_WORTH if isinstance(feature, RatedFeature) else 1)).tolist()
            for feature, each in zip(encoder.features, bins.count(encoder, codes), strict=True)
        ]
        return replace(bins, counts=counts)

    def count(self, encoder: Encoder, codes: Floats, weights: Floats | None = None) -> list[Floats]:
        counts = []
        for feature, edges, column in zip(encoder.features, self.edges, codes.T, strict=False):
            is_rated = isinstance(feature, RatedFeature)
            values = _dealt(feature, column) if isinstance(feature, RatedFeature) else column
            bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
            counts.append(np.bincount(bins, weights, len(edges) + 2).astype(float))
            if is_rated and self.independent_rows:
                # One group can repeat a value, so nothing says how many new ones to expect.
                counts[-1][0] = 0
        return counts


@dataclass(frozen=True)
class Shift:
    score: float
    """The population stability index, less what sampling alone gives on average."""
    p_value: float
    """Of a two-sample G-test, times the number of tests (Bonferroni)."""

    @classmethod
    def between(cls, expected: Floats, observed: Floats, tests: int) -> "Shift":
        """Both are counts of independent rows."""
        table = np.array([expected, observed])[:, expected + observed > 0]
        sides, bins, freedom = table.sum(axis=1), table.sum(axis=0), table.shape[1] - 1
        if not (freedom and sides.all()):
            return cls(0.0, 1.0)
        first, second = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
        index = (first - second) @ np.log(first / second) - freedom * (1 / sides).sum()
        g = 2 * rel_entr(table, np.outer(sides, bins) / sides.sum()).sum()
        return cls(max(float(index), 0.0), min(tests * float(chdtrc(freedom, max(g, 0))), 1.0))

    @property
    def level(self) -> Level:
        if self.score < _MODERATE_FROM or self.p_value > _FALSE_ALARMS:
            return "stable"
        return "moderate" if self.score < _LARGE_FROM else "large"


def without_passing_time(expected: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """For a column of times. If they have moved later, only the counts of present and missing are left."""
    then, lately, ranks = expected[:-1], observed[:-1], np.arange(len(expected) - 1)
    if (lately @ ranks) * then.sum() <= (then @ ranks) * lately.sum():
        return expected, observed
    return np.array([then.sum(), expected[-1]]), np.array([lately.sum(), observed[-1]])


def without_fewer_new_values(expected: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """For a category. Training may by luck have met every value, so only a rise in new ones is drift."""
    start = int(observed[0] * expected.sum() < expected[0] * observed.sum())
    return expected[start:], observed[start:]


def _edges(feature: Feature, codes: Floats) -> list[float]:
    if isinstance(feature, CategoryFeature):
        return [level - 0.5 for level in range(feature.flags)]
    present, shares = codes[~np.isnan(codes)], np.linspace(0, 1, _BINS + 1)[1:]
    return np.unique(np.quantile(present, shares, method="lower")).tolist() if present.size else []


def _dealt(feature: RatedFeature, codes: Floats) -> Floats:
    """Its levels are dealt round the bins like cards.

    A bin for each of the commonest would overstate them, since some were commonest only by chance.
    """
    return np.where((codes < 0) | (codes == feature.unknown), RARE, codes % feature.flags)
