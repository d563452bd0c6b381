"""What a single cell means, whichever format brought it."""

import math
import re

from core.errors import DataError, quote

NUMBER_PATTERN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"

_NUMBER = re.compile(NUMBER_PATTERN)


def cell_error(row: int, column: str, problem: str) -> DataError:
    return DataError(f"Row {row}, column {quote(column)}: {problem}")


def as_number(cell: object, row: int, column: str) -> float:
    """A finite number, or NaN for a missing value."""
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return math.nan
    if isinstance(cell, int | float) or (isinstance(cell, str) and _NUMBER.fullmatch(cell.strip())):
        number = float(cell if isinstance(cell, bool) else str(cell))
        if math.isfinite(number):
            return number
        problem = "is not a finite number"
    else:
        problem = "is not a number"
    raise cell_error(row, column, f"{quote(cell)} {problem}. Send a number, or null for a missing value.")


def as_category(cell: str | float | None) -> str:
    """One spelling for each category: 1, 1.0 and "1" are the same one. A missing value is ""."""
    if cell is None:
        return ""
    text = str(cell).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    whole, point, decimals = text.partition(".")
    return whole if point and not decimals.strip("0") and _NUMBER.fullmatch(whole) else text
