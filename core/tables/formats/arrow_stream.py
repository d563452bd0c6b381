"""The quick way to read an Arrow stream, for one that is shown to hold no more than its own bytes."""

import struct
from contextlib import suppress

import numpy as np
import pyarrow as pa

from core.arrays import Floats

STREAM_MARK = b"\xff\xff\xff\xff"

# pyarrow does not show a batch's header, which is a FlatBuffer. These are its fields' numbers in Message.fbs.
_HEADER = 2
_ROWS, _ARRAYS, _BUFFERS, _COMPRESSION, _VIEW_BUFFERS = range(5)


def open_if_flat(data: bytes) -> pa.Table | None:
    """None for any other file, and for a stream that is compressed, or repeats or leaves out values."""
    if data.startswith(STREAM_MARK):
        with suppress(pa.ArrowException, OSError, ValueError, struct.error):
            _schema, *batches = pa.ipc.MessageReader.open_stream(data)
            arrays = set(map(_flat_arrays, batches))
            if None not in arrays:
                table = pa.ipc.open_stream(data).read_all()
                # A nested column has arrays within it.
                return table if arrays <= {table.num_columns} else None
    return None


def as_matrix(table: pa.Table, names: list[str]) -> Floats | None:
    """The named columns, if they are all numbers and need no closer look."""
    with suppress(pa.ArrowException, KeyError, IndexError, UnicodeError):
        table.validate(full=True)
        table = table if table.schema.names == names else table.select(names)
        batch = table.combine_chunks().to_batches()[0]
        matrix: Floats = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        if matrix.dtype == np.float64:
            return matrix
    return None


def _flat_arrays(message: pa.ipc.Message) -> int | None:
    """How many arrays a batch has. None unless its body has at least a byte for each of their cells."""
    if message.type != "record batch" or message.metadata_version != pa.ipc.MetadataVersion.V5:
        return None
    header, size = message.metadata.to_pybytes(), message.body.size
    fields = _fields(header, _target(header, _fields(header, _target(header, 0))[_HEADER]))
    if fields[_COMPRESSION] or _vector(header, fields[_VIEW_BUFFERS])[0]:
        return None
    rows = struct.unpack_from("<Q", header, fields[_ROWS])[0] if fields[_ROWS] else 0
    (arrays, _), (buffers, start) = _vector(header, fields[_ARRAYS]), _vector(header, fields[_BUFFERS])
    # Each buffer is an offset and a length. Those that overlap add up to more than the body.
    held = sum(struct.unpack_from(f"<{2 * buffers}Q", header, start)[1::2])
    return arrays if max(rows * arrays, held) <= size else None


def _fields(data: bytes, table: int) -> list[int]:
    """Where each of a FlatBuffer table's first five fields lies, or 0 if it is absent."""
    index = table - struct.unpack_from("<i", data, table)[0]
    count = min(struct.unpack_from("<H", data, index)[0] // 2 - 2, 5)
    return [each and table + each for each in struct.unpack_from(f"<{count}H", data, index + 4)] + [0] * (
        5 - count
    )


def _target(data: bytes, field: int) -> int:
    offset: int = struct.unpack_from("<I", data, field)[0]
    return field + offset


def _vector(data: bytes, field: int) -> tuple[int, int]:
    """Its length, and where its items start."""
    if not field:
        return 0, 0
    start = _target(data, field)
    return struct.unpack_from("<I", data, start)[0], start + 4
