"""Decide whether 1.234 is a little over one, or a thousand and more, and give the numbers their values.

A cell that only one decimal mark can read is read by it. One that both can is read by the option `decimal`,
else by the mark that its column shows, else by the one that the table shows, else by the model's.
"""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Mask
from core.errors import quote
from core.tables.cells.numbers import Digits
from core.tables.cells.parsed import Parsed
from core.tables.columns import as_floats
from core.tables.options import ReadOptions

_OTHER = {".": ",", ",": "."}
_TWO_WAYS = "may have a decimal mark or a thousands separator"


def _pattern(mark: str) -> str:
    """Groups of two digits are India's: 1,23,456."""
    group, point = f"[_{_OTHER[mark]}]", re.escape(mark)
    whole = rf"([1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]+)"
    return rf"^-?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?$"


_PATTERNS = {mark: _pattern(mark) for mark in _OTHER}


class Numbers(Digits):
    """`Digits`, with what they show of their mark."""

    @cached_property
    def fits(self) -> dict[str, Mask]:
        return {mark: _matches(self.texts, pattern) for mark, pattern in _PATTERNS.items()}

    @cached_property
    def shown(self) -> set[str]:
        return {mark for mark, other in _OTHER.items() if (self.fits[mark] & ~self.fits[other]).any()}

    @property
    def readable(self) -> Mask:
        return self.fits["."] | self.fits[","]

    def values(self, mark: str, *, only_by_it: bool) -> Floats:
        values, fits = np.full(len(self.cells), np.nan), self.fits
        for each, rows in ((mark, fits[mark]), (_OTHER[mark], fits[_OTHER[mark]] & ~fits[mark])):
            if rows.any() and (each == mark or not only_by_it):
                texts = self.texts.filter(rows)
                for old, new in (("_", ""), (_OTHER[each], ""), (",", ".")):
                    texts = pc.replace_substring(texts, old, new)
                values[rows] = as_floats(texts)
        return values


class DecimalMarks:
    def __init__(self, columns: list[Numbers], options: ReadOptions) -> None:
        self._given, self._separator = options.decimal, options.separator
        self._columns = [each for each in columns if each.is_text]
        self._shows_commas = any("," in each.shown for each in self._telling(plain=False))

    def parse(self, column: Numbers) -> Parsed:
        if column.plain is not None and not (column.is_text and self._may_group_by_points(column)):
            return Parsed(column.plain, column.format)
        two_ways = np.flatnonzero(column.fits["."] & column.fits[","] & _matches(column.texts, "[.,]"))
        mark = self._given or _only(column.shown) or _only(self._shown)
        if not mark and two_ways.size:
            mark = self._usual_mark(column, column.texts.take(two_ways))
        values = column.values(mark or ".", only_by_it=bool(self._given))
        unreadable = np.flatnonzero(np.isnan(values) & column.filled.is_valid().to_numpy())
        parsed = Parsed(values, replace(column.format, decimal=mark), unreadable)
        if two_ways.size and not mark:
            parsed.doubt = two_ways[0], _TWO_WAYS, 'Set "decimal" to "." or ",". In JSON, send a number.'
        if len(column.shown) > 1 and not self._given:
            parsed.notes.append("has both decimal points and decimal commas. Each cell is read by its own.")
        if column.limits:
            example = column.filled.filter(pc.match_substring_regex(column.filled, r"^[<>≤≥~]|[0-9]\+"))[0]
            parsed.notes.append(
                f"has cells such as {quote(example)}, read as their limit: {column.limits:,}."
            )
        return parsed

    def _may_group_by_points(self, column: Numbers) -> bool:
        """Semicolons part the values mostly in the countries where a comma is the decimal mark."""
        if self._given:
            return self._given == ","
        return self._shows_commas or self._separator == ";" or column.format.decimal == ","

    def _usual_mark(self, column: Numbers, two_ways: pa.ChunkedArray) -> str:
        """For a table that shows none. Empty if even the model's may be wrong."""
        if pc.any(pc.match_substring(two_ways, ",")).as_py():
            return column.format.decimal
        if not self._may_group_by_points(column):
            return "."
        # Whatever the model was taught, 1.234 between commas or in JSON may well be a program's.
        return (
            "" if column.format.decimal == "," and self._separator in (",", None) else column.format.decimal
        )

    @cached_property
    def _shown(self) -> set[str]:
        return {
            mark for each in (*self._telling(plain=False), *self._telling(plain=True)) for mark in each.shown
        }

    def _telling(self, *, plain: bool) -> list[Numbers]:
        """Between commas, "1,5 l" is as likely to be a product's label beside a program's numbers."""
        return [
            each
            for each in self._columns
            if (each.plain is not None) == plain
            and not (each.format.units and self._separator == ",")
            and each.readable.sum() >= 0.9 * (len(each.cells) - each.filled.null_count)
        ]


def _only(marks: set[str]) -> str:
    return next(iter(marks)) if len(marks) == 1 else ""


def _matches(texts: pa.ChunkedArray, pattern: str) -> Mask:
    found: Mask = pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy()
    return found
