"""Guess from a sample of a column whether it holds numbers, dates or times, and how they are written."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats
from core.tables.cells.dates import DateFormat, is_date
from core.tables.cells.decimals import Numbers
from core.tables.cells.missing import filled
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.plain import PLAIN, shows_fractions
from core.tables.cells.times import TimeFormat, is_time
from core.tables.columns import is_numeric
from core.tables.identifiers import is_counter
from core.tables.schema import Format

_SAMPLE_ROWS = 500
_LEAST_CODE = 10**7
"""From eight digits, a whole number may be a date or a key."""
_FEW_BANDS = 6
_DIGIT = re.compile("[0-9]")
_PLAIN = NumberFormat()
_LETTERS = re.compile(r"[^\W\d]+\.?")
_MARKED_CODE = r"\([0-9]+\)|#[0-9]+|\+[0-9 ]{10,}|([a-wyzV]|[A-Za-z]+_)[0-9.]+"
"""(2006), #12, a telephone number, v2.11, s1365 and CUST_95. An x multiplies, and a capital may be money."""
_CURRENCY = re.compile(
    r"(rs|rp|rm|kr|tk|ksh|aed|aud|bdt|brl|cad|chf|cny|czk|dkk|egp|eur|gbp|hkd|huf|idr|inr|jpy|krw|lkr|mxn|"
    r"myr|ngn|nok|nzd|php|pkr|pln|rmb|rub|sar|sek|sgd|thb|try|usd|vnd|zar)\.?"
)
"""Amounts after these are no codes, however few or alike they are."""


def guess_format(cells: pa.ChunkedArray, plain: Floats | None = None) -> Format | None:
    """None for categories. `plain` are its values, if `plain_columns` could read it."""
    if pa.types.is_timestamp(cells.type):
        return DateFormat()
    if pa.types.is_boolean(cells.type):
        return None
    if plain is not None and (shows_fractions(plain) or np.fmax.reduce(plain) < _LEAST_CODE):
        return _PLAIN
    if len(cells) <= _SAMPLE_ROWS and not _DIGIT.search("".join(map(str, cells.unique().to_pylist()))):
        return None
    sample = sample_of(cells)
    texts = sample.to_pylist()
    if _mostly(map(_is_recent_date, texts), len(texts)):
        return None if all(map(_is_season, texts)) else DateFormat()
    if is_numeric(cells):
        return _PLAIN
    format = guess_number_format(sample) if _DIGIT.search("".join(texts)) else None
    return None if isinstance(format, NumberFormat) and _are_codes(cells, sample, format) else format


def guess_number_format(sample: pa.ChunkedArray) -> NumberFormat | TimeFormat | None:
    """None unless most of the sample is numbers or times."""
    format = NumberFormat.guess(sample)
    readable, texts = int(Numbers(sample, format).readable.sum()), sample.to_pylist()
    # "90 min" is either, and is left in its own unit. Only the column shows that "45m" goes with "1h 5m".
    if readable < len(texts) and _mostly(map(is_time, texts), len(texts)):
        return TimeFormat()
    return format if readable > len(texts) / 2 else None


def sample_of(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Texts from all over the column, none of them missing."""
    present = cells.drop_null()
    sample = filled(present.take(np.arange(0, len(present), len(present) // _SAMPLE_ROWS + 1))).drop_null()
    return (
        sample
        if len(sample) > 10 or len(present) <= _SAMPLE_ROWS
        else filled(present).drop_null()[:_SAMPLE_ROWS]
    )


def are_padded(cells: pa.ChunkedArray) -> bool:
    """Whether they would lose by being read as numbers, as 007 and a 17-digit key would."""
    texts = cells.drop_null()
    lengths = pc.binary_length(texts)
    suspects = texts.filter(pc.greater(lengths, pc.if_else(pc.starts_with(texts, "0"), 1, 15)))
    if pc.any(pc.match_substring_regex(suspects, "^[0-9]{17,}$")).as_py():
        return True
    padded = pc.sum(pc.match_substring_regex(suspects, "^0[0-9]+$"), min_count=0).as_py()
    # One 07 among other numbers is a slip, and not a code.
    return bool(padded and (padded >= 0.1 * len(texts) or pc.min(lengths) == pc.max(lengths)))


def _is_recent_date(text: str) -> bool:
    """Digits alone, as in 20240115, are a date only in the years that tables tend to have."""
    return (not text.isdigit() or (len(text) in (8, 14) and text[:2] in ("19", "20"))) and is_date(text)


def _is_season(text: str) -> bool:
    """2006-07 is one, in a column whose every year is followed by the next."""
    years = re.fullmatch(r"([0-9]{4})[-/]([0-9]{2})", text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _mostly(truths: "map[bool]", count: int) -> bool:
    """Whether nine in ten hold. It stops once they cannot."""
    misses = 0
    for truth in truths:
        misses += not truth
        if misses > count / 10:
            return False
    return True


def _are_codes(cells: pa.ChunkedArray, sample: pa.ChunkedArray, format: NumberFormat) -> bool:
    """Whether cells that could be read as numbers are names all the same: 007, A103, (2006) or >50K."""
    if _all_match(sample, _MARKED_CODE):
        return True
    if all(map(PLAIN.fullmatch, sample.to_pylist())):
        return are_padded(cells)
    numbers = Numbers(sample, format)
    digits = numbers.texts.filter(numbers.readable)
    distinct = Numbers(pa.chunked_array([sample.unique()]), format)
    if are_padded(digits) or distinct.readable.sum() <= min(2 * distinct.limits, _FEW_BANDS):
        return True
    unit = format.units[0] if format.units else ""
    if not _LETTERS.fullmatch(unit):
        return False
    values = np.abs(numbers.values(".", only_by_it=False)[numbers.readable])
    if _CURRENCY.fullmatch(unit) or not pc.any(pc.match_substring_regex(sample, r"^[^0-9]+[0-9]+$")).as_py():
        return _all_match(sample, r"\D+[0-9]+") and is_counter(values)
    # Letters before a whole number: an amount, or a code. Codes have one width, or fill their range.
    used = np.unique(values)
    return bool(
        _all_match(digits, "-.*")
        or len(str(used[0])) == len(str(used[-1]))
        or len(used) <= 12
        or 4 * len(used) > np.ptp(used)
        or is_counter(values)
    )


def _all_match(texts: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, f"^({pattern})$")).as_py())
