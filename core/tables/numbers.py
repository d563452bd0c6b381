"""Numbers as they are written around the world: 1234.5, 1,234.5, 1.234,5, 1 234,5, -$12 and (12 kg)."""

import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

_GROUPERS = {".": "\u00a0\u202f '’,", ",": "\u00a0\u202f '’."}
"""What may part the thousands, beside each decimal mark."""
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹]|CHF|EUR|GBP|USD)"
_WITH_UNIT = (
    rf"^(?P<before>{_CURRENCY}?) *(?P<number>[-+−]?[0-9][0-9.,' \x{{a0}}\x{{202f}}]*?)"
    r"(?P<after>[ \x{a0}\x{202f}]?(?:[%$€£¥₹]|°[CF]?|[a-z]{1,3})| \pL{1,6}|)$"
)
"""A capital straight after the digits, as in 12B, is more often part of a code."""
_LEDGER_FORMS = {
    rf"^({_CURRENCY}?) *\((.*)\)$": r"-\1\2",
    rf"^([-+−]) *({_CURRENCY}) *": r"\2\1",
    rf"^({_CURRENCY}) *-$": r"\1 0",
}


def _pattern(mark: str) -> str:
    group, point = f"[{_GROUPERS[mark]}]", re.escape(mark)
    whole = rf"([1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]+)"
    return rf"^[-+−]?(({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark) for mark in _GROUPERS}


def is_number(texts: pa.ChunkedArray, marks: Iterable[str] = ".,") -> pa.ChunkedArray:
    return pc.match_substring_regex(texts, "|".join(_PATTERNS[mark] for mark in marks))


def signed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """With each sign beside its digits. In a ledger, ($5) is −5 and $- is 0."""
    if pc.any(pc.match_substring_regex(texts, "|".join(_LEDGER_FORMS))).as_py():
        for form, plain in _LEDGER_FORMS.items():
            texts = pc.replace_substring_regex(texts, form, plain)
    return texts


def unit_of(texts: pa.ChunkedArray) -> str:
    """The one that every cell has, or ""."""
    parts = pc.extract_regex(signed(texts), _WITH_UNIT)
    if parts.null_count > texts.null_count:
        return ""
    before, _, after = parts.flatten()
    sides = [
        pc.utf8_trim_whitespace(each.drop_null().unique()).unique().to_pylist() for each in (before, after)
    ]
    match sides:
        case [[""], [str(unit)]] | [[str(unit)], [""]]:
            return unit
    return ""


def without_unit(texts: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    texts, ends = signed(texts), f"^{re.escape(unit)}|{re.escape(unit)}$"
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, ends, "")) if unit else texts


def without_any_unit(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(texts, _WITH_UNIT, r"\2")


def parse(texts: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """With null for a cell that is no number under this decimal mark."""
    numbers = pc.if_else(is_number(texts, mark), texts, None)
    digits = pc.replace_substring_regex(numbers, f"[{_GROUPERS[mark]}+]", "")
    return parse_plain(pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-"))


def parse_plain(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Of numbers as a program writes them. Whole ones stay whole, so that a label keeps every digit."""
    with suppress(pa.ArrowInvalid):
        # Arrow goes on after a cell that fails, and slowly, so it is shown a few first.
        for count in (3, 1000):
            texts[:count].cast(pa.int64())
        return texts.cast(pa.int64())
    return texts.cast(pa.float64())
