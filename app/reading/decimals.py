"""Numbers as they are written around the world: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.reading.sheet import ReadOptions, Sheet
from core.errors import quote

SAMPLE_ROWS = 1000

_SPACES = " \u00a0\u202f'’"


def _pattern(mark: str) -> str:
    group, point = f"[{_SPACES}{',' if mark == '.' else '.'}]", re.escape(mark)
    whole = rf"([1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]+)"
    return rf"^[-+−]?(({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


def is_number(texts: pa.ChunkedArray, marks: Iterable[str] = ".,") -> pa.ChunkedArray:
    return pc.match_substring_regex(texts, "|".join(_PATTERNS[mark] for mark in marks))


class NumberReader:
    """Reads a sheet's text columns. Those that show their decimal mark settle it for those that do not."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._given, self._separator = options.decimal, sheet.separator
        self._heads = [
            each[:SAMPLE_ROWS].combine_chunks()
            for each in sheet.columns.values()
            if pa.types.is_string(each.type)
        ]

    def read_plain(self, texts: pa.ChunkedArray, usual_mark: str = "") -> pa.ChunkedArray | None:
        """The quick way, for a column such as a program writes. None for any other."""
        with suppress(pa.ArrowInvalid):
            if self._given == "." or not (
                self._given or self._may_group_by_points(usual_mark) or self._has_commas
            ):
                texts[:20].cast(pa.float64())
                return _cast(texts)
        return None

    def read(self, name: str, texts: pa.ChunkedArray, usual_mark: str) -> tuple[pa.ChunkedArray, str]:
        """The numbers, with null for a cell that is none, and their mark. `usual_mark` breaks a tie."""
        marks = [self._given] if self._given else [".", ","]
        fits = {mark: is_number(texts, mark) for mark in marks}
        counts = {mark: pc.sum(fits[mark], min_count=0).as_py() for mark in marks}
        best = [mark for mark in marks if counts[mark] == max(counts.values())]
        mark = best[0] if len(best) == 1 else self._settle(name, texts.filter(fits["."]), usual_mark)
        digits = pc.replace_substring_regex(
            pc.if_else(fits[mark], texts, None), f"[{_SPACES}+{',' if mark == '.' else '.'}]", ""
        )
        return _cast(pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")), mark

    def _settle(self, name: str, numbers: pa.ChunkedArray, usual_mark: str) -> str:
        marked = numbers.filter(pc.match_substring_regex(numbers, "[.,]"))
        if len(self._shown) == 1:
            return next(iter(self._shown))
        is_doubtful = (
            self._shown
            or self._may_group_by_points(usual_mark)
            or pc.any(pc.match_substring(marked, ",")).as_py()
        )
        if not (len(marked) and is_doubtful):
            return "."
        if usual_mark:
            return usual_mark
        raise InvalidError(
            f"Column {quote(name)}: {quote(marked[0])} may have a decimal mark or a thousands separator. "
            'Set "decimal" to "." or ",".'
        )

    def _may_group_by_points(self, usual_mark: str) -> bool:
        """Files with semicolons often come from where 1.234 is a thousand and more."""
        return self._separator == ";" or (usual_mark == "," and self._separator != ",")

    @cached_property
    def _has_commas(self) -> bool:
        return (
            bool(pc.any(pc.match_substring(pa.chunked_array(self._heads, pa.string()), ",")).as_py())
            and "," in self._shown
        )

    @cached_property
    def _shown(self) -> set[str]:
        """The marks under which alone some column is all numbers."""
        shown = set()
        for head in self._heads:
            texts = pc.utf8_trim_whitespace(head)
            numbers = texts.filter(is_number(texts))
            fitting = [mark for mark in ".," if pc.all(is_number(numbers, mark)).as_py()]
            if len(fitting) == 1 and len(numbers) > (len(head) - head.null_count) / 2:
                shown.add(fitting[0])
        return shown


def _cast(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers stay whole, so that labels and identifiers keep every digit."""
    with suppress(pa.ArrowInvalid):
        # Arrow goes on after a cell that fails, and slowly, so it is shown a few first.
        for count in (3, SAMPLE_ROWS):
            texts[:count].cast(pa.int64())
        return texts.cast(pa.int64())
    return texts.cast(pa.float64())
