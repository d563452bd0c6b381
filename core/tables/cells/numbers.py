"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, Rs4599, $1.2M, (12 kg), 12.50- and <0.5.

A cell is first stripped to its sign, its digits and its exponent, whatever its decimal mark. `decimals` then
settles the mark, for which it may need the table's other columns.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats
from core.tables.cells.categories import TRUTHS
from core.tables.cells.missing import filled

_SPACE = " \u00a0\u202f"
_WRITTEN = (
    r"^(?P<limit>[<>≤≥]=?|~)? *(?P<open>\()? *(?P<sign>[-+])? *"
    rf"(?P<prefix>[A-Za-zА-я/]{{1,7}}\.|[^-+0-9{_SPACE}()\[{{<>=.,]{{0,8}})[{_SPACE}]*(?P<inner>[(+-])? *"
    rf"(?P<digits>(?:[0-9][0-9.,'’{_SPACE}]*[0-9]\.?|[0-9]\.?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)(?P<plus>\+)?"
    rf"[{_SPACE}]*(?P<suffix>[^-+0-9{_SPACE}().,:][^()]{{0,19}}?)? *(?P<close>\))? *(?P<behind>-)?$"
)
_ONE_CELL = re.compile(_WRITTEN)
_DASH = "[−‐‑‒–—－]"
_NO_CENTS = r"([0-9]) ?[/,.]-+( |$)"
"""As in Rs 98/- and 480,- Kč, where the dash is no sign."""
_BARE = r"^-?[0-9][0-9.,]*$"
_INFINITY = r"(?i)^[-+−]?(inf|infinity|∞)$"
_LEDGER_ZERO = r"^([$€£¥₹]) *-$"
_MAGNITUDE = re.compile(r"(k|mn?|mm|bn?|t|thousand|million|billion|trillion)(?!\w) ?(.*)", re.IGNORECASE)
_EXPONENTS = {"k": "e3", "th": "e3", "m": "e6", "b": "e9", "t": "e12"}
_SURE_MAGNITUDE = re.compile(r"([kKMB]|bn|(?i:thousand|[a-z]+illion))$")
"""Alone, m and t are as likely to be metres and tonnes."""


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = ""
    """Empty if the column showed none, or was plain."""
    units: tuple[str, ...] = ()
    """What a cell may have before or after its number, as `unit_key` spells it."""
    has_magnitudes: bool = False
    is_flag: bool = False
    """Whether it held only 0 and 1, so that yes and no may stand for them."""
    gaps: Literal["marks", "infinity", "anything"] = "marks"
    """What is read as missing: the usual marks, infinity too, or any cell that is no finite number."""
    kind: Literal["number"] = "number"

    @classmethod
    def guess(cls, sample: pa.ChunkedArray) -> "NumberFormat":
        """The units and magnitudes that most of these texts share."""
        parts = _parts_of(sample).drop_null().combine_chunks()
        prefixes, suffixes = (parts.field(side).to_pylist() for side in ("prefix", "suffix"))
        prefix = _commonest(prefixes)
        magnitudes = {match[1] for each in set(suffixes) if (match := _MAGNITUDE.fullmatch(each))}
        is_money = any(symbol in prefix for symbol in "$€£¥₹")
        has_magnitudes = is_money or any(map(_SURE_MAGNITUDE.match, magnitudes))
        suffix = _commonest([_split(each, has_magnitudes)[1] for each in suffixes])
        return cls(units=tuple(filter(None, (prefix, suffix))), has_magnitudes=has_magnitudes)


