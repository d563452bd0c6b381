"""From a table or from JSON rows to the matrix that a classifier reads.

Both first become codes, one column for each feature. One expansion then makes the matrix, so the source
cannot change the result.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, count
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
from core.errors import DataError, quote
from core.evaluation.supervision import Supervision
from core.tables.columns import as_floats
from core.tables.raw import RawTable, column_of
from core.tables.schema import read_values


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

    def read(self, raw: RawTable) -> Floats:
        """The one way from cells to codes. The methods below only skip work where it would change nothing."""
        raw = raw.select(self.names)
        formats = {each.name: each.format for each in self.features if isinstance(each, NumberFeature)}
        codes = read_values(raw, formats)
        for feature in self.features:
            if isinstance(feature, CategoryFeature):
                codes[feature.name] = feature.read_column(_checked_categories(raw, feature.name))
        return np.array([codes[name] for name in self.names]).T

    def read_table(self, table: pa.Table) -> Floats:
        return self.read(RawTable(dict(zip(table.column_names, table.columns, strict=True))))

    def read_rows(self, rows: Sequence[Any]) -> Floats:
        """A row is a dict keyed by column name, or a list in the order of `features`."""
        if (codes := self.read_plain_rows(rows)) is not None:
            return codes
        return self.read_columns(list(zip(*map(self._in_order, rows, count()), strict=True)))

    def read_plain_rows(self, rows: Sequence[Any]) -> Floats | None:
        """None unless each row is read as it would be alone, so that several requests can be read as one."""
        ordered = [self._in_order(row, number) for number, row in enumerate(rows)]
        if self.is_all_numbers and (numbers := plain_numbers(list(chain.from_iterable(ordered)))) is not None:
            return numbers.reshape(len(rows), len(self.features))
        codes = np.empty((len(self.features), len(rows)))
        for position, (feature, cells) in enumerate(
            zip(self.features, zip(*ordered, strict=True), strict=False)
        ):
            if (read := feature.read_plain(cells)) is None:
                return None
            codes[position] = read
        return codes.T

    def read_matrix(self, matrix: NDArray[Any]) -> Floats:
        """Rows in the order of `features`."""
        if not len(matrix):
            return self.read_rows([])
        self._in_order([None] * matrix.shape[1], 0)
        if self.is_all_numbers and matrix.dtype != object and not np.isinf(matrix).any():
            return matrix.astype(float, copy=False)
        return self.read_columns(list(matrix.T))

    def read_columns(self, columns: Sequence[Sequence[Any] | NDArray[Any]]) -> Floats:
        """Each feature's cells, in order."""
        return self.read(RawTable(dict(zip(self.names, map(_as_column, self.names, columns), strict=True))))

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


def _as_column(name: str, cells: Sequence[Any] | NDArray[Any]) -> pa.ChunkedArray:
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return pa.chunked_array([pa.array(cells.astype(np.float32) if cells.dtype == np.float16 else cells)])
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise DataError(
                f"Row {row}, column {quote(name)}: {quote(cell)} is not a number or a text. Send one."
            )
    try:
        return column_of(list(cells))
    except UnicodeError:
        raise DataError(f"Column {quote(name)} holds text that is not valid Unicode.") from None


def _checked_categories(raw: RawTable, name: str) -> pa.ChunkedArray:
    cells = raw.columns[name]
    if pa.types.is_floating(cells.type) and (is_rounded := np.abs(as_floats(cells)) >= 2**53).any():
        raise raw.cell_error(int(is_rounded.argmax()), name, "is not an exact category", "Send it as text.")
    return cells
