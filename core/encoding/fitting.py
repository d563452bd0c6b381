"""Give each column of a training table its feature, from its cells alone."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.encoding.features import CategoryFeature, DateFeature, Feature, NumberFeature
from core.encoding.learned import RatedFeature, TextFeature
from core.evaluation.supervision import Supervision
from core.tables.cells import categories
from core.tables.cells.dates import DateFormat
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_numeric
from core.tables.schema import format_of, is_text

_MOST_FLAGS = 20
"""Up to this many levels, flags take no more room than a rated category does, and say more."""
_MOST_LEVELS = 200_000
"""Rarer ones than these are too rare to learn much from, and each takes room in the artifact."""
_MOST_DIRECTIONS = 16
"""Past this many classes, rates and effects are kept for this many random mixtures of them."""
_DAY = 86_400.0
_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
"""A day, a week and a year. A column gets those that it spans twice over, since one could be a trend."""


def direction_count(classes: int) -> int:
    """How many numbers stand for a class rate or an effect. Of two classes, one says all."""
    return 1 if classes <= 2 else min(classes, _MOST_DIRECTIONS)


def fit_feature(supervision: Supervision, declared: pa.Field, column: pa.ChunkedArray) -> Feature:
    """One that learns from the labels has its full width, but has learned nothing yet."""
    directions = direction_count(len(supervision.classes))
    if is_text(declared):
        return TextFeature(declared.name, np.zeros(0), np.zeros((0, directions)))
    if is_numeric(column) or pa.types.is_timestamp(column.type):
        return _quantity(declared, column, supervision.weights)
    levels, counts = _levels(column, supervision.weights)
    if len(levels) > _MOST_FLAGS:
        return RatedFeature(declared.name, tuple(levels), np.zeros((len(levels) + 1, 2 * directions + 1)))
    # A flag for a category seen once could only memorise its row.
    flagged = sorted([each for each in levels if counts[each] > 1] or levels[:1])
    return CategoryFeature(declared.name, tuple(flagged), rare=tuple(sorted({*levels} - {*flagged})))


def _quantity(declared: pa.Field, column: pa.ChunkedArray, weights: Floats) -> NumberFeature:
    values = as_floats(column)
    is_present = ~np.isnan(values)
    present = values[is_present]
    median = _median(present, weights[is_present]) if present.size else 0.0
    has_flag, format = 0 < len(present) < len(values), format_of(declared)
    if is_numeric(column):
        return NumberFeature(declared.name, median, has_flag, format or NumberFormat())
    periods = [
        each for each in _CYCLES if present.size and np.ptp(present) > 2 * each and np.ptp(present % each)
    ]
    return DateFeature(declared.name, median, has_flag, format or DateFormat(), tuple(periods))


def _median(values: Floats, weights: Floats) -> float:
    """The lower one, which is a value of the column."""
    # Weights make NumPy sort, where it would otherwise only partition.
    unequal = weights if np.ptp(weights) else None
    return float(np.quantile(values, 0.5, method="inverted_cdf", weights=unequal))


def _levels(column: pa.ChunkedArray, weights: Floats) -> tuple[list[str], Counter[str]]:
    """By falling weight, and the rows of each."""
    tally = Tally.of(column)
    spellings = [categories.tidy(text) for text in ("", *tally.texts)]
    rows, masses = (np.bincount(tally.indices + 1, each).tolist() for each in (None, weights))
    merged = categories.merge_spellings(zip(spellings, rows, strict=True))
    counts, sizes = Counter[str](), defaultdict[str, float](float)
    for spelling, count, size in zip(spellings, rows, masses, strict=True):
        counts[merged[spelling]] += count
        sizes[merged[spelling]] += size
    return sorted(+counts, key=lambda level: (-sizes[level], level))[:_MOST_LEVELS], counts
