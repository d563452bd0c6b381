"""The kinds of column that a model reads, and what each learns from the training rows.

A feature turns a cell into a code: a number, NaN for a missing one, or a category's index among the levels.
"""

import math
import struct
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.evaluation.supervision import Supervision
from core.tables.cells import categories
from core.tables.cells.dates import DateFormat, iso_seconds
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.plain import PLAIN
from core.tables.cells.tally import Tally
from core.tables.cells.times import TimeFormat
from core.tables.columns import as_floats, is_numeric
from core.tables.schema import format_of

MOST_LEVELS = 64
"""Only this many of a column's categories, the most frequent, get a column in the matrix."""
OTHER = -1

_DAY = 86_400.0
_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
"""A day, a week and a year. A column gets those that it spans twice over, since one could be a trend."""


@dataclass(frozen=True)
class Feature(ABC):
    name: str

    type: ClassVar[str]

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns of the matrix it fills."""

    @abstractmethod
    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | Floats | None:
        """The quick way for JSON. None if any cell needs the grammar, or depends on the cells beside it."""


@dataclass(frozen=True)
class NumberFeature(Feature):
    """The number, or the training median where it is missing; and a flag for that, if training had gaps."""

    median: float
    has_flag: bool
    format: NumberFormat | TimeFormat | DateFormat
    """How the training file wrote it."""

    type = "number"

    @property
    def width(self) -> int:
        return 1 + self.has_flag

    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | Floats | None:
        if (numbers := plain_numbers(cells)) is not None:
            return numbers
        # To a model that was taught decimal commas, the text "8.500" is not plain.
        takes_texts = getattr(self.format, "decimal", "") != ","
        present = plain_numbers(
            [
                float(cell) if type(cell) is str and takes_texts and PLAIN.fullmatch(cell) else cell
                for cell in cells
                if cell is not None
            ]
        )
        if present is None:
            return None
        values = iter(present.tolist())
        return [math.nan if cell is None else next(values) for cell in cells]


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """Seconds since 1970, as a number; then a sine and a cosine for each cycle that training spanned."""

    periods: tuple[float, ...]

    type = "date"

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.periods)

    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | None:
        seconds = [
            math.nan if cell is None else iso_seconds(cell) if type(cell) is str else None for cell in cells
        ]
        return None if None in seconds else seconds  # type: ignore[return-value]


@dataclass(frozen=True)
class CategoryFeature(Feature):
    """A flag for each level, of which "" is the missing value. A rare or new category raises none."""

    levels: tuple[str, ...]

    type = "category"

    @property
    def width(self) -> int:
        return len(self.levels)

    def code(self, text: str) -> int:
        """A level as it stands, or else the first of which the text is another spelling."""
        text = categories.tidy(text)
        return (
            self._exact[text] if text in self._exact else self._loose.get(categories.loose_key(text), OTHER)
        )

    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | None:
        exact = self._exact
        with suppress(TypeError):
            return [exact[cell] if cell in exact else self.code(_plain_text(cell)) for cell in cells]
        return None

    def read_column(self, cells: pa.ChunkedArray) -> Floats:
        tally = Tally.of(cells)
        codes: Floats = np.array([*map(self.code, tally.texts), self._exact[None]], float)[tally.indices]
        return codes

    @cached_property
    def _exact(self) -> dict[str | None, int]:
        indices: dict[str | None, int] = {level: index for index, level in enumerate(self.levels)}
        return indices | {None: indices.get("", OTHER)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        indices = {
            categories.loose_key(level): index for index, level in reversed(list(enumerate(self.levels)))
        }
        truths = categories.truth_words(indices)
        by_truth = {truths[key]: index for key, index in indices.items() if key in truths}
        return {word: by_truth[truth] for word, truth in truths.items() if truth in by_truth} | indices


def fit_feature(supervision: Supervision, declared: pa.Field, column: pa.ChunkedArray) -> Feature:
    if not (is_numeric(column) or pa.types.is_timestamp(column.type)):
        return CategoryFeature(declared.name, _frequent_levels(column, supervision.weights))
    values = as_floats(column)
    is_present = ~np.isnan(values)
    present = values[is_present]
    median = _median(present, supervision.weights[is_present]) if present.size else 0.0
    has_flag, format = 0 < len(present) < len(values), format_of(declared)
    if is_numeric(column):
        return NumberFeature(declared.name, median, has_flag, format or NumberFormat())
    periods = [
        each for each in _CYCLES if present.size and np.ptp(present) > 2 * each and np.ptp(present % each)
    ]
    return DateFeature(declared.name, median, has_flag, format or DateFormat(), tuple(periods))


def plain_numbers(cells: Sequence[Any]) -> Floats | None:
    """The cells, read in C. None if any is not a finite number, and so needs a closer look."""
    with suppress(struct.error, OverflowError, ValueError):
        packed = struct.pack(f"{len(cells)}d", *cells)
        if math.isfinite(sum(cells)):
            return np.frombuffer(packed)
    return None


def _plain_text(cell: Any) -> str:
    """Raises `TypeError` for a list or an object, and for a number whose digits have been rounded off."""
    if isinstance(cell, list | dict) or (isinstance(cell, float) and abs(cell) >= 2**53):
        raise TypeError
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _median(values: Floats, weights: Floats) -> float:
    """The lower one, which is a value of the column."""
    # Weights make NumPy sort, where it would otherwise only partition.
    unequal = weights if np.ptp(weights) else None
    return float(np.quantile(values, 0.5, method="inverted_cdf", weights=unequal))


def _frequent_levels(column: pa.ChunkedArray, weights: Floats) -> tuple[str, ...]:
    tally = Tally.of(column)
    spellings = [categories.tidy(text) for text in ("", *tally.texts)]
    rows, masses = (np.bincount(tally.indices + 1, each).tolist() for each in (None, weights))
    merged = categories.merge_spellings(zip(spellings, rows, strict=True))
    counts, sizes = Counter[str](), defaultdict[str, float](float)
    for spelling, count, size in zip(spellings, rows, masses, strict=True):
        counts[merged[spelling]] += count
        sizes[merged[spelling]] += size
    frequent = sorted(+counts, key=lambda level: (-sizes[level], level))[:MOST_LEVELS]
    # A category seen once can only be memorised.
    return tuple(sorted([level for level in frequent if counts[level] > 1] or frequent[:1]))
