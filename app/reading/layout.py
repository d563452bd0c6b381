"""Find the table among a spreadsheet's rows: past any titles, and with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.reading.sheet import Sheet, as_text, column_of, named, numbered
from core.errors import quote
from core.tables.cells import MISSING_MARKS
from core.tables.dates import looks_like_date

HEAD_ROWS = 120

_NUMBER = re.compile(r"[-+$€£]{0,2}[0-9.,' \u00a0\u202f]*[0-9]\.?([eE][-+]?[0-9]+)?%?")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_MOST_TITLES = 30


@dataclass(frozen=True)
class Layout:
    start: int
    """The first row of data."""
    names: list[str] | None
    titles: list[str]

    def sheet(self, columns: list[pa.ChunkedArray]) -> Sheet:
        while self.names is None and len(columns) > 1 and columns[-1].null_count == len(columns[-1]):
            columns = columns[:-1]
        names = numbered(len(columns)) if self.names is None else [*self.names, *[""] * len(columns)]
        sheet = Sheet(named(names[: len(columns)], columns), has_header=self.names is not None)
        if all(column.null_count for column in columns):
            sheet.blank_rows = reduce(pc.and_, (column.is_null() for column in columns))
        if self.titles:
            sheet.notes.append(f"Lines above the table were passed over: {quote(' / '.join(self.titles))}.")
        _refuse_totals(sheet)
        _refuse_second_header(sheet)
        return sheet


def find_layout(rows: Sequence[Sequence[str]], header: bool | None) -> Layout:
    """`rows` are the file's first."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InvalidError("The file is empty: it has no rows of data.")
    top = _first_of_table(rows, filled)
    titles = [" ".join(filter(None, row)) for row in rows[:top] if any(row)]
    if _is_header(rows[top], rows[top + 1 :]) if header is None else header:
        return Layout(top + 1, list(rows[top]), titles)
    return Layout(top, None, titles)


def read_grid(rows: Sequence[Sequence[Any]], header: bool | None) -> Sheet:
    """Rows of Python values, as a workbook or Python's own CSV reader gives them."""
    layout = find_layout([["" if c is None else as_text(c) for c in row] for row in rows[:HEAD_ROWS]], header)
    body = {number: row for number, row in enumerate(rows) if number >= layout.start and row}
    width = len(layout.names or next(iter(body.values())))
    for number, row in body.items():
        if len(row) < width or any(row[width:]):
            raise ragged_error(number + 1, len(row), width, " ".join(map(str, row)))
    return layout.sheet([column_of([row[place] for row in body.values()]) for place in range(width)])


def ragged_error(line: int, found: int, expected: int, text: str) -> InvalidError:
    return InvalidError(
        f"Line {line} has {found} values, and the table has {expected} columns: {quote(text)}. "
        'Mend the line, or set "separator" if the values were split in the wrong places.'
    )


def _first_of_table(rows: Sequence[Sequence[str]], filled: list[int]) -> int:
    width = max(filled)
    headings = [
        number
        for number, row in enumerate(rows[:_MOST_TITLES])
        if filled[number] >= max(width - 1, 3) and not any(map(_is_value, row))
    ]
    for number, count in enumerate(filled):
        # A short row such as "Author, Ann" is a title only if a full row of words follows it.
        is_short = count <= max(width / 2, 2) and any(heading > number for heading in headings)
        is_indexed = count == width - 1 > 1 and len(rows[number]) == width and not rows[number][0]
        if count == width or is_indexed or (count > 1 and not is_short):
            return number
    return 0


def _is_header(top: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    if top[-1].lower() in ("class", "label", "target"):
        return True
    columns = ([row[place] for row in rest if len(row) > place] for place in range(len(top)))
    signs = Counter(map(_sign_of, top, columns))
    numbers = [cell for cell in top if _is_value(cell)]
    # pandas names columns 0, 1, 2 and so on.
    is_count = len(numbers) > 2 and numbers == [str(each) for each in range(len(numbers))]
    if is_count and any("." in cell for row in rest for cell in row):
        return True
    if signs["name"] and signs["value"] <= 2 * signs["name"]:
        return True
    if signs["value"] and (is_count or signs["name"] or signs["stranger"] > signs["repeat"]):
        raise InvalidError(
            f"The first row may be names or data: {quote(', '.join(top))}. Set header=true or header=false."
        )
    return not (signs["value"] or signs["repeat"] > len(top) / 2)


def _sign_of(cell: str, below: list[str]) -> Literal["value", "name", "repeat", "stranger", "none"]:
    """What a cell of the first row suggests. A stranger is a word that its column of categories lacks."""
    below = [each for each in below if each not in MISSING_MARKS]
    if _is_value(cell):
        return "value"
    if cell in MISSING_MARKS or not below:
        return "none"
    if sum(map(_is_value, below)) > len(below) / 2:
        return "name"
    if cell in below:
        return "repeat"
    return "stranger" if len(set(below)) <= len(below) / 4 else "none"


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or looks_like_date(cell)


def _refuse_totals(sheet: Sheet) -> None:
    for column in list(sheet.columns.values())[:2]:
        cells = column.drop_null()[-HEAD_ROWS:].to_pylist()
        if len(cells) > 1 and _TOTAL.fullmatch(str(cells[-1]).strip()) and cells.count(cells[-1]) == 1:
            raise InvalidError(
                f"The last row, {quote(cells[-1])}, holds totals and not an example. Remove it."
            )


def _refuse_second_header(sheet: Sheet) -> None:
    """Files that were joined end to end have one, which may come with its byte-order mark."""
    is_header = None
    for name, column in sheet.columns.items():
        if not pa.types.is_string(column.type):
            return
        is_name = pc.or_(pc.equal(column, name), pc.equal(column, f"\ufeff{name}"))
        is_header = is_name if is_header is None else pc.and_(is_header, is_name)
        if not pc.any(is_header).as_py():
            return
    if len(sheet.columns) > 1:
        raise InvalidError(f"Row {pc.index(is_header, True)} repeats the header. Remove it.")
