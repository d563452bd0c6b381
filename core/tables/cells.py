"""What a single cell means, whichever format brought it."""

import math
import re
from unicodedata import normalize

from core.errors import DataError, quote

NUMBER_PATTERN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
MISSING_MARKS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"})

_NUMBER = re.compile(NUMBER_PATTERN)
_CODE = re.compile(r"0[0-9]+|-?[0-9]{16,}")
"""Digits that would not survive being read as a number."""


def cell_error(row: int, column: str, problem: str) -> DataError:
    return DataError(f"Row {row}, column {quote(column)}: {problem}")


def as_number(cell: object) -> float:
    """A finite number, or NaN for a missing value. The `ValueError` for anything else says what to send."""
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return math.nan
    problem = "is not a number"
    if isinstance(cell, int | float) or (isinstance(cell, str) and _NUMBER.fullmatch(cell.strip())):
        if math.isfinite(number := float(cell if isinstance(cell, bool) else str(cell))):
            return number
        problem = "is not a finite number"
    raise ValueError(f"{quote(cell)} {problem}. Send a number, or null for a missing value.")


def as_category(cell: object) -> str:
    """One spelling for each category: 1, 1.0 and "1" are the same one. A missing value is ""."""
    if not isinstance(cell, str | int | float | None) or (
        isinstance(cell, float) and not math.isfinite(cell)
    ):
        raise ValueError(f"{quote(cell)} is not a category. Send text, a number or null.")
    text = "" if cell is None else normalize("NFC", str(cell).strip())
    if text.lower() in ("true", "false"):
        return text.lower()
    if _NUMBER.fullmatch(text) and not _CODE.fullmatch(text) and math.isfinite(number := float(text)):
        return repr(number + 0.0).removesuffix(".0")
    return "" if text in MISSING_MARKS else text
