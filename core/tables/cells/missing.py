"""What stands for a missing value."""

import pyarrow as pa
import pyarrow.compute as pc

MISSING_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "#NULL!", r"\N", "<NA>"}
)
"""In a column of any type."""
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#num!", "#ref!", "#name?"}
_PLACEHOLDERS = {"none", "nat", "n.a.", "-", "--", "–", "—", ".", "..", "0000-00-00", "0000-00-00 00:00:00"}
NO_QUANTITY = frozenset({*map(str.lower, MISSING_MARKS), *_PLACEHOLDERS, *_SPREADSHEET_ERRORS})
"""Among numbers, dates and times, in any case. Among categories, "none" and "-" say something."""

_NO_QUANTITY = pa.array(NO_QUANTITY)


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with null for a blank. Marks such as NA stay, since one may be a class."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with null for whatever stands for no quantity."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), _NO_QUANTITY), None, texts)
