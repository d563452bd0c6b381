"""Find the table among a spreadsheet's rows: past any titles, and with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Ints
from core.errors import DataError, quote
from core.tables.cells.dates import is_date
from core.tables.cells.missing import NO_QUANTITY
from core.tables.cells.numbers import is_amount
from core.tables.options import ReadOptions
from core.tables.raw import RawTable, as_text, column_of, named, numbered

HEAD_ROWS = 60
"""The layout is judged on this many rows, after any that `header_line` passes over."""

_JUDGED_COLUMNS = 100
_DIGITS = re.compile(r"[0-9][0-9.,]*")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)

Sign = Literal["value", "name", "repeat", "stranger", "none"]


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the first row of data."""
    names: list[str] | None
    options: ReadOptions
    titles: str = ""

    def table(self, columns: list[pa.ChunkedArray], lines: Ints | None) -> RawTable:
        while self.names is None and len(columns) > 1 and columns[-1].null_count == len(columns[-1]):
            columns = columns[:-1]
        names = numbered(len(columns)) if self.names is None else [*self.names, *[""] * len(columns)]
        raw = RawTable(named(names[: len(columns)], columns), options=self.options, lines=lines)
        if self.titles:
            raw.notes.append(f"Lines above the table were passed over: {quote(self.titles)}.")
        _refuse_totals(raw)
        _refuse_repeated_header(raw)
        return raw


def find_layout(
    rows: Sequence[Sequence[str]], lines: Sequence[int], options: ReadOptions, known: Sequence[str]
) -> Layout:
    """`rows` are the file's first, and start on `lines`. A row with any `known` name is a header."""
    filled = [len(row) - row.count("") if any(map(str.strip, row)) else 0 for row in rows]
    if not any(filled):
        raise DataError("The file is empty: it has no rows of data.")
    head = _Head(rows, filled)
    if options.header_line is not None:
        if options.header_line not in lines:
            raise DataError(f"No row starts on line {options.header_line}, which header_line names.")
        top = lines.index(options.header_line)
    else:
        headers = (at for at, row in enumerate(rows) if known and {*map(str.strip, row)} >= {*known})
        top = head.first_of_table() if (found := next(headers, None)) is None else found
    is_known = not {*map(str.strip, rows[top])}.isdisjoint(known)
    if (has_header := options.header) is None:
        has_header = bool(is_known or options.header_line or options.header_rows) or head.is_header(top)
        if not has_header and max(filled[:top], default=0) > 2:
            raise DataError(
                f"Line {lines[top]} may be data under a title, or the last row of a header. "
                "Set header_rows=2 if two rows name the columns, header_line if one does, "
                "or header=false if none does."
            )
    depth = (options.header_rows or 1) * has_header
    if has_header and options.header_rows is None and not is_known and head.is_second_header(top + 1):
        raise DataError(
            f"Line {lines[top + 1]} looks like a second header row: {quote(', '.join(rows[top + 1]))}. "
            f"Set header_rows=2 if both rows name the columns, header_line={lines[top + 1]} if only it does, "
            "or header_rows=1 if it is data."
        )
    if depth > 1 and options.header_line is None and not head.is_second_header(top + 1):
        # The fullest row was found, and the others that name the columns are above it.
        top = max(top + 1 - depth, 0)
    if not (has_header or options.header_line or any(filled[:top])):
        # With no header, a blank first line is a row like any other.
        top = 0
    settled = {"header": has_header, "header_line": lines[top], "header_rows": depth or None}
    titles = " / ".join(
        " ".join(filter(None, row)) for row, count in zip(rows[:top], filled, strict=False) if count
    )
    names = _joined(rows[top : top + depth]) if has_header else None
    return Layout(top + depth, names, options.model_copy(update=settled), titles)


def read_grid(
    rows: Sequence[Sequence[Any]], lines: Sequence[int], options: ReadOptions, known: Sequence[str]
) -> RawTable:
    """Rows of Python values, as a workbook or Python's own CSV reader gives them."""
    head = [["" if cell is None else as_text(cell) for cell in row] for row in rows[: head_rows(options)]]
    layout = find_layout(head, lines, options, known)
    body, lines = rows[layout.start :], lines[layout.start :]
    names, first = layout.names, next(filter(None, body), layout.names or [])
    width = len(names or first)
    if names and has_row_names(names, head[layout.start :]):
        layout, width = Layout(layout.start, ["", *names], layout.options, layout.titles), width + 1
    for line, row in zip(lines, body, strict=True):
        if (len(row) < width and any(row)) or any(row[width:]):
            raise ragged_error(line, len(row), width, " ".join(map(str, row)))
    columns = [column_of([row[at] if at < len(row) else None for row in body]) for at in range(width)]
    return layout.table(columns, np.array(lines, int))


def head_rows(options: ReadOptions) -> int:
    return HEAD_ROWS + (options.header_line or 0)


def has_row_names(names: list[str], body: Sequence[Sequence[str]]) -> bool:
    """R writes each row's name before it, under no name of its own."""
    body = [row for row in body if any(row)]
    is_wider = all(len(row) == len(names) + 1 for row in body) and any(row[-1].strip() for row in body)
    return is_wider and len({row[0] for row in body}) == len(body) > 1


