"""Decide whether a column holds numbers, dates or categories, and convert it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.reading.numbers import SAMPLE_ROWS, NumberReader, is_number
from app.reading.sheet import ReadOptions, Sheet
from core.cells import MISSING_MARKS, cell_error
from core.dates import as_seconds, looks_like_date
from core.errors import quote
from core.features import is_numeric

ColumnType = Literal["number", "category", "date", "ignored"]

_NO_VALUE = pa.array(
    [*MISSING_MARKS, "None", "none", "na", "-", ".", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "NaT"]
)
_UNIT = (
    r"^(?P<before>[$€£¥]?) ?(?P<number>[-+−]?[0-9][0-9.,' \x{a0}\x{202f}]*?)"
    r" ?(?P<after>[%$€£¥]?| \pL{1,6}|°[CF]?)$"
)
_FEW_VALUES = 20


@dataclass
class Converted:
    values: pa.ChunkedArray
    notes: list[str] = field(default_factory=list)
    day_first: bool | None = None


class ColumnReader:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._numbers, self._day_first = NumberReader(sheet, options), options.day_first

    def infer(self, name: str, cells: pa.ChunkedArray, *, is_target: bool = False) -> Converted:
        """A stray word among numbers or dates is refused. Among labels, it makes them all text."""
        if not pa.types.is_string(cells.type):
            return Converted(_finite(name, cells))
        if is_target and _has_twin_numbers(cells):
            return Converted(trimmed(cells))
        plain = self._numbers.read_plain(cells)
        if (
            plain is not None
            and not (pa.types.is_integer(plain.type) and _has_codes(cells))
            and not _is_vast(plain)
        ):
            return Converted(_finite(name, plain))
        texts = trimmed(cells)
        filled = _filled(texts)
        sample = filled.drop_null()[:SAMPLE_ROWS]
        if not len(sample):
            return Converted(texts)
        if not is_target and sum(map(looks_like_date, sample.to_pylist())) > 0.9 * len(sample):
            return self.dates(name, cells)
        if not is_target and (bare := _without_unit(name, filled, sample)):
            return Converted(self.numbers(name, bare.values).values, bare.notes)
        if pc.mean(is_number(sample)).as_py() <= 0.5 or _has_codes(filled):
            return Converted(texts)
        words = filled.filter(pc.invert(is_number(filled)))
        if len(words) and (is_target or not _are_strays(words, filled)):
            return Converted(texts)
        return self.numbers(name, cells)

    def numbers(self, name: str, cells: pa.ChunkedArray, *, forgiving: bool = False) -> Converted:
        """If `forgiving`, a word becomes a missing value."""
        if is_numeric(cells):
            return Converted(_finite(name, cells))
        if pa.types.is_boolean(cells.type):
            return Converted(cells.cast(pa.int64()))
        if pa.types.is_string(cells.type) and (plain := self._numbers.read_plain(cells)) is not None:
            return Converted(_finite(name, plain))
        filled = _filled(trimmed(cells))
        bare = _without_unit(name, filled, filled.drop_null()[:SAMPLE_ROWS], least_distinct=0)
        numbers = self._numbers.read(name, bare.values if bare else filled)
        notes = []
        if lost := numbers.null_count - filled.null_count:
            row = pc.index(pc.and_(numbers.is_null(), filled.is_valid()), True).as_py()
            if not forgiving:
                raise cell_error(
                    row,
                    name,
                    f"{quote(filled[row])} is not a number. Mend or empty the cell. Or upload with "
                    f'types={{{quote(name)}: "number"}} to read such cells as missing, or "category".',
                )
            notes.append(
                f"Column {quote(name)}: {lost:,} cells such as {quote(filled[row])} are read as missing."
            )
        return Converted(_finite(name, numbers), notes)

    def dates(self, name: str, cells: pa.ChunkedArray) -> Converted:
        if pa.types.is_timestamp(cells.type):
            return Converted(cells)
        filled = _filled(trimmed(cells))
        with suppress(pa.ArrowInvalid):
            filled[:SAMPLE_ROWS].cast(pa.timestamp("us"))
            return Converted(filled.cast(pa.timestamp("us")), day_first=self._day_first)

        distinct = filled.unique()
        orders = [True, False] if self._day_first is None else [self._day_first]
        attempts = {order: _seconds(distinct.to_pylist(), order) for order in orders}
        readings = {order: seconds for order, seconds in attempts.items() if len(seconds) == len(distinct)}
        if not readings:
            text = distinct[max(map(len, attempts.values()))]
            raise cell_error(
                pc.index(filled, text).as_py(),
                name,
                f"{quote(text)} is not a date like the others. Mend or empty the cell, or upload with "
                f'types={{{quote(name)}: "category"}}.',
            )
        (order, seconds), *others = readings.items()
        if others and (differs := np.nan_to_num(seconds) != np.nan_to_num(others[0][1])).any():
            raise InvalidError(
                f"Column {quote(name)}: {quote(distinct[differs.argmax()])} may have the day or "
                "the month first. Set day_first=true or day_first=false."
            )
        moments = pa.array(np.round(np.array(seconds) * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
        values = moments.cast(pa.timestamp("us")).take(pc.index_in(filled, distinct))
        return Converted(values, day_first=None if others else order)


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with null for a blank. Marks such as NA stay, since one may be a class."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _filled(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, _NO_VALUE), None, texts)


def _finite(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(values.type):
        return values
    values = values.cast(pa.float64())
    if pc.all(pc.is_finite(values), min_count=0).as_py():
        return values
    if (row := pc.index(pc.is_inf(values), True).as_py()) >= 0:
        raise cell_error(
            row, name, f"{quote(values[row])} is not a finite number. Write one, or empty the cell."
        )
    return pc.if_else(pc.is_nan(values), None, values)


def _has_codes(texts: pa.ChunkedArray) -> bool:
    """Whether some cell, such as 007, 0x1F or a 20-digit key, would lose by being read as a number."""
    suspects = texts.filter(
        pc.greater(pc.binary_length(texts), pc.if_else(pc.starts_with(texts, "0"), 1, 18))
    )
    return bool(pc.any(pc.match_substring_regex(suspects, "^(0[0-9]+|0[xX].*|[0-9]{20,})$")).as_py())


def _has_twin_numbers(labels: pa.ChunkedArray) -> bool:
    """Whether a few labels, such as 1.1 and 1.10, would become one as numbers. 1 and 1.0 are one."""
    texts = labels.unique().drop_null()
    spellings = {re.sub(r"\.0*$", "", each.strip()) for each in texts[: _FEW_VALUES + 1].to_pylist()}
    fractions = [each for each in spellings if "." in each]
    return len(texts) <= _FEW_VALUES and len({each.rstrip("0") for each in fractions}) < len(fractions)


def _is_vast(numbers: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(numbers.type) and (pc.max(numbers[:SAMPLE_ROWS]).as_py() or 0) >= 1e19


def _are_strays(words: pa.ChunkedArray, filled: pa.ChunkedArray) -> bool:
    """True for a few words among numbers, and false for categories such as 2, 3, 4 and "more"."""
    if len(words) == 1 or len(words) <= 0.02 * (len(filled) - filled.null_count):
        return True
    return len(words.unique()) <= 3 and len(filled.unique()) > _FEW_VALUES


def _without_unit(
    name: str, filled: pa.ChunkedArray, sample: pa.ChunkedArray, least_distinct: float = 0.5
) -> Converted | None:
    """The column less a unit that every value has. With few values, "36 months" is better left a category."""
    if not len(sample) or len(sample.unique()) <= min(_FEW_VALUES, len(sample)) * least_distinct:
        return None
    for texts in (sample, filled):
        parts = pc.extract_regex(texts, _UNIT)
        before, numbers, after = parts.flatten()
        units = pc.binary_join_element_wise(before, after, "").drop_null().unique().to_pylist()
        if parts.null_count > texts.null_count or len(units) != 1 or not units[0]:
            return None
    return Converted(
        numbers, [f"Column {quote(name)} is read as numbers, without {quote(units[0].strip())}."]
    )


def _seconds(texts: list[str | None], day_first: bool) -> list[float]:
    """Stops short at the first text that is no date."""
    seconds = []
    with suppress(ValueError):
        for text in texts:
            seconds.append(as_seconds(text, day_first))
    return seconds
