"""Decide whether a sheet's 1.234 is a little over one, or a thousand and more."""

from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.reading.sheet import SAMPLE_ROWS, ReadOptions, Sheet
from core.arrays import Ints
from core.errors import quote
from core.tables import numbers


class DecimalMarks:
    """A column that shows its mark settles it for those that do not. `usual` is a model's own mark."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._given, self._separator = options.decimal, sheet.separator
        texts = (each for each in sheet.columns.values() if pa.types.is_string(each.type))
        # One array with a chunk for each column, so that a pattern is compiled once for all of them.
        self._heads = pa.chunked_array([each[:SAMPLE_ROWS].combine_chunks() for each in texts], pa.string())

    @property
    def settled(self) -> str | None:
        """The mark of the whole sheet, if it was given or only one is shown."""
        return self._given or (next(iter(self._shown)) if len(self._shown) == 1 else None)

    def read_plain(self, texts: pa.ChunkedArray, usual: str = "") -> pa.ChunkedArray | None:
        """The quick way, for a column such as a program writes. None for any other."""
        if self._given == "." or not (self._given or self._may_group_by_points(usual) or self._shows_commas):
            with suppress(pa.ArrowInvalid):
                texts[:20].cast(pa.float64())
                return numbers.parse_plain(texts)
        return None

    def of_column(self, name: str, texts: pa.ChunkedArray, usual: str) -> str:
        if self._given:
            return self._given
        fits = {mark: numbers.is_number(texts, mark) for mark in ".,"}
        points, commas = (pc.sum(each, min_count=0).as_py() for each in fits.values())
        if points != commas:
            return "." if points > commas else ","
        if self.settled:
            return self.settled

        marked = texts.filter(pc.and_(fits["."], pc.match_substring_regex(texts, "[.,]")))
        is_only_points = not pc.any(pc.match_substring(marked, ",")).as_py()
        if not len(marked) or (is_only_points and not self._shown and not self._may_group_by_points(usual)):
            return "."
        # Whatever the model was taught, 1.234 between commas or in JSON may well be a program's.
        may_be_a_programs = usual == "," and is_only_points and self._separator in (",", None)
        if usual and not may_be_a_programs:
            return usual
        raise InvalidError(
            f"Column {quote(name)}: {quote(marked[0])} may have a decimal mark or a thousands separator. "
            'Set "decimal" to "." or ",".'
        )

    def _may_group_by_points(self, usual: str) -> bool:
        """Files with semicolons often come from where they do."""
        return self._separator == ";" or usual == ","

    @cached_property
    def _shows_commas(self) -> bool:
        return bool(pc.any(pc.match_substring(self._heads, ",")).as_py()) and "," in self._shown

    @cached_property
    def _shown(self) -> set[str]:
        """The marks under which alone some column is all numbers."""
        if not len(self._heads):
            return set()

        def by_column(flags: pa.ChunkedArray) -> Ints:
            counts: Ints = flags.fill_null(False).to_numpy().reshape(self._heads.num_chunks, -1).sum(axis=1)
            return counts

        texts = pc.utf8_trim_whitespace(self._heads)
        # Between commas, "1,5 l" is as likely to be a label beside a program's numbers.
        if self._separator in (";", "\t"):
            texts = numbers.without_any_unit(texts)
        fits = {mark: numbers.is_number(texts, mark) for mark in ".,"}
        either = by_column(pc.or_(*fits.values()))
        points, commas = (by_column(each) == either for each in fits.values())
        shows = (points != commas) & (either > by_column(texts.is_valid()) / 2)
        return {"." if is_point else "," for is_point in points[shows]}
