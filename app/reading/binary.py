"""Workbooks, Parquet and Arrow. Each can unpack to far more than its size, so each is measured first."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from app.errors import InvalidError
from app.limits import check_count, check_unpacked
from app.reading.layout import HEAD_ROWS, read_grid
from app.reading.sheet import ReadOptions, Sheet, named
from app.settings import Settings
from core.arrays import Floats
from core.errors import listing, quote, unknown

ARROW_STREAM = b"\xff\xff\xff\xff"

_EXTENT = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,9})"')
_PACKED_BUFFER = re.compile(rb"(?<=(.{5})\0\0\0)(\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)", re.DOTALL)
"""A compressed Arrow buffer: its unpacked length in eight bytes, then the mark of Zstandard or of LZ4."""


def read_workbook(data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    try:
        if data.startswith(b"PK"):
            _measure_workbook(zipfile.ZipFile(io.BytesIO(data)), settings)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet and options.sheet not in workbook.sheet_names:
            raise InvalidError(unknown("sheet", options.sheet, workbook.sheet_names))
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([options.sheet] if options.sheet else workbook.sheet_names)
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InvalidError(
            f"The file is not a workbook that can be read, or has a password: {error}"
        ) from None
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
    check_count("The sheet", chosen.width, "columns", settings)
    whole = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in chosen.to_python()
    ]
    return replace(read_grid(whole, options.header), is_workbook=True)


def _measure_workbook(archive: zipfile.ZipFile, settings: Settings) -> None:
    if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
        raise InvalidError("The file is a zip archive. Send the table that is in it, plain or gzipped.")
    check_unpacked(sum(member.file_size for member in archive.infolist()), settings)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (extent := _EXTENT.search(archive.open(name).read(4096))):
            columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(extent[1])))
            check_unpacked(columns * int(extent[2]), settings)


def read_parquet(data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    check_count("The file", metadata.num_rows, "rows", settings)
    check_count("The file", metadata.num_columns, "columns", settings)
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    check_unpacked(max(unpacked, 4 * metadata.num_rows * metadata.num_columns), settings)
    # Repeated text stays packed until it has been measured.
    file = pyarrow.parquet.ParquetFile(
        pa.BufferReader(data), read_dictionary=list(range(metadata.num_columns))
    )
    return _sheet_of(file.read(), metadata.schema.to_arrow_schema(), settings)


def has_packed_buffers(data: bytes) -> bool:
    """Arrow aligns its buffers to eight bytes."""
    starts = np.frombuffer(data, "<u8", len(data) // 8).astype(np.uint32)
    return bool(((starts == 0xFD2FB528) | (starts == 0x184D2204)).any())


def read_arrow(data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    if has_packed_buffers(data):
        unpacked = sum(int.from_bytes(each[1], "little") for each in _PACKED_BUFFER.finditer(data))
        check_unpacked(unpacked, settings)
    table = _open_arrow(data)
    return _sheet_of(table, table.schema, settings)


def plain_floats(data: bytes, names: list[str]) -> Floats | None:
    """The named columns as a matrix, if `data` is an Arrow stream and they are all numbers.

    It is `read_arrow` without the steps that such a stream does not need, and it must not be packed.
    """
    if not data.startswith(ARROW_STREAM):
        return None
    with suppress(pa.ArrowException, OSError, KeyError, IndexError, UnicodeError):
        table = _open_arrow(data)
        table = table if table.schema.names == names else table.select(names)
        batch = table.combine_chunks().to_batches()[0]
        matrix: Floats = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        if matrix.dtype == np.float64:
            return matrix
    return None


def _open_arrow(data: bytes) -> pa.Table:
    table = (pa.ipc.open_stream if data.startswith(ARROW_STREAM) else pa.ipc.open_file)(data).read_all()
    table.validate(full=True)
    return table


def _sheet_of(table: pa.Table, declared: pa.Schema, settings: Settings) -> Sheet:
    check_count("The file", table.num_rows, "rows", settings)
    packed = [
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    ]
    texts = [chunk for chunk in packed if not pa.types.is_primitive(chunk.dictionary.type)]
    check_unpacked(
        sum(pc.sum(pc.binary_length(each.dictionary).take(each.indices)).as_py() or 0 for each in texts),
        settings,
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
    except pa.ArrowException:
        return None
