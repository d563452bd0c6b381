"""Decide whether a column of text holds numbers or categories, and convert it."""

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.schemas import ColumnType
from core.cells import NUMBER_PATTERN, cell_error
from core.errors import quote

_MISSING_NUMBERS = pa.array(["?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"])
_INFINITY = r"(?i:[+-]?inf(inity)?)"
_FEW_VALUES = 20


def typed_column(name: str, cells: pa.ChunkedArray, wanted: ColumnType | None) -> pa.ChunkedArray:
    if pa.types.is_boolean(cells.type):
        return cells.cast(pa.int64()) if wanted == "number" else cells
    texts = _trimmed(cells)
    if wanted == "category":
        return texts
    filled = pc.if_else(pc.is_in(texts, _MISSING_NUMBERS), None, texts)
    is_word = pc.invert(_matches(filled, f"{NUMBER_PATTERN}|{_INFINITY}"))
    if wanted is None and not _is_meant_as_numbers(filled, is_word):
        return texts
    if (row := pc.index(is_word, True).as_py()) >= 0:
        raise cell_error(
            row,
            name,
            f"{quote(texts[row])} is not a number. Leave the cell empty if the value is missing. If the "
            f'column holds categories, upload with types={{{quote(name)}: "category"}}.',
        )
    return _numbers(name, filled)


def label_column(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Labels become numbers only if all of them are, and none is a code such as 007."""
    if pa.types.is_boolean(cells.type):
        return cells
    texts = _trimmed(cells)
    distinct = texts.unique()
    has_codes = pc.any(_matches(distinct, r"0[0-9]+|[0-9]{19,}")).as_py()
    filled = distinct.filter(pc.invert(pc.is_in(distinct, _MISSING_NUMBERS)))
    is_numbers = pc.all(_matches(filled, f"{NUMBER_PATTERN}|{_INFINITY}")).as_py()
    return typed_column(name, texts, "number") if is_numbers and not has_codes else texts


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _matches(texts: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(texts, f"^({pattern})$")


def _is_meant_as_numbers(filled: pa.ChunkedArray, is_word: pa.ChunkedArray) -> bool:
    """True for numbers with a few stray words, and false for categories such as 2, 3, 4 and "more"."""
    words = pc.sum(is_word, min_count=0).as_py()
    numbers = len(filled) - filled.null_count - words
    if not words or numbers <= words:
        return numbers > words or not (words or numbers)
    if words == 1 or words <= 0.02 * numbers:
        return True
    distinct_words = len(filled.filter(is_word).unique())
    return distinct_words <= 3 and len(filled.unique()) - distinct_words > _FEW_VALUES


def _numbers(name: str, texts: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return pc.utf8_ltrim(texts, "+").cast(pa.int64())
    except pa.ArrowInvalid:
        numbers = texts.cast(pa.float64())
    if (row := pc.index(pc.is_inf(numbers), True).as_py()) >= 0:
        raise cell_error(
            row, name, f"{quote(texts[row])} is not a finite number. Write one, or leave the cell empty."
        )
    return numbers