class Digits:
    """A column of numbers, read as far as is possible without its decimal mark."""

    def __init__(self, cells: pa.ChunkedArray, format: NumberFormat, plain: Floats | None = None) -> None:
        self.cells, self.format = cells, format
        self.plain = plain
        """Its values, if it has a type already or is written as a program would."""
        self.is_text = pa.types.is_string(cells.type)
        self.limits = self.with_units = 0
        """How many cells are a limit, such as <0.5, and how many have a unit. Known once `texts` is."""

    @cached_property
    def filled(self) -> pa.ChunkedArray:
        return filled(self.cells)

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        """Sign, digits and exponent, with "_" for a space or an apostrophe. Null if the cell is no number."""
        texts = self.filled
        if pc.all(pc.match_substring_regex(texts, _BARE), min_count=0).as_py():
            return texts
        parts = _parts_of(texts)
        limit, opening, sign, prefix, inner, digits, plus, suffix, close, behind = parts.flatten()
        is_bracketed = pc.or_(pc.equal(opening, "("), pc.equal(inner, "("))
        signs = pc.binary_join_element_wise(opening, sign, inner, behind, "")
        exponents = self._by_affix(suffix, self.format.has_magnitudes)
        stripped = pc.binary_join_element_wise(
            pc.if_else(pc.is_in(signs, pa.array(["", "+"])), "", "-"),
            pc.replace_substring_regex(digits, f"['’{_SPACE}]", "_"),
            self._by_affix(prefix, has_magnitudes=False),
            exponents,
            "",
        )
        is_sound = pc.and_(pc.equal(is_bracketed, pc.equal(close, ")")), pc.less(pc.utf8_length(signs), 2))
        stripped = pc.if_else(is_sound, stripped, None)
        # Where a minus comes behind, so may a plus.
        self.limits = _count_with(stripped, limit, *([] if _count_with(stripped, behind) else [plus]))
        self.with_units = _count_with(stripped, prefix, suffix)
        return pc.coalesce(stripped, self._words(texts))

    def lacks_units(self, values: Floats) -> bool:
        return bool(self.with_units < np.count_nonzero(~np.isnan(values)))

    def _by_affix(self, affixes: pa.ChunkedArray, has_magnitudes: bool) -> pa.ChunkedArray:
        """The exponent that each stands for: "" for none, and null for an affix that the format lacks."""
        distinct = affixes.unique().drop_null()
        split = (_split(each, has_magnitudes) for each in distinct.to_pylist())
        known = [
            exponent if not unit or unit_key(unit) in self.format.units else None for exponent, unit in split
        ]
        return pa.array(known, pa.string()).take(pc.index_in(affixes, distinct))

    def _words(self, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """JSON's true is 1, so the text "true" is too. Infinity is spelt so that any mark reads it."""
        words = list(TRUTHS) if self.format.is_flag else ["true", "false"]
        truths = pa.array([str(int(TRUTHS[word])) for word in words])
        found = truths.take(pc.index_in(pc.ascii_lower(texts), pa.array(words)))
        return pc.if_else(pc.match_substring_regex(texts, _INFINITY), "1e999", found)


def is_amount(text: str) -> bool:
    """Whether it is plainly a number, and could not be a column's name as x1 or "2020 sales" could."""
    match = _ONE_CELL.fullmatch(re.sub(_DASH, "-", text))
    return match is not None and not any(map(str.isalpha, f"{match['prefix']}{match['suffix'] or ''}"))


def unit_key(unit: str) -> str:
    """One spelling for kg and KG, and for year and years."""
    key = unit.strip().casefold()
    return key.removesuffix("s") if len(key) > 2 else key


def _parts_of(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    for pattern, plainer in ((_DASH, "-"), (_NO_CENTS, r"\1\2"), (_LEDGER_ZERO, r"\1 0")):
        texts = pc.replace_substring_regex(texts, pattern, plainer)
    return pc.extract_regex(texts, _WRITTEN)


def _split(suffix: str, has_magnitudes: bool) -> tuple[str, str]:
    """The exponent that it begins with, and the unit that is left."""
    if has_magnitudes and (match := _MAGNITUDE.fullmatch(suffix)):
        word = match[1].lower()
        return _EXPONENTS.get(word[:2]) or _EXPONENTS[word[0]], match[2]
    return "", suffix


def _commonest(affixes: list[str]) -> str:
    """The one that at least half of the cells have, or ""."""
    counts = Counter(map(unit_key, filter(None, affixes)))
    return next((key for key, count in counts.most_common(1) if 2 * count >= len(affixes)), "")


def _count_with(numbers: pa.ChunkedArray, *parts: pa.ChunkedArray) -> int:
    has_part = pc.not_equal(pc.binary_join_element_wise(*parts, ""), "")
    return int(np.count_nonzero(pc.and_(numbers.is_valid(), has_part).fill_null(False).to_numpy()))
