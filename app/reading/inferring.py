"""Decide whether a column holds numbers, dates or categories, and convert it."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from core.features import as_floats, is_numeric

ColumnType = Literal["number", "category", "date", "ignored"]

_NO_VALUE = pa.array(
    [*MISSING_MARKS, "None", "none", "na", "-", ".", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "NaT"]
)
_UNIT = (
    r"^(?P<before>[$€£¥]?) ?(?P<number>[-+−]?[0-9][0-9.,' \x{a0}\x{202f}]*?)"
    r" ?(?P<after>[%$€£¥]?| \pL{1,6}|°[CF]?)$"
)
_FEW_VALUES = 20
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_800


@dataclass
class Converted:
    values: pa.ChunkedArray
    notes: list[str] = field(default_factory=list)
    writing: dict[str, str] = field(default_factory=dict)
    """See `core.features.WRITING`."""


class ColumnReader:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._numbers, self._day_first = NumberReader(sheet, options), options.day_first

    def infer(self, name: str, cells: pa.ChunkedArray, *, is_target: bool = False) -> Converted:
        """A stray word among numbers or dates is refused. Among labels, it makes them all text."""
        if not pa.types.is_string(cells.type):
            return Converted(_in_range(name, cells))
        if is_target and _are_more_than_numbers(cells):
            return Converted(trimmed(cells))
        if (plain := self._numbers.read_plain(cells)) is not None:
            may_be_codes = pa.types.is_integer(plain.type) or (pc.max(plain).as_py() or 0) > 9e18
            return Converted(trimmed(cells) if may_be_codes and _are_codes(cells) else _in_range(name, plain))
        texts = trimmed(cells)
        filled = _filled(texts)
        sample = filled.drop_null()[:SAMPLE_ROWS]
        if not len(sample):
            return Converted(texts)
        if not is_target and sum(map(looks_like_date, sample.to_pylist())) > 0.9 * len(sample):
            return self.dates(name, cells)
        # With few values, "36 months" is better left a category.
        if (
            not is_target
            and len(sample.unique()) > min(_FEW_VALUES, len(sample)) / 2
            and _unit_of(sample)
            and (unit := _unit_of(filled))
        ):
            converted = self.numbers(name, cells, unit=unit)
            return replace(
                converted, notes=[f"Column {quote(name)} is read as numbers, without {quote(unit)}."]
            )
        if pc.mean(is_number(sample)).as_py() <= 0.5 or _are_codes(filled):
            return Converted(texts)
        words = filled.filter(pc.invert(is_number(filled)))
        if len(words) and (is_target or not _are_strays(words, filled)):
            note = f"Column {quote(name)} is mostly numbers, "
            note += f"but is read as text for cells such as {quote(words[0])}."
            return Converted(texts, [note] * (len(sample.unique()) > _FEW_VALUES))
        return self.numbers(name, cells)

    def numbers(
        self,
        name: str,
        cells: pa.ChunkedArray,
        *,
        unit: str | None = None,
        usual_mark: str = "",
        forgiving: bool = False,
    ) -> Converted:
        """Cells may carry `unit` or, if that is None, any that all share. `forgiving` nulls a word."""
        if is_numeric(cells):
            return Converted(_in_range(name, cells))
        if pa.types.is_boolean(cells.type):
            return Converted(cells.cast(pa.int64()))
        if (
            pa.types.is_string(cells.type)
            and (plain := self._numbers.read_plain(cells, usual_mark)) is not None
        ):
            return Converted(_in_range(name, plain))
        filled = bare = _filled(trimmed(cells))
        if unit := _unit_of(filled) if unit is None else unit:
            bare = pc.utf8_trim_whitespace(pc.replace_substring(filled, unit, "", max_replacements=1))
        numbers, mark = self._numbers.read(name, bare, usual_mark)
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
        return Converted(_in_range(name, numbers), notes, {"unit": unit or "", "decimal": mark})

    def dates(self, name: str, cells: pa.ChunkedArray) -> Converted:
        if pa.types.is_timestamp(cells.type):
            return Converted(_in_range(name, cells))
        filled = _filled(trimmed(cells))
        with suppress(pa.ArrowInvalid):
            filled[:SAMPLE_ROWS].cast(pa.timestamp("us"))
            return Converted(_in_range(name, filled.cast(pa.timestamp("us"))), [], _order(self._day_first))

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
        latest = distinct[int(np.argmax(np.nan_to_num(seconds, nan=-np.inf)))].as_py() or ""
        is_guess = np.nan_to_num(seconds).max() > time.time() and not re.search("[0-9]{4}", latest)
        note = f"Column {quote(name)}: {quote(latest)} is read as in the future. If not, write years in full."
        return Converted(_in_range(name, values), [note] * bool(is_guess), _order(None if others else order))


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with null for a blank. Marks such as NA stay, since one may be a class."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _filled(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, _NO_VALUE), None, texts)


def _order(day_first: bool | None) -> dict[str, str]:
    return {} if day_first is None else {"day_first": str(day_first).lower()}


def _in_range(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """With NaN as null. Infinity is refused, and so is a date that Python cannot hold."""
    if pa.types.is_timestamp(values.type):
        seconds = as_floats(values)
        if (is_outside := (seconds < _FIRST_SECOND) | (seconds >= _LAST_SECOND)).any():
            raise cell_error(
                int(is_outside.argmax()),
                name,
                "the date is outside the years 1 to 9999. Mend or empty the cell.",
            )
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


def _are_codes(texts: pa.ChunkedArray) -> bool:
    """Whether they would lose by being read as numbers, as 007, 0x1F and a 20-digit key would."""
    lengths = pc.binary_length(texts)
    suspects = texts.filter(pc.greater(lengths, pc.if_else(pc.starts_with(texts, "0"), 1, 18)))
    if pc.any(pc.match_substring_regex(suspects, "^(0[xX].*|9[0-9]{18}|[0-9]{20,})$")).as_py():
        return True
    # One 07 among other numbers is a slip, and not a code.
    padded = pc.sum(pc.match_substring_regex(suspects, "^0[0-9]+$"), min_count=0).as_py()
    return bool(
        padded and (padded >= 0.1 * (len(texts) - texts.null_count) or pc.min(lengths) == pc.max(lengths))
    )


def _are_more_than_numbers(labels: pa.ChunkedArray) -> bool:
    """Whether numbers would lose a class: None, or one of 1.1 and 1.10. But 1 and 1.0 are one."""
    texts = labels.unique().drop_null()
    spellings = {re.sub(r"(?<=[0-9])\.0*$", "", each.strip()) for each in texts[:_FEW_VALUES].to_pylist()}
    fractions = [each for each in spellings if "." in each]
    has_twins = len({each.rstrip("0") for each in fractions}) < len(fractions)
    return len(texts) <= _FEW_VALUES and (has_twins or not spellings.isdisjoint(("None", "none", "-")))


def _are_strays(words: pa.ChunkedArray, filled: pa.ChunkedArray) -> bool:
    """True for a few words among numbers, and false for categories such as 2, 3, 4 and "more"."""
    if len(words) == 1 or len(words) <= 0.02 * (len(filled) - filled.null_count):
        return True
    return len(words.unique()) <= 3 and len(filled.unique()) > _FEW_VALUES


def _unit_of(texts: pa.ChunkedArray) -> str:
    """The one that every cell has, or ""."""
    parts = pc.extract_regex(texts, _UNIT)
    before, _, after = parts.flatten()
    units: list[str] = pc.binary_join_element_wise(before, after, "").drop_null().unique().to_pylist()
    return units[0].strip() if parts.null_count == texts.null_count and len(units) == 1 else ""


def _seconds(texts: list[str | None], day_first: bool) -> list[float]:
    """Stops short at the first text that is no date."""
    seconds = []
    with suppress(ValueError):
        for text in texts:
            seconds.append(as_seconds(text, day_first))
    return seconds
