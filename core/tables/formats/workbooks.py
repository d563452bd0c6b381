"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from core.errors import DataError, FileLimitError, listing, unknown
from core.tables.formats.layout import HEAD_ROWS, read_grid
from core.tables.options import Limits, ReadOptions
from core.tables.raw import RawTable

_PACKED_GROWTH = 400
"""Room for blank cells and repeated texts, in proportion to what the file does say."""


def read(data: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    limits.check_size(len(data), _PACKED_GROWTH)
    sheets = _sheets_of(data, options.sheet)
    # A sheet of notes has no two rows of two cells.
    tables = [
        each
        for each in sheets
        if sum(len(row) - row.count("") > 1 for row in each.to_python(nrows=HEAD_ROWS)) > 1
    ]
    if len(tables) > 1:
        names = listing([each.name for each in tables])
        raise DataError(f'The workbook has several sheets with data: {names}. Choose one with "sheet".')
    sheet = (tables or sheets)[0]
    limits.check_shape(sheet.height, sheet.width)
    rows = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in sheet.to_python()
    ]
    first = (sheet.start or (0, 0))[0] + 1
    return read_grid(
        rows, range(first, first + len(rows)), options.model_copy(update={"sheet": sheet.name}), known
    )


def _sheets_of(data: bytes, name: str | None) -> list[CalamineSheet]:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if name and name not in workbook.sheet_names:
            raise DataError(unknown("sheet", name, workbook.sheet_names))
        names = [name] if name else workbook.sheet_names
        return [workbook.get_sheet_by_name(each, load_merged_cells=False) for each in names]
    except PasswordError:
        raise DataError("The workbook has a password. Save it without one.") from None
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise FileLimitError(
                f"A sheet reaches too far: {error}. Remove any stray cell that lies far from the table."
            ) from None
        raise DataError(f"The file is not a workbook that can be read: {error}") from None
