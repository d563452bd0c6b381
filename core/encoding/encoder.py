"""From a table or from JSON rows to the matrix that a classifier reads.

Both first become codes: one column for each feature, and after those the effects of any texts. One expansion
then makes the matrix, so the source cannot change the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from core.arrays import Floats
from core.encoding.columns import ColumnIndex
from core.encoding.features import (
    CategoryFeature,
    Feature,
    NumberFeature,
    plain_matrix,
)
from core.encoding.fitting import fit_feature
from core.encoding.learned import RatedFeature, TextFeature
from core.encoding.pairs import Pair
from core.encoding.screening import Screen
from core.errors import DataError, quote
from core.evaluation.supervision import Supervision
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats
from core.tables.raw import RawTable, column_of
from core.tables.schema import read_values


@dataclass(frozen=True)
class Encoder:
    features: tuple[Feature, ...]
    pairs: tuple[Pair, ...] = ()

    @classmethod
    def fit(cls, table: pa.Table, supervision: Supervision) -> "Encoder":
        """To training rows' cells. `learning.fit_encode` also fits it to their labels."""
        return cls(tuple(map(partial(fit_feature, supervision), table.schema, table.columns)))

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def width(self) -> int:
        return int(self.column_index.owners.shape[1])

    @cached_property
    def column_index(self) -> ColumnIndex:
        return ColumnIndex(self.features, self.pairs)

    @cached_property
    def is_all_numbers(self) -> bool:
        return all(feature.type == "number" for feature in self.features)

    @cached_property
    def plain_number_names(self) -> frozenset[str]:
        """Of the features that read the text "8.500" as JSON's 8.5."""
        formats = {each.name: each.format for each in self.features if isinstance(each, NumberFeature)}
        return frozenset(
            name for name, each in formats.items() if each.kind == "number" and each.decimal != ","
        )

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.features, self.read_rows([[None] * len(self.features)])[0])

    @cached_property
    def _pick(self) -> Callable[[dict[str, Any]], Sequence[Any]]:
        # With one name, itemgetter would return the cell and not a tuple.
        return itemgetter(*self.names) if len(self.names) > 1 else lambda row: (row[self.names[0]],)

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features, "pairs": self.pairs}

    def encode_table(self, table: pa.Table) -> Floats:
        return np.ascontiguousarray(self.expand(self.read_table(table)))

    def read(self, raw: RawTable) -> Floats:
        """The one way from cells to codes. The methods below only skip work where it would change nothing."""
        raw = raw.select(self.names)
        formats = {each.name: each.format for each in self.features if isinstance(each, NumberFeature)}
        codes = read_values(raw, formats)
        for feature in self.features:
            if isinstance(feature, CategoryFeature | TextFeature):
                codes[feature.name] = feature.read_column(_checked_categories(raw, feature.name))
        return self._joined([codes[name] for name in self.names])

    def read_table(self, table: pa.Table) -> Floats:
        return self.read(RawTable(dict(zip(table.column_names, table.columns, strict=True))))

    def read_rows(self, rows: Sequence[Any]) -> Floats:
        """A row is a dict keyed by column name, or a list in the order of `features`."""
        if (codes := self.read_plain_rows(rows)) is not None:
            return codes
        return self.read_columns(list(zip(*map(self._in_order, rows, count()), strict=True)))

    def read_plain_rows(self, rows: Sequence[Any]) -> Floats | None:
        """None unless each row is read as it would be alone, so that several requests can be read as one."""
        if self.is_all_numbers and (kinds := set(map(type, rows))) in ({list}, {dict}):
            numbers = plain_matrix(map(self._pick, rows) if dict in kinds else rows, len(self.features))
            if numbers is not None:
                return numbers
        ordered = [self._in_order(row, number) for number, row in enumerate(rows)]
        columns = []
        for feature, cells in zip(self.features, zip(*ordered, strict=True), strict=False):
            if (read := feature.read_plain(cells)) is None:
                return None
            columns.append(read)
        return self._joined(columns) if rows else np.empty((0, self.column_index.code_count))

    def read_plain_columns(self, columns: Mapping[str, pa.ChunkedArray]) -> Floats | None:
        """As `read_plain_rows`, for texts. The `plain_number_names` may be finite numbers or null instead."""
        codes = []
        for feature in self.features:
            if not pa.types.is_string((cells := columns[feature.name]).type):
                codes.append(as_floats(cells))
            elif (read := feature.read_plain([*(tally := Tally.of(cells)).texts, None])) is not None:
                codes.append(np.asarray(read, float)[tally.indices])
            else:
                return None
        return self._joined(codes)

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

    def expand(self, codes: Floats, blocks: Sequence[Floats] | None = None) -> Floats:
        """`blocks` stand in for those that the features and the pairs have learned."""
        index = self.column_index
        numbers = codes if len(index.numbers) == codes.shape[1] else codes[:, index.numbers]
        # The maximum is NaN if any cell is, and is found without making an array.
        parts = [numbers]
        if math.isnan(numbers.max(initial=0)) or index.flagged.size:
            is_missing = np.isnan(numbers)
            parts = [numbers := np.where(is_missing, index.medians, numbers), is_missing[:, index.flagged]]
        if self.width == len(index.numbers):
            return numbers
        if index.cycled.size:
            angles = numbers[:, index.cycled] * index.frequencies
            parts += [np.sin(angles), np.cos(angles)]
        parts.append(codes[:, index.flag_features] == index.flag_levels)
        parts += self._blocks(codes) if blocks is None else blocks
        parts.append(np.empty((len(codes), index.effects.shape[1])))
        return self.with_total(np.concatenate(parts, axis=1))

    def with_total(self, matrix: Floats) -> Floats:
        """Fill in the sum of the effects."""
        if (effects := self.column_index.effects).size:
            matrix[:, -effects.shape[1] :] = sum(matrix[:, each[0] : each[-1] + 1] for each in effects)
        return matrix

    def _blocks(self, codes: Floats) -> list[Floats]:
        index = self.column_index
        return [
            each.table.take(codes[:, at].astype(int), axis=0)
            if isinstance(each, RatedFeature)
            else codes[:, index.text_codes[at]]
            for at, each in index.learners.items()
        ] + [each.effects.take(each.cells(codes), axis=0) for each in self.pairs]

    def _joined(self, columns: list[Any]) -> Floats:
        """Each feature's codes as one matrix. A text has several, of which the first keeps its place."""
        for at in self.column_index.text_codes:
            columns[at], *effects = columns[at].T
            columns += effects
        return np.array(columns, float).T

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
