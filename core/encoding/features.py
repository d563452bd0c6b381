"""The kinds of column that a model reads, and what each learns from the training rows.

A feature turns a cell into a code: a number, NaN for a missing one, or a category's index among the levels.
"""

import math
import struct
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats
from core.errors import quote
from core.evaluation.supervision import Supervision
from core.tables import numbers
from core.tables.cells import MISSING_MARKS, as_category, as_number, cell_error
from core.tables.columns import as_floats, is_numeric
from core.tables.dates import as_seconds

MOST_LEVELS = 64
"""Only this many of a column's categories, the most frequent, get a column in the matrix."""
OTHER = -1
WRITING = ("unit", "decimal", "day_first")
"""The keys under which a field's metadata says how its file wrote it. The model expects the same again."""

_TWO_WAYS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
"""A number such as 1.234, whose point may be a decimal mark or may part the thousands."""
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
    def code(self, cell: Any) -> float: ...

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float] | Floats:
        codes: list[float] = []
        try:
            for cell in cells:
                codes.append(self.code(cell))
        except ValueError as error:
            raise cell_error(len(codes), self.name, str(error)) from None
        return codes

    def read_column(self, column: pa.ChunkedArray) -> Floats:
        """Each distinct value is read once. In a table, NaN and the usual marks are missing values."""
        distinct = column.unique()
        indices, codes = pc.index_in(column, distinct).to_numpy(), []
        try:
            for cell in distinct.to_pylist():
                is_missing = cell != cell or (isinstance(cell, str) and cell in MISSING_MARKS)
                codes.append(self.code(None if is_missing else cell))
        except ValueError as error:
            raise cell_error(int(np.argmax(indices == len(codes))), self.name, str(error)) from None
        by_row: Floats = np.array(codes, float)[indices]
        return by_row


@dataclass(frozen=True)
class NumberFeature(Feature):
    """The number, or the training median where it is missing; and a flag for that, if training had gaps."""

    median: float
    has_flag: bool
    unit: str = field(default="", kw_only=True)
    decimal: str = field(default="", kw_only=True)
    """The training file's mark. Empty if its numbers were plain, as a program writes them."""

    type = "number"

    @property
    def width(self) -> int:
        return 1 + self.has_flag

    def code(self, cell: Any) -> float:
        return as_number(cell)

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float] | Floats:
        if (plain := plain_numbers(cells)) is not None:
            return plain
        is_written = self.decimal and any(isinstance(cell, str) for cell in cells)
        return super().read_cells(self._parsed(cells) if is_written else cells)

    def read_column(self, column: pa.ChunkedArray) -> Floats:
        if is_numeric(column) and not np.isinf(floats := as_floats(column)).any():
            return floats
        return super().read_column(column)

    def _parsed(self, cells: Sequence[Any]) -> list[Any]:
        """With a number for each text that is written as the training file's were."""
        texts = [cell.strip().encode(errors="replace") if isinstance(cell, str) else None for cell in cells]
        bare = numbers.without_unit(pa.chunked_array([texts], pa.string()), self.unit)
        if (
            self.decimal == ","
            and (row := pc.index(pc.match_substring_regex(bare, _TWO_WAYS), True).as_py()) >= 0
        ):
            problem = f"{quote(cells[row])} may have a decimal mark or a thousands separator. Send a number."
            raise cell_error(row, self.name, problem)
        parsed = numbers.parse(bare, self.decimal).to_pylist()
        return [cell if number is None else number for cell, number in zip(cells, parsed, strict=True)]


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """Seconds since 1970, as a number; then a sine and a cosine for each cycle that training spanned."""

    periods: tuple[float, ...]
    day_first: bool | None

    type = "date"

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.periods)

    def code(self, cell: Any) -> float:
        return as_seconds(cell, self.day_first)

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float] | Floats:
        return Feature.read_cells(self, cells)

    def read_column(self, column: pa.ChunkedArray) -> Floats:
        return as_floats(column) if pa.types.is_timestamp(column.type) else Feature.read_column(self, column)


@dataclass(frozen=True)
class CategoryFeature(Feature):
    """A flag for each level, of which "" is the missing value. A rare or new category raises none."""

    levels: tuple[str, ...]

    type = "category"

    @property
    def width(self) -> int:
        return len(self.levels)

    def code(self, cell: Any) -> float:
        return self._indices.get(as_category(cell), OTHER)

    def read_cells(self, cells: Sequence[Any]) -> Sequence[float] | Floats:
        # Most cells are a level as it stands. Only the others need to be respelt.
        with suppress(TypeError, ValueError):
            indices = self._indices
            return [indices[cell] if cell in indices else self.code(cell) for cell in cells]
        return super().read_cells(cells)

    @cached_property
    def _indices(self) -> dict[str | None, int]:
        indices: dict[str | None, int] = {level: index for index, level in enumerate(self.levels)}
        if set(self.levels) - {""} == {"false", "true"}:
            indices |= {"0": indices["false"], "1": indices["true"]}
        return indices | {None: indices.get("", OTHER)}


def fit_feature(supervision: Supervision, declared: pa.Field, column: pa.ChunkedArray) -> Feature:
    if not (is_numeric(column) or pa.types.is_timestamp(column.type)):
        return CategoryFeature(declared.name, _frequent_levels(column, supervision.weights))
    values = as_floats(column)
    writing = {key: (declared.metadata or {}).get(key.encode(), b"").decode() for key in WRITING}
    is_present = ~np.isnan(values)
    present = values[is_present]
    median = _median(present, supervision.weights[is_present]) if present.size else 0.0
    has_flag = 0 < len(present) < len(values)
    if is_numeric(column):
        return NumberFeature(
            declared.name, median, has_flag, unit=writing["unit"], decimal=writing["decimal"]
        )
    periods = [
        each for each in _CYCLES if present.size and np.ptp(present) > 2 * each and np.ptp(present % each)
    ]
    day_first = {"true": True, "false": False}.get(writing["day_first"])
    return DateFeature(declared.name, median, has_flag, tuple(periods), day_first)


def plain_numbers(cells: Sequence[Any]) -> Floats | None:
    """The cells, read in C. None if any is not a finite number, and so needs a closer look."""
    with suppress(struct.error, OverflowError, ValueError):
        packed = struct.pack(f"{len(cells)}d", *cells)
        if math.isfinite(sum(cells)):
            return np.frombuffer(packed)
    return None


def _median(values: Floats, weights: Floats) -> float:
    """The lower one, which is a value of the column."""
    # Weights make NumPy sort, where it would otherwise only partition.
    unequal = weights if np.ptp(weights) else None
    return float(np.quantile(values, 0.5, method="inverted_cdf", weights=unequal))


def _frequent_levels(column: pa.ChunkedArray, weights: Floats) -> tuple[str, ...]:
    distinct = column.unique()
    indices = pc.index_in(column, distinct).to_numpy()
    counts, sizes = Counter[str](), defaultdict[str, float](float)
    totals = np.bincount(indices).tolist(), np.bincount(indices, weights).tolist()
    for level, count, size in zip(map(as_category, distinct.to_pylist()), *totals, strict=True):
        counts[level] += count
        sizes[level] += size
    frequent = sorted(sizes, key=lambda level: (-sizes[level], level))[:MOST_LEVELS]
    # A category seen once can only be memorised.
    return tuple(sorted([level for level in frequent if counts[level] > 1] or frequent[:1]))
