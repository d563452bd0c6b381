"""Decide whether a column holds numbers, dates or categories."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from app.reading.converting import Converted, filled, in_range, to_dates, to_numbers, trimmed
from app.reading.decimals import DecimalMarks
from app.reading.sheet import SAMPLE_ROWS
from core.errors import quote
from core.tables import numbers
from core.tables.dates import looks_like_date

_FEW_VALUES = 20


def infer_feature(
    name: str, cells: pa.ChunkedArray, marks: DecimalMarks, day_first: bool | None
) -> Converted:
    """A stray word among numbers or dates is refused."""
    if plain := _as_plain(name, cells, marks):
        return plain
    values = filled(trimmed(cells))
    sample = values.drop_null()[:SAMPLE_ROWS]
    if sum(map(looks_like_date, sample.to_pylist())) > 0.9 * len(sample):
        return to_dates(name, cells, day_first)
    # With few values, "36 months" is better left a category.
    is_varied = len(sample.unique()) > min(_FEW_VALUES, len(sample)) / 2
    unit = numbers.unit_of(values) if is_varied and numbers.unit_of(sample) else ""
    if unit and not _are_codes(numbers.without_unit(values, unit)):
        converted = to_numbers(name, cells, marks, unit=unit)
        converted.notes = [f"Column {quote(name)} is read as numbers, without {quote(unit)}."]
        return converted
    # Brackets make a number negative only beside numbers that have none.
    if not pc.all(pc.starts_with(sample, "(")).as_py():
        values = numbers.signed(values)
    return _as_numbers_or_text(name, cells, values, marks, refuse_strays=True)


def infer_labels(name: str, cells: pa.ChunkedArray, marks: DecimalMarks) -> Converted:
    """Numbers only if all of them are, and no class is lost by it."""
    if pa.types.is_string(cells.type) and _are_more_than_numbers(cells):
        return Converted(trimmed(cells))
    return _as_plain(name, cells, marks) or _as_numbers_or_text(
        name, cells, filled(trimmed(cells)), marks, refuse_strays=False
    )


def _as_plain(name: str, cells: pa.ChunkedArray, marks: DecimalMarks) -> Converted | None:
    """For a column that has a type already, or numbers as a program writes them."""
    if not pa.types.is_string(cells.type):
        return Converted(in_range(name, cells))
    if (plain := marks.read_plain(cells)) is None:
        return None
    may_be_codes = pa.types.is_integer(plain.type) or (pc.max(plain).as_py() or 0) > 9e18
    return Converted(trimmed(cells) if may_be_codes and _are_codes(cells) else in_range(name, plain))


def _as_numbers_or_text(
    name: str, cells: pa.ChunkedArray, values: pa.ChunkedArray, marks: DecimalMarks, *, refuse_strays: bool
) -> Converted:
    sample = values.drop_null()[:SAMPLE_ROWS]
    if not len(sample) or pc.mean(numbers.is_number(sample)).as_py() <= 0.5 or _are_codes(values):
        return Converted(trimmed(cells))
    words = values.filter(pc.invert(numbers.is_number(values)))
    if not len(words) or (refuse_strays and _are_strays(words, values)):
        return to_numbers(name, cells, marks)
    note = f"Column {quote(name)} is mostly numbers, but is read as text for cells such as {quote(words[0])}."
    return Converted(trimmed(cells), [note] if len(sample.unique()) > _FEW_VALUES else [])


def _are_codes(texts: pa.ChunkedArray) -> bool:
    """Whether they would lose by being read as numbers, as 007, 0x1F and a 20-digit key would."""
    lengths = pc.binary_length(texts)
    suspects = texts.filter(pc.greater(lengths, pc.if_else(pc.starts_with(texts, "0"), 1, 18)))
    if pc.any(pc.match_substring_regex(suspects, "^(0[xX].*|9[0-9]{18}|[0-9]{20,})$")).as_py():
        return True
    if not (padded := pc.sum(pc.match_substring_regex(suspects, "^0[0-9]+$")).as_py()):
        return False
    # One 07 among other numbers is a slip, and not a code.
    return bool(padded >= 0.1 * (len(texts) - texts.null_count) or pc.min(lengths) == pc.max(lengths))


def _are_more_than_numbers(labels: pa.ChunkedArray) -> bool:
    """Whether numbers would lose a class: None, or one of 1.1 and 1.10. But 1 and 1.0 are one."""
    texts = labels.unique().drop_null()
    spellings = {re.sub(r"(?<=[0-9])\.0*$", "", each.strip()) for each in texts[:_FEW_VALUES].to_pylist()}
    fractions = [each for each in spellings if "." in each]
    has_twins = len({each.rstrip("0") for each in fractions}) < len(fractions)
    return len(texts) <= _FEW_VALUES and (has_twins or not spellings.isdisjoint(("None", "none", "-")))


def _are_strays(words: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """True for a few words among numbers, and false for categories such as 2, 3, 4 and "more"."""
    if len(words) == 1 or len(words) <= 0.02 * (len(values) - values.null_count):
        return True
    return len(words.unique()) <= 3 and len(values.unique()) > _FEW_VALUES
