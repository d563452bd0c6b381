"""From a table or from JSON rows to the matrix that a classifier reads.

Both first become codes, one column for each feature: a number, NaN for a missing number, or a category's
place among the known levels. One expansion then makes the matrix, so the source cannot change the result.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Ints, Mask
from core.cells import as_category, as_number, cell_error
from core.errors import DataError, quote

MOST_LEVELS = 64
"""Only this many of a column's categories, the most frequent, get a column in the matrix."""

_OTHER = -1


@dataclass(frozen=True)
class NumberFeature:
    """The number, or the training median where it is missing; and a flag for that, if training had gaps."""

    name: str
    median: float
    has_flag: bool
    type: Literal["number"] = "number"

    @property
    def width(self) -> int:
        return 1 + self.has_flag

    def read_column(self, column: pa.ChunkedArray) -> Floats:
        return _as_floats(column)

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float]:
        return [as_number(cell, row, self.name) for row, cell in enumerate(cells)]


@dataclass(frozen=True)
class CategoryFeature:
    """A flag for each level, of which "" is the missing value. A rare or new category raises none."""

    name: str
    levels: tuple[str, ...]
    type: Literal["category"] = "category"

    @property
    def width(self) -> int:
        return len(self.levels)

    def read_column(self, column: pa.ChunkedArray) -> Floats:
        distinct = column.unique()
        codes: Floats = np.array(self.read_cells(distinct.to_pylist()))[pc.index_in(column, distinct)]
        return codes

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float]:
        places = self._places
        return [
            places[cell] if type(cell) is str and cell in places else self._place_of(cell, row)
            for row, cell in enumerate(cells)
        ]

    def _place_of(self, cell: Any, row: int) -> int:
        if isinstance(cell, list | dict) or (isinstance(cell, float) and not np.isfinite(cell)):
            raise cell_error(row, self.name, f"{quote(cell)} is not a category. Send text, a number or null.")
        return self._places.get(as_category(cell), _OTHER)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}


Feature = NumberFeature | CategoryFeature


@dataclass(frozen=True)
class Encoder:
    features: tuple[Feature, ...]

    @classmethod
    def fit(cls, table: pa.Table) -> "Encoder":
        """Learn medians and levels. `table` must hold training rows only."""
        return cls(tuple(map(_fit_feature, table.column_names, table.columns)))

    @cached_property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    def encode_table(self, table: pa.Table) -> Floats:
        codes = np.empty((len(table), len(self.features)))
        for place, feature in enumerate(self.features):
            codes[:, place] = feature.read_column(table[feature.name])
        return self._expand(codes)

    def encode_rows(self, rows: Sequence[Any]) -> Floats:
        """A row is a dict keyed by column name, or a list in the order of `features`."""
        ordered = [self._in_order(row, number) for number, row in enumerate(rows)]
        shape = len(rows), len(self.features)
        if self._is_number.all():
            # One pass in C serves the usual request. Anything unusual is read, and named, cell by cell.
            with suppress(TypeError, OverflowError):
                codes = np.frombuffer(array("d", list(chain.from_iterable(ordered)))).reshape(shape)
                if np.isfinite(codes).all():
                    return self._expand(codes)
        columns = [
            feature.read_cells([row[place] for row in ordered]) for place, feature in enumerate(self.features)
        ]
        return self._expand(np.array(columns, dtype=float).T)

    def _in_order(self, row: Any, number: int) -> list[Any]:
        if type(row) is list:
            if len(row) == len(self.features):
                return row
            raise DataError(
                f"Row {number} has {len(row)} values, and the model needs {len(self.features)}. "
                'Send them in the order of its "features", or send an object keyed by column name.'
            )
        if type(row) is not dict:
            raise DataError(
                f"Row {number} is {quote(row)}. Send an array, or an object keyed by column name."
            )
        try:
            return [row[feature.name] for feature in self.features]
        except KeyError as absent:
            raise DataError(
                f"Row {number} has no column {quote(absent.args[0])}. Send it, with null for a missing value."
            ) from None

    def _expand(self, codes: Floats) -> Floats:
        is_missing = np.isnan(codes)
        if self.width == len(self.features) and self._is_number.all():
            return np.where(is_missing, self._medians, codes) if is_missing.any() else codes
        is_number, starts = self._is_number, self._starts
        matrix = np.zeros((len(codes), self.width))
        matrix[:, starts[is_number]] = np.where(is_missing, self._medians, codes)[:, is_number]
        matrix[:, starts[self._has_flag] + 1] = is_missing[:, self._has_flag]
        levels = codes[:, ~is_number].astype(int)
        row, column = np.nonzero(levels != _OTHER)
        matrix[row, starts[~is_number][column] + levels[row, column]] = 1
        return matrix

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0] + [feature.width for feature in self.features[:-1]])

    @cached_property
    def _is_number(self) -> Mask:
        return np.array([feature.type == "number" for feature in self.features])

    @cached_property
    def _has_flag(self) -> Mask:
        return np.array([feature.type == "number" and feature.has_flag for feature in self.features])

    @cached_property
    def _medians(self) -> Floats:
        return np.array([feature.median if feature.type == "number" else 0 for feature in self.features])


def is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _as_floats(column: pa.ChunkedArray) -> Floats:
    numbers: Floats = column.cast(pa.float64(), safe=False).to_numpy()
    return numbers


def _fit_feature(name: str, column: pa.ChunkedArray) -> Feature:
    if is_numeric(column):
        numbers = _as_floats(column)
        present = numbers[~np.isnan(numbers)]
        median = float(np.quantile(present, 0.5, method="lower")) if present.size else 0.0
        return NumberFeature(name, median, has_flag=0 < len(present) < len(numbers))
    counts: Counter[str] = Counter()
    for entry in column.value_counts().to_pylist():
        counts[as_category(entry["values"])] += entry["counts"]
    by_frequency = sorted(counts, key=lambda level: (-counts[level], level))[:MOST_LEVELS]
    # A category seen once can only be memorised.
    repeated = [level for level in by_frequency if counts[level] > 1] or by_frequency[:1]
    return CategoryFeature(name, tuple(sorted(repeated)))
