"""The kinds of column that a model reads.

A feature turns a cell into a code: a number, NaN for a missing one, or a category's index among the levels.
"""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.tables.cells import categories
from core.tables.cells.dates import DateFormat, sure_seconds
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.plain import PLAIN
from core.tables.cells.tally import Tally
from core.tables.cells.times import TimeFormat

NO_VALUE, RARE, UNKNOWN = -1, -2, -3
"""A category's codes where it has no level: missing, seen once in training, and never seen."""


@dataclass(frozen=True)
class Feature(ABC):
    name: str

    type: ClassVar[str]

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

    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | None:
        seconds = [
            math.nan if cell is None else sure_seconds(cell) if type(cell) is str else None for cell in cells
        ]
        return None if None in seconds else seconds  # type: ignore[return-value]


@dataclass(frozen=True)
class CategoryFeature(Feature):
    """A flag for each level, of which "" is the missing value. A rare or new category raises none."""

    levels: tuple[str, ...]
    rare: tuple[str, ...] = field(default=(), kw_only=True)
    """The values that training had too seldom for a level, kept to tell them from unknown ones."""

    type = "category"

    @property
    def flags(self) -> int:
        return len(self.levels)

    @property
    def unknown(self) -> int:
        """The code of a category that training did not have."""
        return UNKNOWN

    def code(self, text: str) -> int:
        """A level as it stands, or else the first of which the text is another spelling."""
        text = categories.tidy(text)
        return (
            self._exact[text]
            if text in self._exact
            else self.loose_codes.get(categories.loose_key(text), self.unknown)
        )

    def read_plain(self, cells: Sequence[Any]) -> Sequence[float] | None:
        exact = self._exact
        with suppress(TypeError):
            return [exact[cell] if cell in exact else self.code(plain_text(cell)) for cell in cells]
        return None

    def read_column(self, cells: pa.ChunkedArray) -> Floats:
        tally = Tally.of(cells)
        codes: Floats = np.array(self.read_plain([*tally.texts, None]), float)[tally.indices]
        return codes

    @cached_property
    def _exact(self) -> dict[str | None, int]:
        indices: dict[str | None, int] = {level: index for index, level in enumerate(self.levels)}
        return indices | {None: indices.get("", NO_VALUE)}

    @cached_property
    def loose_codes(self) -> dict[str, int]:
        """By `categories.loose_key`."""
        indices = {
            categories.loose_key(level): index for index, level in reversed(list(enumerate(self.levels)))
        }
        truths = categories.truth_words(indices)
        by_truth = {truths[key]: index for key, index in indices.items() if key in truths}
        synonyms = {word: by_truth[truth] for word, truth in truths.items() if truth in by_truth}
        unlearned = dict.fromkeys(map(categories.loose_key, self.rare), RARE) | {"": NO_VALUE}
        return unlearned | synonyms | indices


def plain_numbers(cells: Sequence[Any]) -> Floats | None:
    """The cells, read in C. None if any is not a finite number, and so needs a closer look."""
    with suppress(struct.error, OverflowError, ValueError):
        packed = struct.pack(f"{len(cells)}d", *cells)
        if math.isfinite(sum(cells)):
            return np.frombuffer(packed)
    return None


def plain_matrix(rows: Iterable[Sequence[Any]], width: int) -> Floats | None:
    """As `plain_numbers`, and None too if a row has another width or fails to give its cells."""
    with suppress(struct.error, OverflowError, ValueError, KeyError):
        numbers = np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows)))
        if np.count_nonzero(np.isfinite(numbers)) == len(numbers):
            return numbers.reshape(-1, width)
    return None


def plain_text(cell: Any) -> str:
    """Raises `TypeError` for a list or an object, and for a number whose digits have been rounded off."""
    if isinstance(cell, list | dict) or (isinstance(cell, float) and abs(cell) >= 2**53):
        raise TypeError
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