def ragged_error(line: int, found: int, expected: int, text: str) -> DataError:
    return DataError(
        f"Line {line} has {found} values, and the table has {expected} columns: {quote(text)}. "
        'Mend the line, or set "separator" if the values were split in the wrong places.'
    )


class _Head:
    """A file's first rows. What a column holds is judged by the later half of them, which are surely data."""

    def __init__(self, rows: Sequence[Sequence[str]], filled: list[int]) -> None:
        self._rows, self._filled = rows, filled

    def first_of_table(self) -> int:
        """A row is a title if it has one cell, or if a fuller row of names comes after it."""
        filled, width = self._filled, max(self._filled)
        for at, (row, count) in enumerate(zip(self._rows, filled, strict=True)):
            lacks_index_name = count == width - 1 > 1 and len(row) == width and not row[0]
            later = range(at + 1, min(len(filled) // 2 + 2, len(filled)))
            if (
                count == width
                or lacks_index_name
                or (count > 1 and not any(self._is_heading(each, at) for each in later))
            ):
                return at
        return 0

    def is_header(self, at: int) -> bool:
        top, signs = [cell.strip() for cell in self._rows[at]], self._signs(at)
        if top[-1].lower() in ("class", "label", "target"):
            return True
        # pandas names columns 0, 1, 2 and so on.
        numbers = [cell for cell in top[:_JUDGED_COLUMNS] if _is_value(cell)]
        is_count = len(numbers) > 2 and numbers == [str(each) for each in range(len(numbers))]
        if is_count and any("." in cell for row in self._rows[at + 1 :] for cell in row):
            return True
        if signs["name"] and signs["value"] <= 2 * signs["name"]:
            return True
        if signs["value"] and (is_count or signs["name"] or signs["stranger"] > signs["repeat"]):
            raise DataError(
                f"The first row may be names or data: {quote(', '.join(top))}. "
                "Set header=true or header=false."
            )
        return not (signs["value"] or signs["repeat"] > signs.total() / 2)

    def is_second_header(self, at: int) -> bool:
        """Whether it has nothing in common with the rows below, in two columns or more."""
        if at + 2 >= len(self._rows):
            return False
        signs = self._signs(at)
        return not (signs["value"] or signs["repeat"]) and signs["name"] + signs["stranger"] >= 2

    def _is_heading(self, at: int, above: int) -> bool:
        width = max(self._filled)
        if self._filled[at] < max(width - 1, self._filled[above] + 1):
            return False
        signs = self._signs(at)
        return not signs["value"] and bool(signs["name"] or self._filled[above] <= max(width / 2, 2))

    def _signs(self, at: int) -> Counter[Sign]:
        below = self._rows[max(at + 1, min(len(self._rows) // 2, len(self._rows) - 20)) :]
        return Counter(
            _sign_of(cell.strip(), [row[position].strip() for row in below if len(row) > position])
            for position, cell in enumerate(self._rows[at][:_JUDGED_COLUMNS])
        )


def _sign_of(cell: str, below: list[str]) -> Sign:
    """What a cell suggests of its row. A name stands above values, and a stranger above other categories."""
    if _is_value(cell):
        return "value"
    below = [each for each in below if each.lower() not in NO_QUANTITY]
    if cell.lower() in NO_QUANTITY or not below:
        return "none"
    if cell in below:
        return "repeat"
    if sum(map(_is_value, below)) > len(below) / 2:
        return "name"
    # 12 kg is like 7.5 kg, whatever it may mean.
    if _DIGITS.sub("0", cell) in {_DIGITS.sub("0", each) for each in below}:
        return "repeat"
    return "stranger" if len(set(below)) <= len(below) / 4 else "none"


def _is_value(cell: str) -> bool:
    return is_amount(cell) or (any(map(str.isdigit, cell)) and is_date(cell))


def _joined(rows: Sequence[Sequence[str]]) -> list[str]:
    """One name for each column. An upper name that spans blank cells goes before each name below it."""
    width = max(map(len, rows))
    *upper, names = ([cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows)
    for row in reversed(upper):
        starts = [at for at, cell in enumerate(row) if cell]
        for start, end in pairwise([*starts, width]):
            below = [at for at in range(start, end) if names[at] or at == start]
            for at in below:
                names[at] = f"{row[start]} {names[at]}".strip() if len(below) > 1 else row[start]
    return names


def _refuse_totals(raw: RawTable) -> None:
    for column in list(raw.columns.values())[:2]:
        cells = column[-2 * HEAD_ROWS :].drop_null().to_pylist()
        if len(cells) > 1 and _TOTAL.fullmatch(str(cells[-1]).strip()) and cells.count(cells[-1]) == 1:
            raise DataError(f"The last row, {quote(cells[-1])}, holds totals and not an example. Remove it.")


def _refuse_repeated_header(raw: RawTable) -> None:
    """Files that were joined end to end have one, which may come with its byte-order mark."""
    rows = None
    for name, column in raw.columns.items():
        if not pa.types.is_string(column.type):
            return
        is_name = pc.is_in(column if rows is None else column.take(rows), pa.array([name, f"\ufeff{name}"]))
        if not pc.any(is_name).as_py():
            return
        rows = np.flatnonzero(is_name) if rows is None else rows[is_name.to_numpy()]
    if rows is not None and raw.lines is not None and len(raw.columns) > 1:
        raise DataError(
            f"Row {rows[0]} repeats the header (line {raw.lines[rows[0]]} of the file). Remove it."
        )
