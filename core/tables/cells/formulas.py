"""A leading apostrophe keeps a spreadsheet from running a cell of a CSV file as a formula."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from core.tables.cells.plain import PLAIN
from core.tables.raw import RawTable

_START = r"(?:\s*[-+=@]|[\t\r])"
_FORMULA = f"'*{_START}"
"""With any apostrophes that it has of its own, so that taking one away always gives the text back."""
_ESCAPED = re.compile(f"'{_START}".encode())


def escaped(texts: pa.Array) -> pa.Array:
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, f"^{_FORMULA}"),
        pc.match_substring_regex(texts, f"^{PLAIN.pattern}$"),
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def unescaped(raw: RawTable, file: bytes) -> RawTable:
    """A CSV file's names and cells as they were before they were escaped."""
    if not _ESCAPED.search(file):
        return raw
    names = _unescaped(pa.array(list(raw.columns), pa.string())).to_pylist()
    if len(set(names)) < len(names):
        names = list(raw.columns)
    return replace(raw, columns=dict(zip(names, map(_unescaped, raw.columns.values()), strict=True)))


def _unescaped(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(texts.type) and pc.any(pc.starts_with(texts, "'")).as_py():
        return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")
    return texts
