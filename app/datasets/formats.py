"""From a file's bytes to a table of its cells, as they were written."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv
from pydantic import ByteSize

from app.body_limits import over_limit
from app.errors import InvalidError
from core.cells import cell_error
from core.errors import quote

_JSON_START = re.compile(rb'\s*(\[\s*[\[{\]]|\{\s*["}])')
_JSON_SHAPES = 'Send an array of objects, or {"columns": [names], "data": [[values], …]}.'
_CSV_BLOCK = 4 * 2**20


@dataclass(frozen=True)
class Cells:
    table: pa.Table
    """Text, but for a column of booleans."""
    quoted: frozenset[str] = frozenset()
    """Columns that the format itself marks as text, where "1" is not the number 1."""


def read_cells(data: bytes, separator: str, limit: ByteSize) -> Cells:
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data, limit)
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InvalidError("The file is empty. Send a header and at least two rows of each class.")
    if b"\0" in data:
        raise InvalidError("The file is not UTF-8 text. Save it as CSV or JSON, in UTF-8.")
    try:
        cells = _read_json(data) if _JSON_START.match(data) else Cells(_read_csv(data, separator))
    except UnicodeError:
        raise InvalidError("The file is not valid UTF-8. Save it in that encoding.") from None
    if not cells.table.num_rows:
        raise InvalidError("The file is empty: it has no rows of data.")
    return cells


def _unpack(data: bytes, limit: ByteSize) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short. Send it again.") from None
    if len(unpacked) > limit:
        raise over_limit("The unpacked file", limit, "max_upload_size")
    return unpacked


def _read_csv(data: bytes, separator: str) -> pa.Table:
    ragged = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
            # Only a reader on one thread knows a row's number.
            pyarrow.csv.ReadOptions(use_threads=False, block_size=_CSV_BLOCK),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note),
            pyarrow.csv.ConvertOptions(default_column_type=pa.string()),
        )
    except pa.ArrowInvalid as error:
        data.decode()
        if not ragged:
            raise InvalidError(f"The file cannot be read as CSV: {error}") from None
        row = ragged[0]
        raise InvalidError(
            f"Line {row.number} has {row.actual_columns} values, and the header has {row.expected_columns}: "
            f'{quote(row.text)}. Mend the row, or set "separator" if it is not {quote(separator)}.'
        ) from None
    if table.num_columns == 1:
        raise InvalidError(
            f"The file has one column, {quote(table.column_names[0])}. "
            f'Set "separator" if the values are not split by {quote(separator)}.'
        )
    return table.rename_columns(_checked_names(table.column_names))


def _read_json(data: bytes) -> Cells:
    try:
        # Unlike orjson, json lets NaN and Infinity through, so that their row and column can be named.
        document = json.loads(data.decode())
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"The file is not valid JSON: {error}.") from None
    match document:
        case {"columns": list(names), "data": list(rows)} if all(isinstance(name, str) for name in names):
            for number, row in enumerate(rows):
                if not isinstance(row, list) or len(row) != len(names):
                    raise InvalidError(f"Row {number} must be an array of {len(names)} values: {quote(row)}.")
            columns = [[row[place] for row in rows] for place in range(len(names))]
        case list(records) if all(isinstance(record, dict) for record in records):
            names = list({name: None for record in records for name in record})
            columns = [[record.get(name) for record in records] for name in names]
        case _:
            raise InvalidError(f"The JSON is not a table. {_JSON_SHAPES}")
    named = dict(zip(_checked_names(names), columns, strict=True))
    return Cells(
        pa.table({name: _json_column(name, cells) for name, cells in named.items()}),
        frozenset(
            name for name, cells in named.items() if all(isinstance(cell, str | None) for cell in cells)
        ),
    )


def _json_column(name: str, cells: list[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds & {list, dict}:
        row = next(row for row, cell in enumerate(cells) if isinstance(cell, list | dict))
        raise cell_error(
            row, name, f"{quote(cells[row])} is nested. Send a number, text, true, false or null."
        )
    if kinds == {bool}:
        return pa.array(cells)
    texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
    return pa.array(texts, pa.string())


def _checked_names(names: list[str]) -> list[str]:
    names = [name.strip() for name in names]
    for place, name in enumerate(names, start=1):
        if not name or "\0" in name:
            raise InvalidError(f"Column {place} has no usable name. Name it in the header, or remove it.")
    for name, count in Counter(names).items():
        if count > 1:
            raise InvalidError(f"{count} columns are called {quote(name)}. Give each its own name.")
    return names
