"""The quick way to read numbers that a program wrote, which make up most of any large file."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats
from core.tables.cells.missing import NO_QUANTITY, filled
from core.tables.columns import as_floats
from core.tables.threads import for_columns

PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")

_STACKED_CELLS = 2**16
"""Short columns are read end to end, this many cells at a time, since a call costs as much as 500 cells."""
_HEAD = 20


def plain_columns(columns: Mapping[str, pa.ChunkedArray]) -> dict[str, Floats]:
    """The columns that have a numeric type, and those whose every cell is missing or a plain number.

    Whole numbers with a leading zero are left to the full grammar, since they may be codes.
    """
    found, texts = dict[str, Floats](), list[str]()
    for name, cells in columns.items():
        if not pa.types.is_string(cells.type):
            found |= {} if pa.types.is_timestamp(cells.type) else {name: as_floats(cells)}
        elif len(cells) and _may_be_plain(cells[0].as_py() or ""):
            texts.append(name)
    rows = len(columns[texts[0]]) if texts else 1
    step = _STACKED_CELLS // rows + 1
    stacks = [{name: columns[name] for name in texts[at : at + step]} for at in range(0, len(texts), step)]
    for each in for_columns(rows, _read_stack, stacks):
        found |= each
    return found


def shows_fractions(values: Floats) -> bool:
    """Whether any of its first values has one."""
    return any(0 < each % 1 < 1 for each in values[:_HEAD].tolist())


def _may_be_plain(first_cell: str) -> bool:
    return bool(PLAIN.fullmatch(first_cell.strip())) or first_cell.strip().lower() in NO_QUANTITY


def _read_stack(columns: dict[str, pa.ChunkedArray]) -> dict[str, Floats]:
    def any_of_each(cells: pa.ChunkedArray) -> list[bool]:
        return list(cells.fill_null(False).to_numpy().reshape(len(columns), -1).any(axis=1))

    texts = pa.chunked_array([chunk for each in columns.values() for chunk in each.chunks])
    try:
        # Arrow goes on after a cell that fails, and slowly, so it is tried on a few first.
        texts[:200].cast(pa.float64())
        values, has_others = as_floats(texts), [False] * len(columns)
    except pa.ArrowInvalid:
        texts = filled(texts)
        is_other = pc.invert(pc.match_substring_regex(texts, f"^{PLAIN.pattern}$"))
        values, has_others = as_floats(pc.if_else(is_other, None, texts)), any_of_each(is_other)
    numbers = values.reshape(len(columns), -1)
    is_unsure = np.array([not shows_fractions(each) for each in numbers])
    if is_unsure.any():
        is_unsure &= any_of_each(pc.and_(pc.starts_with(texts, "0"), _are_several_digits(texts)))
    is_left = is_unsure | has_others
    return {name: each for name, each, left in zip(columns, numbers, is_left, strict=True) if not left}


def _are_several_digits(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_(pc.ascii_is_decimal(texts), pc.greater(pc.binary_length(texts), 1))
