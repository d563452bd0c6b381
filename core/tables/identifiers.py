"""Tell identifiers, text and columns that never vary from ordinary features, by how their values repeat."""

import re
from datetime import date

import numpy as np

from core.arrays import Floats
from core.tables.cells.tally import Tally

IDENTIFIER = "It is an identifier."

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)\W*|id[\W_].*|index|unnamed: 0|__index_level_0__|#|"
    r"(row|serial|sr|s)?[\W_]*(no|nr|num|number)\.?|row|"
    r"(account|case|client|customer|employee|invoice|member|order|patient|record|transaction|user)"
    r"[\W_]*(id|no\.?|nr|number))"
    r"|.*[a-z](ID|Id)"
)
_ENOUGH_ROWS = 20
"""With fewer, any column may happen not to repeat."""
_SAMPLE_ROWS = 100_000
_FIRST_YEAR = 1600
"""A table with a row for each year does not number its rows by them."""


def is_named_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def is_counter(numbers: Floats) -> bool:
    """Whether they number the rows: whole, never repeating, and so close together that a measurement would.

    n measurements spread over a range r repeat about n²/2r times, so the chance of no repeat is
    e^(−n²/2r).
    """
    count = len(numbers)
    if count < _ENOUGH_ROWS / 2 or not is_whole(numbers):
        return False
    least, span = numbers.min(), np.ptp(numbers) + 1
    if _FIRST_YEAR <= least < least + span <= date.today().year + 10:
        return False
    is_run = least in (0, 1) and span == count
    # Rising from the start is evidence too, so such a column needs less of the other.
    is_dense = count**2 / (2 * span) >= (10 if 0 <= least < 10 and (np.diff(numbers) > 0).all() else 25)
    return bool((is_run or is_dense) and len(np.unique(numbers[:_SAMPLE_ROWS])) == min(count, _SAMPLE_ROWS))


def is_whole(numbers: Floats) -> bool:
    return not len(numbers) or (float(numbers[0]).is_integer() and not (numbers % 1).any())


def reason_against_numbers(name: str, values: Floats, *, is_bare: bool) -> str | None:
    """`is_bare` is false for dates, times and amounts with a unit, which are never identifiers."""
    head = values[:_ENOUGH_ROWS].tolist()
    if len(set(head)) > 1 and not is_named_like_id(name) and _show_measurements(head):
        return None
    present = values[~np.isnan(values)]
    if not len(present):
        return "It is empty."
    sample = present[:_SAMPLE_ROWS]
    is_named = is_named_like_id(name) and is_whole(sample) and len(np.unique(sample)) >= 0.9 * len(sample)
    if is_bare and (is_named or is_counter(present)):
        return IDENTIFIER
    return "It is constant." if len(present) == len(values) and (present == present[0]).all() else None


def reason_against_texts(name: str, tally: Tally) -> str | None:
    distinct, present = len(tally.texts), len(tally.indices) - tally.missing
    if not present:
        return "It is empty."
    are_keys = present >= _ENOUGH_ROWS and distinct == present and not _are_phrases(tally.texts, 1)
    if are_keys or (is_named_like_id(name) and distinct >= 0.9 * present):
        return IDENTIFIER
    return "It is constant." if distinct == 1 and not tally.missing else None


def is_text(tally: Tally) -> bool:
    """Whether so many of its values are new that a model must look inside them."""
    distinct, present = len(tally.texts), len(tally.indices) - tally.missing
    if distinct <= _ENOUGH_ROWS:
        return False
    # The share of rows whose value occurs once is the chance that the next is new (Good and Turing).
    new_share = np.count_nonzero(tally.counts == 1) / present
    return bool(new_share >= (0.1 if _are_phrases(tally.texts, 0.5) else 0.5))


def _are_phrases(texts: list[str], least_spaces: float) -> bool:
    """They have this many spaces on average, or are mostly in an alphabet in which no key is written."""
    sample = texts[:1000]
    joined = "".join(sample)
    if len({re.sub("[0-9]+", "", each) for each in sample}) == 1:
        # "Patient 1" and "Patient 2" are one word and a number.
        return False
    return (
        joined.count(" ") >= least_spaces * len(sample)
        or len(joined.encode("ascii", "ignore")) < len(joined) / 2
    )


def _show_measurements(values: list[float]) -> bool:
    """A fraction or a repeat, neither of which a counter has."""
    present = [each for each in values if each == each]
    return len(set(present)) < len(present) or not all(map(float.is_integer, present))
