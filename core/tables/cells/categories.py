"""Which texts are spellings of one category."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from core.tables.cells.missing import MISSING_MARKS

_LETTERS = (("t", "f"), ("y", "n"))
_PAIRS = (("true", "false"), ("yes", "no"), *_LETTERS, ("on", "off"), ("1", "0"))
_SURE = ("true", "false", "yes", "no")
"""These mean the same beside any other categories."""
TRUTHS = {word: truth for pair in _PAIRS for word, truth in zip(pair, (True, False), strict=True)}

_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
"""Not 007, nor digits that a float would round: those are codes."""
_RARE = 0.1
"""A spelling with less than this share of the commonest one's rows is a slip."""


def tidy(text: str) -> str:
    """Padding and the encoding of accents never tell categories apart. A missing value is ""."""
    text = normalize("NFC", text.strip().rstrip("\0"))
    return "" if text in MISSING_MARKS else text


def loose_key(text: str) -> str:
    """The same for tidy texts that differ only in case or spacing, or that are the same number."""
    if _NUMBER.fullmatch(text):
        return repr(float(text) + 0.0).removesuffix(".0")
    folded = normalize("NFKC", text).casefold()
    # Between digits, a space may matter.
    return ("" if folded != folded.upper() else " ").join(folded.split())


def truth_words(keys: Iterable[str]) -> dict[str, bool]:
    """The words that mean true and false in a column with these loose keys. None do unless it has both."""
    keys = set(keys) - {""}
    if len({TRUTHS[key] for key in keys & TRUTHS.keys()}) < 2:
        return {}
    # A letter needs its opposite: beside T and F, an N is a third answer.
    initials = {key[0] for key in keys}
    is_whole = all({*pair} <= initials for pair in _LETTERS if not keys.isdisjoint(pair))
    return TRUTHS if is_whole and keys <= TRUTHS.keys() else {word: TRUTHS[word] for word in _SURE}


def merge_spellings(texts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Given tidy texts with their rows: for each, the commonest spelling of its category.

    Texts with one loose key stay apart if both are common and the difference looks meant: hid and hId,
    3.1 and 3.10, or AA, Aa and aa in a column that has nothing else.
    """
    counts = Counter[str]()
    for text, rows in texts:
        counts[text] += rows
    keys = {text: loose_key(text) for text in sorted(counts, key=lambda text: (-counts[text], text))}
    truths, groups = truth_words(keys.values()), defaultdict[object, list[str]](list)
    for text, key in keys.items():
        groups[truths.get(key, key)].append(text)
    is_alone, merged = len(groups.keys() - {""}) == 1, {}
    for first, *others in groups.values():
        merged[first] = first
        for text in others:
            is_meant = (is_alone and len(text) < 3) or _differs_on_purpose(first, text)
            merged[text] = text if is_meant and counts[text] >= _RARE * counts[first] else first
    return merged


def _differs_on_purpose(first: str, second: str) -> bool:
    if _NUMBER.fullmatch(first) and _NUMBER.fullmatch(second):
        return not float(first).is_integer()
    has_odd_case = any(each[0].islower() and not each.islower() for each in (first, second))
    return has_odd_case and "".join(first.split()) != "".join(second.split())
