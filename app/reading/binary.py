"""Workbooks, Parquet and Arrow. Each can unpack to far more than its size, so each is measured first."""

import io
import re
import zipfile
import zlib
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from app.errors import InvalidError, OverLimitError
from app.limits import FileLimits
from app.reading.arrow import STREAM_MARK, open_if_flat
from app.reading.layout import HEAD_ROWS, read_grid
from app.reading.sheet import ReadOptions, Sheet, named
from core.errors import listing, quote, unknown

_WORKBOOK_GROWTH = 16
"""The most memory that a byte of a workbook's XML takes to read, unless its cells repeat a long text."""
_PACKED_WORKBOOK_GROWTH = 400
"""Room for blank cells and repeated texts, in proportion to what the file does say."""
_PACKED_BUFFER = re.compile(rb"(?<=(.{5})\0\0\0)(\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)", re.DOTALL)
"""A compressed Arrow buffer: its unpacked length in eight bytes, then the mark of Zstandard or of LZ4."""


def read_workbook(data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    try:
        limits.check_size(len(data), _PACKED_WORKBOOK_GROWTH)
        if data.startswith(b"PK"):
            _measure_workbook(zipfile.ZipFile(io.BytesIO(data)), limits)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet and options.sheet not in workbook.sheet_names:
            raise InvalidError(unknown("sheet", options.sheet, workbook.sheet_names))
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([options.sheet] if options.sheet else workbook.sheet_names)
        ]
    except PasswordError:
        raise InvalidError("The workbook has a password. Save it without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        if "limit exceeded" in str(error):
            raise OverLimitError(
                f"A sheet reaches too far: {error}. Remove any stray cell that lies far from the table."
            ) from None
        raise InvalidError(f"The file is not a workbook that can be read: {error}") from None
    # A sheet of notes has no two rows of two cells.
    tables = [
        each
        for each in sheets
        if sum(len(row) - row.count("") > 1 for row in each.to_python(nrows=HEAD_ROWS)) > 1
    ]
    if len(tables) > 1:
        names = listing([each.name for each in tables])
        raise InvalidError(f'The workbook has several sheets with data: {names}. Choose one with "sheet".')
    chosen = (tables or sheets)[0]
    limits.check_shape(chosen.height, chosen.width)
    whole = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in chosen.to_python()
    ]
    return replace(read_grid(whole, options.header), is_workbook=True)


def _measure_workbook(archive: zipfile.ZipFile, limits: FileLimits) -> None:
    if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
        raise InvalidError("The file is a zip archive. Send the table that is in it, plain or gzipped.")
    limits.check_size(sum(member.file_size for member in archive.infolist()), _WORKBOOK_GROWTH)


def read_parquet(data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    limits.check_size(
        sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    )
    # Repeated text stays packed until it has been measured.
    file = pyarrow.parquet.ParquetFile(
        pa.BufferReader(data), read_dictionary=list(range(metadata.num_columns))
    )
    return _sheet_of(file.read(), metadata.schema.to_arrow_schema(), limits)


def read_arrow(data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    if (table := open_if_flat(data)) is None:
        limits.check_size(sum(int.from_bytes(each[1], "little") for each in _PACKED_BUFFER.finditer(data)))
        table = (pa.ipc.open_stream if data.startswith(STREAM_MARK) else pa.ipc.open_file)(data).read_all()
    limits.check_shape(table.num_rows, table.num_columns)
    table.validate(full=True)
    return _sheet_of(table, table.schema, limits)


def _sheet_of(table: pa.Table, declared: pa.Schema, limits: FileLimits) -> Sheet:
    packed = [
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    ]
    texts = [chunk for chunk in packed if not pa.types.is_primitive(chunk.dictionary.type)]
    limits.check_size(
        sum(pc.sum(pc.binary_length(each.dictionary).take(each.indices)).as_py() or 0 for each in texts)
    )

    plain = list(zip(table.column_names, map(_plain, table.columns), strict=True))
    kept = [(name, column) for name, column in plain if column is not None]
    return Sheet(
        named([name for name, _ in kept], [column for _, column in kept]),
        categories={field.name for field in declared if pa.types.is_dictionary(field.type)},
        is_typed=True,
        notes=[
            f"Column {quote(name)} holds lists, records or bytes, and was left out."
            for name, column in plain
            if column is None
        ],
    )


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column in one of the few types that are stored. None if it has no such form."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if types.is_boolean(kind) or types.is_floating(kind) or types.is_integer(kind):
        return column
    if types.is_decimal(kind):
        return column.cast(pa.float64())
    if types.is_date(kind) or types.is_timestamp(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    try:
        return None if types.is_nested(kind) else column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
