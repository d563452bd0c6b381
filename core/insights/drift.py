"""How the rows that a model is asked about differ from those that it learned from."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature

_BINS = 10
"""Deciles, as is usual for the population stability index."""
_SAMPLE = 20_000
"""They give a decile's share to about a fiftieth of itself."""


@dataclass(frozen=True)
class Baseline:
    """Each feature's codes in bins, the last of which is for a missing number.

    A text is binned by its length. A rated category's rarer and new levels share a bin.
    """

    edges: list[list[float]]
    counts: list[list[float]]

    @classmethod
    def of(cls, encoder: Encoder, table: pa.Table) -> "Baseline":
        codes = encoder.read_table(table.take(np.arange(0, len(table), max(len(table) // _SAMPLE, 1))))
        edges = []
        for feature, column in zip(encoder.features, codes.T, strict=False):
            if isinstance(feature, CategoryFeature):
                edges.append((np.arange(min(feature.flags + 1, len(feature.levels))) - 0.5).tolist())
            else:
                present = column[~np.isnan(column)]
                shares = np.linspace(0, 1, _BINS + 1)[1:]
                edges.append(
                    np.unique(np.quantile(present, shares, method="lower")).tolist() if present.size else []
                )
        return cls(edges, [each.tolist() for each in cls(edges, []).count(codes)])

    def count(self, codes: Floats) -> list[Ints]:
        return [
            np.bincount(
                np.where(np.isnan(column), len(edges) + 1, np.searchsorted(edges, column)),
                minlength=len(edges) + 2,
            )
            for edges, column in zip(self.edges, codes.T, strict=False)
        ]


def stability_index(expected: Floats, observed: Floats) -> float:
    """The population stability index of two sets of counts, less what sampling alone gives on average."""
    used = (expected > 0) | (observed > 0)
    first, second = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (expected, observed))
    by_chance = (used.sum() - 1) * (1 / expected.sum() + 1 / observed.sum())
    return max(float((first - second) @ np.log(first / second) - by_chance), 0.0)
