"""Parquet and Arrow. Each can unpack to far more than its size, so each is measured first."""

import base64
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from core.errors import DataError, quote
from core.tables.formats.arrow_stream import STREAM_MARK, open_if_flat
from core.tables.options import Limits, ReadOptions
from core.tables.raw import RawTable, named

_PACKED_BUFFER = re.compile(rb"(?<=(.{5})\0\0\0)(\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)", re.DOTALL)
"""A compressed Arrow buffer: its unpacked length in eight bytes, then the mark of Zstandard or of LZ4."""
_MEANING = re.compile(rb'"(?:closed|freq)": "([-A-Za-z]+)"')
_BRACKETS = {"left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}
_PERIODS = {"Y-DEC": "Y", "A-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
"""NumPy's unit for each of pandas' periods, which are stored as their count since 1970."""


def read_parquet(data: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_size(sum(group.total_byte_size for group in groups))
    # Repeated text stays packed until it has been measured. Arrow cannot do that with delta-encoded text.
    packed = [
        index
        for index in range(metadata.num_columns)
        if not any("DELTA" in each for group in groups for each in group.column(index).encodings)
    ]
    # Nanoseconds, the default for Spark's and Hive's timestamps, reach only to the year 2262.
    file = pyarrow.parquet.ParquetFile(
        pa.BufferReader(data), read_dictionary=packed, coerce_int96_timestamp_unit="us"
    )
    # Only the schema that the writer left says which integers were categories.
    written = (metadata.metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written + b"=="))) if written else pa.schema([])
    return raw_table_of(file.read(), schema, limits)


def read_arrow(data: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    if (table := open_if_flat(data)) is None:
        limits.check_size(sum(int.from_bytes(each[1], "little") for each in _PACKED_BUFFER.finditer(data)))
        table = (pa.ipc.open_stream if data.startswith(STREAM_MARK) else pa.ipc.open_file)(data).read_all()
    limits.check_shape(table.num_rows, table.num_columns)
    table.validate(full=True)
    return raw_table_of(table, table.schema, limits)


def raw_table_of(table: pa.Table, written: pa.Schema, limits: Limits) -> RawTable:
    columns = list(map(_with_plain_values, table.columns, table.schema))
    packed = [chunk for each in columns if pa.types.is_dictionary(each.type) for chunk in each.chunks]
    texts = [chunk for chunk in packed if pa.types.is_string(chunk.dictionary.type)]
    limits.check_size(
        sum(pc.sum(pc.binary_length(each.dictionary).take(each.indices)).as_py() or 0 for each in texts)
    )

    plain = list(zip(table.column_names, map(_plain, columns), strict=True))
    kept = [(name, column) for name, column in plain if column is not None]
    if plain and not kept:
        raise DataError("No column is plain: each holds lists, records or bytes. Flatten them into columns.")
    return RawTable(
        named([name for name, _ in kept], [column for _, column in kept]),
        declared={field.name: "category" for field in written if pa.types.is_dictionary(field.type)},
        notes=[
            f"Column {quote(name)} holds lists, records or bytes, and was left out."
            for name, column in plain
            if column is None
        ],
    )


def _with_plain_values(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """pandas' own types as what they mean, and a dictionary's levels in a plain type, if they have one."""
    if not pa.types.is_dictionary(column.type):
        return _from_pandas(column, field)
    chunks = []
    for chunk in column.chunks:
        if (levels := _plain(_from_pandas(pa.chunked_array([chunk.dictionary]), field))) is None:
            return column
        chunks.append(pa.DictionaryArray.from_arrays(chunk.indices, levels.combine_chunks()))
    return pa.chunked_array(chunks) if chunks else column


def _from_pandas(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """A period is its start. An interval, as pd.cut makes them, is the text that a CSV file would have."""
    kind, detail = column.type, (field.metadata or {}).get(b"ARROW:extension:metadata", b"")
    if isinstance(kind, pa.ExtensionType):
        # Arrow knows the type only in a process where pandas has registered it.
        column, detail = column.cast(kind.storage_type), kind.__arrow_ext_serialize__()
    meaning = found[1].decode() if detail and (found := _MEANING.search(detail)) else ""
    if meaning in _PERIODS and pa.types.is_int64(column.type):
        starts = column.fill_null(0).to_numpy().astype(f"datetime64[{_PERIODS[meaning]}]")
        return pa.chunked_array([pa.array(starts.astype("datetime64[us]"), mask=column.is_null().to_numpy())])
    if pa.types.is_struct(column.type) and column.type.names == ["left", "right"]:
        left, right = (
            pc.replace_substring_regex(
                each.cast(pa.string()), "^(-?[0-9]+)$", r"\1.0" if pa.types.is_floating(each.type) else r"\1"
            )
            for each in column.flatten()
        )
        opening, closing = _BRACKETS.get(meaning, ("(", "]"))
        return pc.binary_join_element_wise(opening, left, ", ", right, closing, "")
    return column


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as numbers, booleans, timestamps or text. None if it has no such form."""
    kind, types = column.type, pa.types
    if types.is_boolean(kind) or types.is_floating(kind) or types.is_integer(kind):
        return column
    if types.is_date(kind) or types.is_timestamp(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    try:
        if types.is_dictionary(kind):
            return _plain(column.cast(kind.value_type))
        return None if types.is_nested(kind) else column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
