"""From a table or from JSON rows to the matrix that a classifier reads.

Both first become codes, one column for each feature. One expansion then makes the matrix, so the source
cannot change the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.encoding.features import (
    OTHER,
    CategoryFeature,
    DateFeature,
    Feature,
    NumberFeature,
    fit_feature,
    plain_numbers,
)
from core.errors import DataError, listing, quote
from core.evaluation.supervision import Supervision


@dataclass(frozen=True)
class Encoder:
    """The matrix has every number and date, then their missing flags, their cycles, and the categories."""

    features: tuple[Feature, ...]

    @classmethod
    def fit(cls, table: pa.Table, supervision: Supervision) -> "Encoder":
        """`table` must hold training rows only."""
        return cls(tuple(map(partial(fit_feature, supervision), table.schema, table.columns)))

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @cached_property
    def column_index(self) -> "ColumnIndex":
        return ColumnIndex(self.features)

    @cached_property
    def is_all_numbers(self) -> bool:
        return all(feature.type == "number" for feature in self.features)

    @cached_property
    def _pick(self) -> Callable[[dict[str, Any]], Sequence[Any]]:
        # With one name, itemgetter would return the cell and not a tuple.
        return itemgetter(*self.names) if len(self.names) > 1 else lambda row: (row[self.names[0]],)

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features}

    def encode_table(self, table: pa.Table) -> Floats:
        return np.ascontiguousarray(self.expand(self.read_table(table)))

    def read_table(self, table: pa.Table | Mapping[str, pa.ChunkedArray]) -> Floats:
        check_columns(self.names, list(table) if isinstance(table, Mapping) else table.column_names)
        return np.array([feature.read_column(table[feature.name]) for feature in self.features]).T

    def read_rows(self, rows: Sequence[Any]) -> Floats:
        """A row is a dict keyed by column name, or a list in the order of `features`."""
        ordered = [self._in_order(row, number) for number, row in enumerate(rows)]
        if self.is_all_numbers and (numbers := plain_numbers(list(chain.from_iterable(ordered)))) is not None:
            return numbers.reshape(len(rows), len(self.features))
        return self.read_columns(list(zip(*ordered, strict=True)) or [()] * len(self.features))

    def read_matrix(self, matrix: NDArray[Any]) -> Floats:
        """Rows in the order of `features`. Among floats, NaN is a missing value."""
        if len(matrix):
            self._in_order([None] * matrix.shape[1], 0)
        if self.is_all_numbers and matrix.dtype != object and len(matrix) and not np.isinf(matrix).any():
            return matrix.astype(float, copy=False)
        return self.read_columns(list(matrix.T) if len(matrix) else [()] * len(self.features))

    def read_columns(self, columns: Sequence[Sequence[Any] | NDArray[Any]]) -> Floats:
        """Each feature's cells, in order. In an array of floats, NaN is a missing value."""
        codes = np.empty((len(self.features), len(columns[0])))
        for position, (feature, cells) in enumerate(zip(self.features, columns, strict=True)):
            if not isinstance(cells, np.ndarray):
                codes[position] = feature.read_cells(cells)
            elif cells.dtype == object:
                codes[position] = feature.read_cells(cells.tolist())
            else:
                codes[position] = feature.read_column(
                    pa.chunked_array([cells.astype(float) if cells.dtype.kind == "f" else cells])
                )
        return codes.T

    def expand(self, codes: Floats) -> Floats:
        index = self.column_index
        numbers = codes[:, index.numbers] if index.categories.size else codes
        # The maximum is NaN if any cell is, and is found without making an array.
        if self.width == len(index.numbers) and not math.isnan(numbers.max(initial=0)):
            return numbers
        is_missing = np.isnan(numbers)
        numbers = np.where(is_missing, index.medians, numbers)
        angles = numbers[:, index.cycled] * index.frequencies
        parts = np.hstack([numbers, is_missing[:, index.flagged], np.sin(angles), np.cos(angles)])
        matrix = np.zeros((len(codes), self.width))
        matrix[:, : parts.shape[1]] = parts
        levels = codes[:, index.categories].astype(int)
        row, column = np.nonzero(levels != OTHER)
        matrix[row, parts.shape[1] + index.level_starts[column] + levels[row, column]] = 1
        return matrix

    def _in_order(self, row: Any, number: int) -> Sequence[Any]:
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
            return self._pick(row)
        except KeyError as absent:
            raise DataError(
                f"Row {number} has no column {quote(absent.args[0])}. Send it, with null for a missing value."
            ) from None


class ColumnIndex:
    """The features as index arrays. `flagged` and `cycled` are positions among the `numbers`."""

    def __init__(self, features: Sequence[Feature]) -> None:
        numbers = {
            position: each for position, each in enumerate(features) if isinstance(each, NumberFeature)
        }
        categories = {
            position: each for position, each in enumerate(features) if isinstance(each, CategoryFeature)
        }
        cycles = [
            (position, period)
            for position, each in enumerate(numbers.values())
            if isinstance(each, DateFeature)
            for period in each.periods
        ]
        self.numbers: Ints = np.array(list(numbers), int)
        self.medians: Floats = np.array([each.median for each in numbers.values()])
        self.flagged: Ints = np.flatnonzero([each.has_flag for each in numbers.values()])
        self.cycled: Ints = np.array([position for position, _ in cycles], int)
        self.frequencies: Floats = np.array([2 * np.pi / period for _, period in cycles])
        self.categories: Ints = np.array(list(categories), int)
        self.level_starts: Ints = np.cumsum([0, *(each.width for each in categories.values())])


def check_columns(needed: Sequence[str], present: Sequence[str], remedy: str = "") -> None:
    found = set(present)
    if absent := [name for name in needed if name not in found]:
        problem = f"The model needs the column {listing(absent)}. The table has {listing(list(present))}."
        raise DataError(f"{problem} {remedy}".strip())
